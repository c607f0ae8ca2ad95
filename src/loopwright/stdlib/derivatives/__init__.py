"""The part of differentiation that is plain Python: the transformations, and the rules."""
