"""Local simplification: constants, algebra, views, repeated work and trivial control flow."""

from loopwright.transforms.scalar.fold.folder import fold

__all__ = ["fold"]
