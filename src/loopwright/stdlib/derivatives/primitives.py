"""What the transformations are made of. Only compiled code can run these.

A *tree* is a value, or a tuple, named tuple or dataclass of trees. Its *leaves* are its floats and
its arrays of floats, in order. To differentiate a function is to differentiate the first item of
its result by its first argument, which are both tuples of leaves.
"""

from __future__ import annotations

from typing import Any, NoReturn


def _compiled_only() -> NoReturn:
    raise RuntimeError("a derivative must run compiled")


def record(is_kept: bool, function: Any, leaves: Any, *others: Any) -> Any:
    """The function's result, and a tape. If that `is_kept`, arrays may change before its use."""
    _compiled_only()


def pull_back(tape: Any, cotangents: Any) -> Any:
    _compiled_only()


def push_forward(tangents: Any, function: Any, leaves: Any, *others: Any) -> Any:
    """The function's result, and the tangents of its outputs."""
    _compiled_only()


def plainly(function: Any, leaves: Any, *others: Any) -> Any:
    """Just the function's result. It may hold all that it could if it were differentiated."""
    _compiled_only()


def is_repeatable(function: Any, leaves: Any, *others: Any) -> bool:
    """Whether a call changes nothing but the leaves."""
    _compiled_only()


def selected(args: Any, argnums: Any) -> Any:
    """One argument, or a tuple of them; all, for `None`."""
    _compiled_only()


def substituted(args: Any, argnums: Any, leaves: Any) -> Any:
    """The arguments, with other leaves in those that are selected."""
    _compiled_only()


def leaves_of(tree: Any) -> Any:
    _compiled_only()


def outputs_of(tree: Any) -> Any:
    """The leaves of a result, with each number as a NumPy scalar."""
    _compiled_only()


def leaves_along(tree: Any, model: Any) -> Any:
    """What `tree` has where `model` has its leaves."""
    _compiled_only()


def shaped(model: Any, items: Any) -> Any:
    """A tree with these items where `model` has its leaves, and `None` for the rest."""
    _compiled_only()


def without_aux(result: Any, has_aux: bool) -> Any:
    _compiled_only()


def call_with_keywords(function: Any, args: Any, names: Any) -> Any:
    """The last arguments have these names."""
    _compiled_only()


def is_differentiated() -> bool:
    """Whether this is compiled as part of a function whose derivative is wanted."""
    return False


def with_derivatives(value: Any, formula: Any) -> Any:
    """`value`, with all the derivatives of `formula`."""
    return value


def follows_rules() -> bool:
    """Whether a derivative is wanted for which the code around has not followed a rule yet."""
    return False


def by_rule(function: Any, *args: Any) -> Any:
    """Call a rule, whose own calls do not follow their rules for the same derivative."""
    _compiled_only()


def with_tangent(value: Any, *terms: Any) -> Any:
    """A leaf that, for the innermost derivative, varies as the sum of these terms does."""
    _compiled_only()
