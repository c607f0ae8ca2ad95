"""Passes that rewrite the IR without isl."""
