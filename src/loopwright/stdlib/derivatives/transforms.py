"""`grad` and its kin, as compiled code runs them. `dispatch/derivatives.py` has their manual."""

from __future__ import annotations

from typing import Any

import numpy as np

from loopwright.stdlib.derivatives.primitives import (
    by_rule,
    call_with_keywords,
    follows_rules,
    is_repeatable,
    leaves_along,
    leaves_of,
    outputs_of,
    plainly,
    pull_back,
    push_forward,
    record,
    selected,
    shaped,
    substituted,
    with_tangent,
    without_aux,
)
from loopwright.stdlib.intrinsics import each, refuse


def _evaluate(leaves: Any, fun: Any, argnums: Any, has_aux: bool, args: Any, kwargs: Any) -> Any:
    result = fun(*substituted(args, argnums, leaves), **kwargs)
    if result is None:
        raise TypeError("a function that is differentiated has returned None")
    return outputs_of(without_aux(result, has_aux)), result


def _problem(fun: Any, argnums: Any, has_aux: bool, /, *args: Any, **kwargs: Any) -> Any:
    """The trees to differentiate by, their leaves, and the other arguments of `_evaluate`."""
    chosen = selected(args, argnums)
    return chosen, leaves_of(chosen), (fun, argnums, has_aux, args, kwargs)


def _copy(leaf: Any) -> Any:
    return np.copy(leaf) if isinstance(leaf, np.ndarray) else leaf


def _value_and_grad(fun: Any, argnums: Any, has_aux: bool, /, *args: Any, **kwargs: Any) -> Any:
    chosen, leaves, problem = _problem(fun, argnums, has_aux, *args, **kwargs)
    (outputs, result), tape = record(False, _evaluate, leaves, *problem)
    if len(outputs) != 1 or outputs[0].ndim or isinstance(without_aux(result, has_aux), tuple):
        refuse(
            "A gradient is that of a function which returns one float",
            "use `jacobian` or `vjp`, or `has_aux=True` for a pair of a float and other results",
        )
    return result, shaped(chosen, pull_back(tape, (1.0,)))


def value_and_grad(fun: Any, argnums: Any = 0, has_aux: bool = False) -> Any:
    def value_and_gradient(*args: Any, **kwargs: Any) -> Any:
        return _value_and_grad(fun, argnums, has_aux, *args, **kwargs)

    return value_and_gradient


def _grad(fun: Any, argnums: Any, has_aux: bool, /, *args: Any, **kwargs: Any) -> Any:
    result, gradient = _value_and_grad(fun, argnums, has_aux, *args, **kwargs)
    return (gradient, result[1]) if has_aux else gradient


def grad(fun: Any, argnums: Any = 0, has_aux: bool = False) -> Any:
    def gradient(*args: Any, **kwargs: Any) -> Any:
        return _grad(fun, argnums, has_aux, *args, **kwargs)

    return gradient


def jvp(fun: Any, primals: Any, tangents: Any, has_aux: bool = False) -> Any:
    chosen, leaves, problem = _problem(fun, None, has_aux, *primals)
    directions = leaves_along((*tangents,), chosen)
    (_, result), changes = push_forward(directions, _evaluate, leaves, *problem)
    out = without_aux(result, has_aux)
    return (out, shaped(out, changes), result[1]) if has_aux else (out, shaped(out, changes))


def vjp(fun: Any, *primals: Any, has_aux: bool = False) -> Any:
    chosen, leaves, problem = _problem(fun, None, has_aux, *primals)
    (_, result), tape = record(True, _evaluate, leaves, *problem)
    out = without_aux(result, has_aux)

    def pullback(cotangent: Any) -> Any:
        return shaped(chosen, pull_back(tape, leaves_along(cotangent, out)))

    return (out, pullback, result[1]) if has_aux else (out, pullback)


# Jacobians. Block `[m][n]` is the matrix of output `m` by leaf `n`, both flattened.


def _size(leaves: Any) -> Any:
    return np.size(leaves[0]) + _size(leaves[1:]) if leaves else 0


def _unit(leaf: Any, position: int) -> Any:
    """Zeros like the leaf, but for a one at this position, unless that is negative."""
    if not isinstance(leaf, np.ndarray):
        return 1.0 if position == 0 else 0.0
    flat = np.zeros(leaf.size, leaf.dtype)
    if position >= 0:
        flat[position] = 1.0
    return flat.reshape(leaf.shape)


def _basis(leaves: Any, which: int, position: int) -> Any:
    return each(lambda at: _unit(leaves[at], position if at == which else -1), range(len(leaves)))


def _blocks(outputs: Any, leaves: Any) -> Any:
    def block(out: Any, leaf: Any) -> Any:
        return np.empty((np.size(out), np.size(leaf)), np.asarray(leaf).dtype)

    return each(lambda out: each(lambda leaf: block(out, leaf), leaves), outputs)


def _put(line: Any, leaf: Any) -> None:
    line[:] = leaf.ravel() if isinstance(leaf, np.ndarray) else leaf


def _fill_rows(blocks: Any, outputs: Any, tape: Any) -> None:
    def fill(m: int) -> None:
        for row in range(np.size(outputs[m])):
            found = pull_back(tape, _basis(outputs, m, row))
            each(lambda n: _put(blocks[m][n][row], found[n]), range(len(found)))  # noqa: B023

    each(fill, range(len(outputs)))


def _fill_columns(blocks: Any, leaves: Any, problem: Any) -> None:
    def fill(n: int) -> None:
        for at in range(np.size(leaves[n])):
            _, found = push_forward(_basis(leaves, n, at), _evaluate, each(_copy, leaves), *problem)
            each(lambda m: _put(blocks[m][n][:, at], found[m]), range(len(found)))  # noqa: B023

    each(fill, range(len(leaves)))


def _unflattened(flat: Any, shape: Any) -> Any:
    return flat.reshape(shape) if shape else flat.ravel()[0]


def _jacobian(
    is_square: bool, fun: Any, argnums: Any, has_aux: bool, /, *args: Any, **kwargs: Any
) -> Any:
    """The Jacobian: by columns if those are fewer and the function can be rerun, else by rows."""
    chosen, leaves, problem = _problem(fun, argnums, has_aux, *args, **kwargs)
    saved = each(_copy, leaves)
    if is_square and is_repeatable(_evaluate, leaves, *problem):
        outputs, result = plainly(_evaluate, leaves, *problem)
        blocks = _blocks(outputs, leaves)
        _fill_columns(blocks, saved, problem)
    else:
        (outputs, result), tape = record(False, _evaluate, leaves, *problem)
        blocks = _blocks(outputs, leaves)
        may_be_tall = not is_square and (len(outputs) > 1 or (outputs and outputs[0].ndim > 0))
        is_tall = may_be_tall and _size(leaves) < _size(outputs)
        if is_tall and is_repeatable(_evaluate, leaves, *problem):
            _fill_columns(blocks, saved, problem)
        else:
            _fill_rows(blocks, outputs, tape)

    def of_output(m: int) -> Any:
        def block(n: int) -> Any:
            return _unflattened(blocks[m][n], (*np.shape(outputs[m]), *np.shape(leaves[n])))

        return shaped(chosen, each(block, range(len(leaves))))

    matrices = shaped(without_aux(result, has_aux), each(of_output, range(len(outputs))))
    return (matrices, result[1]) if has_aux else matrices


def jacobian(fun: Any, argnums: Any = 0, has_aux: bool = False) -> Any:
    def first_derivatives(*args: Any, **kwargs: Any) -> Any:
        return _jacobian(False, fun, argnums, has_aux, *args, **kwargs)

    return first_derivatives


def hessian(fun: Any, argnums: Any = 0, has_aux: bool = False) -> Any:
    def second_derivatives(*args: Any, **kwargs: Any) -> Any:
        return _jacobian(True, jacobian(fun, argnums, has_aux), argnums, has_aux, *args, **kwargs)

    return second_derivatives


# For callers in Python


def by_keywords(fun: Any, names: tuple[str, ...]) -> Any:
    def call(*args: Any) -> Any:
        return call_with_keywords(fun, args, names)

    return call


def jvp_of(fun: Any, has_aux: bool) -> Any:
    def push(*args: Any) -> Any:
        return jvp(fun, args[0], args[1], has_aux)

    return push


def _start_vjp(fun: Any, has_aux: bool, primals: Any) -> Any:
    _, leaves, problem = _problem(fun, None, has_aux, *primals)
    if is_repeatable(_evaluate, leaves, *problem):
        outputs, result = plainly(_evaluate, leaves, *problem)
        return result, each(_copy, outputs), None
    (outputs, result), tape = record(False, _evaluate, leaves, *problem)
    blocks = _blocks(outputs, leaves)
    _fill_rows(blocks, outputs, tape)
    return result, each(_copy, outputs), blocks


def vjp_start(fun: Any, has_aux: bool) -> Any:
    """The forward half of `vjp`, for a caller in Python.

    No tape outlives its call. So the pullback will run the function again, if that is harmless.

    Otherwise it will multiply by the Jacobian's blocks, which are found now.
    """

    def start(*primals: Any) -> Any:
        return _start_vjp(fun, has_aux, primals)

    return start


def _weighted(weights: Any, outputs: Any, blocks: Any, n: int) -> Any:
    if np.shape(weights[0]) != np.shape(outputs[0]):
        raise ValueError("a cotangent must have the shape of its output")
    block = blocks[0][n]
    first = np.ravel(np.asarray(weights[0], block.dtype)) @ block
    return first + _weighted(weights[1:], outputs[1:], blocks[1:], n) if weights[1:] else first


def _finish_vjp(fun: Any, has_aux: bool, primals: Any, started: Any, cotangent: Any) -> Any:
    out, outputs, blocks = started
    chosen, leaves, problem = _problem(fun, None, has_aux, *primals)
    weights = leaves_along(cotangent, out)
    if blocks is None:
        _, tape = record(False, _evaluate, each(_copy, leaves), *problem)
        return shaped(chosen, pull_back(tape, weights))

    def of_leaf(n: int) -> Any:
        return _unflattened(_weighted(weights, outputs, blocks, n), np.shape(leaves[n]))

    return shaped(chosen, each(of_leaf, range(len(leaves))))


def vjp_finish(fun: Any, has_aux: bool) -> Any:
    def finish(*args: Any) -> Any:
        return _finish_vjp(fun, has_aux, *args)

    return finish


# Users' own rules


def _is_among(at: int, count: int, positions: Any) -> bool:
    """Whether one of `positions`, which may count from the end, is index `at` of `count`."""
    if not positions:
        return False
    return positions[0] == at or positions[0] == at - count or _is_among(at, count, positions[1:])


def _partition(args: Any, positions: Any, at: int) -> Any:
    """The arguments from `at` on, as those at `positions` and the others."""
    if at == len(args):
        return (), ()
    named, others = _partition(args, positions, at + 1)
    if _is_among(at, len(args), positions):
        return (args[at], *named), others
    return named, (args[at], *others)


def _by_rule(rule: Any, fixed: Any, args: Any) -> Any:
    """Call a function through its `custom_jvp` rule.

    The rule is linear in its tangents, so it can be differentiated by them in either mode.
    """
    constants, chosen = _partition(args, fixed, 0)
    if len(constants) != len(fixed):
        refuse(
            "`nondiff_argnums` names an argument twice, or one that this call does not have",
            "list each position once",
        )
    leaves = leaves_of(chosen)
    primals = substituted(chosen, None, each(with_tangent, leaves))
    tangents = shaped(chosen, each(lambda leaf: with_tangent(_unit(leaf, -1), leaf), leaves))
    out, change = by_rule(rule, *constants, primals, tangents)
    values, terms = leaves_of(out), leaves_along(change, out)
    joined = each(lambda m: with_tangent(values[m], values[m], terms[m]), range(len(values)))
    return substituted((out,), None, joined)[0]


def with_rule(fun: Any, fixed: tuple[int, ...], rule: Any) -> Any:
    def custom(*args: Any) -> Any:
        if not follows_rules():
            return fun(*args)
        if rule is None:
            refuse("This function has no rule yet", "give it one with `defjvp`")
        return _by_rule(rule, fixed, args)

    return custom
