"""Passes that simplify values and control flow."""
