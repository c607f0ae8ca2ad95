"""Teach compiled code a function. See `docs/extending.md`."""

from loopwright.compat.extending import *  # noqa: F403
