"""Arithmetic on single numbers, as Python and NumPy define it."""
