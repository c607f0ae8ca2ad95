"""Passes that move code out of loops, or reshape the loops."""
