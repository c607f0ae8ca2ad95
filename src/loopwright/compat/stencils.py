"""`stencil`: a kernel that indexes relative to each element becomes a nest of loops."""

from __future__ import annotations

import ast
from collections.abc import Collection, Sequence
from copy import copy
from types import FunctionType
from typing import Any

import numpy as np

from loopwright.dispatch.decorator import jit, plain_function
from loopwright.dispatch.recompiling import editable, generated, rewritten
from loopwright.stdlib.hints import refused
from loopwright.stdlib.kernels import result_dtype, widened

_AT, _WIDEN, _TERM = "_loopwright_at", "_loopwright_widen", "_loopwright_term"
_WRAPPING = ast.Add | ast.Sub | ast.Mult | ast.FloorDiv | ast.Mod | ast.Pow | ast.LShift
Reach = Sequence[tuple[int, int]]


@refused("A stencil cannot be defined in compiled code", "define it outside, and call it here")
def stencil(
    func_or_mode: Any = "constant",
    *,
    neighborhood: Reach | None = None,
    cval: complex | None = None,
    standard_indexing: Collection[str] = (),
    mode: str = "constant",
    **options: Any,
) -> Any:
    """Apply a kernel at each element of its first argument whose neighbours all exist.

    The other elements of the result are `cval`, or else zero; in an `out=` array they are left.
    """
    is_bare = not isinstance(func_or_mode, str)
    if mode != "constant" or not (is_bare or func_or_mode == "constant"):
        raise ValueError("the only mode of a stencil is 'constant'")

    def decorate(target: Any) -> Any:
        function = plain_function(target)
        definition = editable(function)
        node = definition.node
        names = [each.arg for each in node.args.args]
        if unknown := sorted(set(standard_indexing).difference(names)):
            raise ValueError(
                f"`standard_indexing` has `{unknown[0]}`, which is no parameter of {node.name}"
            )
        _Widener(function).visit(node)
        indices = _make_absolute(node, set(names).difference(standard_indexing))
        reach = neighborhood or _reach(function, indices)
        if any(len(index) != len(reach) for index in indices):
            raise ValueError(f"each relative index of {function.__name__} needs {len(reach)} axes")
        node.args.args.insert(0, ast.copy_location(ast.arg(_AT), node))
        kernel = rewritten(function, definition, **{_WIDEN: widened})
        scope = {"_np": np, "_kernel": kernel, "_result_dtype": result_dtype, "_cval": cval or 0}
        whole = generated(_nest(names, reach, cval is not None), function, **scope)
        whole.__defaults__ = function.__defaults__
        whole.__name__, whole.__qualname__ = function.__name__, function.__qualname__
        whole.__kwdefaults__, whole.__doc__ = {"out": None}, function.__doc__
        compiled: Any = jit(whole, **options)
        compiled.neighborhood = tuple(reach)
        return compiled

    return decorate(func_or_mode) if is_bare else decorate


def _make_absolute(node: ast.FunctionDef, relative: set[str]) -> list[list[ast.expr]]:
    """Add the position to each index of these parameters. Gives the indices as they were."""
    found = []
    for part in list(ast.walk(node)):
        if isinstance(part, ast.Subscript) and getattr(part.value, "id", None) in relative:
            if not isinstance(part.ctx, ast.Load):
                raise ValueError(f"the stencil {node.name} assigns to an array; return the value")
            index = part.slice.elts if isinstance(part.slice, ast.Tuple) else [part.slice]
            found.append(index)
            shifted = ast.Tuple([_shifted(x, axis) for axis, x in enumerate(index)], ast.Load())
            part.slice = ast.fix_missing_locations(ast.copy_location(shifted, part.slice))
    return found


class _Widener(ast.NodeTransformer):
    """Gives 64 bits to the small integers in arithmetic that could wrap or overflow."""

    def __init__(self, function: FunctionType) -> None:
        self._has_pythons_sum = "sum" not in function.__globals__

    def visit(self, node: ast.AST) -> Any:
        match node := self.generic_visit(node):
            case ast.BinOp(left, op, right) if isinstance(op, _WRAPPING):
                node.left, node.right = _wide(left), _wide(right)
            case ast.UnaryOp(ast.USub(), operand) if not isinstance(operand, ast.Constant):
                node.operand = _wide(operand)
            case ast.Call(ast.Name("sum"), [terms, *_]) if self._has_pythons_sum:
                node.args[0] = _each_wide(terms)
            case ast.AugAssign(target, op, value) if isinstance(op, _WRAPPING):
                node.value = _wide(value)
                if isinstance(target, ast.Name):
                    old = ast.copy_location(ast.Name(target.id, ast.Load()), target)
                    return [ast.copy_location(ast.Assign([copy(target)], _wide(old)), node), node]
        return node


def _wide(operand: ast.expr) -> ast.expr:
    call = ast.Call(ast.Name(_WIDEN, ast.Load()), [operand], [])
    return ast.fix_missing_locations(ast.copy_location(call, operand))


def _each_wide(terms: ast.expr) -> ast.expr:
    if isinstance(terms, ast.GeneratorExp | ast.ListComp):
        terms.elt = _wide(terms.elt)
        return terms
    clause = ast.comprehension(ast.Name(_TERM, ast.Store()), terms, [], 0)
    term = ast.copy_location(ast.Name(_TERM, ast.Load()), terms)
    items = ast.GeneratorExp(_wide(term), [clause])
    return ast.fix_missing_locations(ast.copy_location(items, terms))


def _shifted(index: ast.expr, axis: int) -> ast.expr:
    if isinstance(index, ast.Slice):
        lower, upper = (bound and _shifted(bound, axis) for bound in (index.lower, index.upper))
        return ast.Slice(lower, upper, index.step)
    position = ast.Subscript(ast.Name(_AT, ast.Load()), ast.Constant(axis), ast.Load())
    return ast.BinOp(position, ast.Add(), index)


def _reach(function: FunctionType, indices: Sequence[Sequence[ast.expr]]) -> Reach:
    try:
        offsets = np.array([[ast.literal_eval(x) for x in index] for index in indices], np.int64)
        return list(zip(offsets.min(0).tolist(), offsets.max(0).tolist(), strict=True))
    except (ValueError, TypeError):
        raise ValueError(
            f"give {function.__name__} a `neighborhood`, since its indices are not all numbers"
        ) from None


def _nest(parameters: Sequence[str], reach: Reach, fills_out: bool) -> str:
    """The user's names stay out of the way of ours, which begin with an underscore."""
    first, listed = parameters[0], ", ".join(parameters)
    margins = [(max(0, -int(low)), max(0, int(high))) for low, high in reach]
    ranges = [f"range({a}, {first}.shape[{axis}] - {b})" for axis, (a, b) in enumerate(margins)]
    index = "".join(f"_{axis}, " for axis in range(len(reach)))
    borders = [
        f"    _out[{':, ' * axis}{part}] = _cval"
        for axis, (before, after) in enumerate(margins)
        for part, width in ((f":{before}", before), (f"-{after}:", after))
        if width
    ]
    lines = [
        f"def stencil({listed}, *, out=None):",
        f"    if {first}.ndim != {len(reach)}:",
        f"        raise ValueError('the stencil needs an array with {len(reach)} axes')",
        "    _out = out",
        "    if out is None:",
        f"        _dtype = _result_dtype(_kernel, ({', '.join(ranges)},), {listed})",
        f"        _out = _np.empty({first}.shape, _dtype)",
        *(line if fills_out else f"    {line}" for line in borders),
        *(f"{'    ' * (axis + 1)}for _{axis} in {each}:" for axis, each in enumerate(ranges)),
        f"{'    ' * (len(reach) + 1)}_out[{index}] = _kernel(({index}), {listed})",
        "    return _out",
    ]
    return "\n".join(lines) + "\n"
