"""Frees loops from the scalars and scratch arrays that tie their iterations together."""
