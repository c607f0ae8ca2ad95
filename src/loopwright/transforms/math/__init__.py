"""Passes that replace calls of the C library by formulas."""
