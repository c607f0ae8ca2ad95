"""Local simplification: constants, algebra, views, repeated work and trivial control flow."""

from loopwright.transforms.fold.folder import fold

__all__ = ["fold"]
