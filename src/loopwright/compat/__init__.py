"""Numba's names, as thin layers over our own mechanisms. Numba itself is never imported."""
