"""Chooses the loops: their order, their directions, and which statements share them."""
