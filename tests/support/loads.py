"""Counts the specialisations that a piece of code loads."""

from contextlib import contextmanager
from unittest import mock

from loopwright.dispatch.specialiser import Specialiser


@contextmanager
def observe():
    """A list that gains an item for each specialisation that is loaded inside the `with` block."""
    with mock.patch.object(
        Specialiser, "_admit", autospec=True, side_effect=Specialiser._admit
    ) as admit:
        yield admit.call_args_list
