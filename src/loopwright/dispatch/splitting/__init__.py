"""Runs in CPython a function that does not compile whole, with those of its loops that do."""
