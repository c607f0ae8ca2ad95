"""Passes that turn loops into vector code."""
