"""What a call of a known object becomes: an overload, a rule, a new object, or a call-out."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from loopwright.frontend.arrays import ufuncs
from loopwright.frontend.containers import (
    classes,
    instances,
    named_tuples,
    objects,
    overlays,
    times,
)
from loopwright.frontend.functions import declarations, foreign, numba_objects, overloads
from loopwright.frontend.interop import callouts
from loopwright.frontend.interop.axes import for_each_axis, parameters_of
from loopwright.frontend.interop.globals import globals_of
from loopwright.frontend.interop.rules import apply_rule, with_arrays
from loopwright.frontend.types import operations
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import dispatch, dispatch_call
from loopwright.frontend.types.protocol import Keywords, type_name
from loopwright.frontend.types.table import FUNCTIONS, Row
from loopwright.frontend.types.values import Constant, Item, Overlay, Times, is_declined, members_of
from loopwright.runtime.boundary import Step
from loopwright.runtime.callbacks import call_method
from loopwright.runtime.classes import is_compiled, is_named_tuple, is_plain_class
from loopwright.stdlib import hints, tools, types
from loopwright.stdlib.containers.dict import from_keys
from loopwright.stdlib.kernels import Vectorized
from loopwright.stdlib.models import model_of
from loopwright.stdlib.numpy import ufunc_methods
from loopwright.stdlib.numpy.times import FUNCTIONS as TIME_FUNCTIONS
from loopwright.stdlib.overloads import Overload, overloads_of
from loopwright.stdlib.unavailable import Unavailable

#: These convert a list themselves, since they may be given its dtype.
_CONVERTERS = (np.array, np.asarray, np.asanyarray, np.ascontiguousarray)
_UFUNC_METHODS: dict[str, Any] = {
    name: getattr(ufunc_methods, name) for name in ("at", "reduce", "accumulate")
}
_VECTORIZED_METHODS = (*_UFUNC_METHODS, "outer", "reduceat")
_CLASS_METHODS = {
    (id(itertools.chain), "from_iterable"): tools.flattened,
    (id(dict), "fromkeys"): from_keys,
}


def call(b: Emitter, callee: Constant, arguments: Sequence[Item], keywords: Keywords) -> Item:
    callee = numba_objects.equivalent(callee)
    if made := overlays.new_array(b, callee.value, arguments, keywords):
        return made
    parts = [part for item in (*arguments, *keywords.values()) for part in item.walk()]
    if _is_numpys(callee.value) and any(isinstance(part, Overlay) for part in parts):
        return dispatch_call(b, partial(_on_overlays, b, callee), arguments, keywords)

    def by_overload(items: Sequence[Item], named: Keywords) -> Item:
        chosen = overloads.choose(b, callee.value, items, named)
        otherwise = partial(_call, b, callee)
        if chosen and chosen.path is None:
            return _by_library(b, chosen.value, items, named, otherwise)
        return b.unit.call(b, chosen, items, named) if chosen else otherwise(items, named)

    if any(each.may_take(len(arguments), keywords) for each in overloads_of(callee.value)):
        return dispatch_call(b, by_overload, arguments, keywords)
    return _call(b, callee, arguments, keywords)


def _on_overlays(
    b: Emitter, callee: Constant, arguments: Sequence[Item], keywords: Keywords
) -> Item:
    found = [
        x
        for each in (*arguments, *keywords.values())
        for x in each.walk()
        if isinstance(x, Overlay)
    ]
    if not found:
        return call(b, callee, arguments, keywords)
    if isinstance(callee.value, type) and issubclass(callee.value, np.datetime64 | np.timedelta64):
        return _call(b, callee, arguments, keywords)
    has_times = any(isinstance(part, Times) for each in arguments for part in each.walk())
    is_native = has_times and id(callee.value) in TIME_FUNCTIONS
    if callee.value.__name__ in overlays.IN_PYTHON and not is_native:
        return apply_rule(b, None, callee.value, arguments, keywords)
    if not has_times:
        overlays.refuse(b, f"`{callee.value.__name__}`", found[0].label)
    return times.call_numpy(b, callee.value, arguments, keywords)


def _by_library(
    b: Emitter,
    function: FunctionType,
    arguments: Sequence[Item],
    keywords: Keywords,
    otherwise: Callable[[Sequence[Item], Keywords], Item],
) -> Item:
    """A function of `stdlib` may decline, and leave the call to be made `otherwise`."""

    def attempt(items: Sequence[Item], named: Keywords) -> Item:
        result = b.unit.call(b, Constant(function), items, named)
        if not any(map(is_declined, members_of(result))):
            return result
        return dispatch(b, lambda x: otherwise(items, named) if is_declined(x) else x, result)

    items, named = [*map(b.force, arguments)], {k: b.force(v) for k, v in keywords.items()}
    return for_each_axis(b, parameters_of(function), attempt, items, named)


def _call(b: Emitter, callee: Constant, arguments: Sequence[Item], keywords: Keywords) -> Item:
    if result := numba_objects.call(b, callee, arguments, keywords):
        return result
    function = callee.value
    row = FUNCTIONS.get(id(function))
    if isinstance(function, np.ufunc) and row is None:
        row = Row(lambda b, *items, **named: ufuncs.call(b, function, *items, **named), True)
    if row is not None:
        if _takes_arrays(function):
            arguments = [with_arrays(b, item) for item in arguments]
        return apply_rule(b, row, function, arguments, keywords)
    if foreign.has_prototype(function):
        return foreign.call(b, callee, arguments, keywords)
    if isinstance(function, types.Scalar) and len(arguments) == 1 and not keywords:
        return dispatch(b, lambda x: declarations.cast(b, x, Constant(function.name)), *arguments)
    if types.is_constructor(function):
        return declarations.new_type(b, function, arguments, keywords)
    if isinstance(function, hints.Intrinsic | Unavailable):
        b.refuse(*function.refusal)
    if refusal := hints.REFUSED.get(id(function)):
        b.refuse(*refusal)
    if is_named_tuple(function):
        return named_tuples.construct(b, function, arguments, keywords)
    if isinstance(function, type) and model_of(function):
        return dispatch_call(b, partial(objects.construct, b, function), arguments, keywords)
    if is_plain_class(function):
        return instances.construct(b, function, arguments, keywords)
    if callee.path and model_of(type(getattr(function, "__self__", None))):
        # Such as `random.random`, which is a method of the module's own generator.
        owner = globals_of(b).look_up(b, function, callee.path, Step("attribute", "__self__"))
        return operations.call_method(b, owner, function.__name__, arguments, keywords)
    if callouts.is_foreign(function) or _needs_numpy(function, arguments, keywords):
        return apply_rule(b, None, function, arguments, keywords)
    if isinstance(function, FunctionType) or is_compiled(function):
        return b.unit.call(b, callee, arguments, keywords)
    name = getattr(function, "__name__", type_name(callee))
    if overloads_of(function):
        b.refuse(f"`{name}` is not supported with these arguments", "write it out as a loop")
    b.refuse(
        f"`{name}` cannot be called in compiled code",
        "call it outside the compiled function, and pass in the numbers or arrays that it gives",
    )


def call_attribute(
    b: Emitter, owner: Constant, name: str, arguments: Sequence[Item], keywords: Keywords
) -> Item:
    owner = numba_objects.equivalent(owner)
    value = owner.value
    if is_named_tuple(value) or (value is tuple and name == "__new__"):
        return named_tuples.call_on_class(b, value, name, arguments, keywords)
    if method := _CLASS_METHODS.get((id(value), name)):
        return dispatch_call(b, partial(b.unit.call, b, Constant(method)), arguments, keywords)
    if is_plain_class(value) and classes.is_written_out(value, name):
        return classes.call_member(b, value, name, arguments, keywords)
    if isinstance(value, Vectorized) and name in _VECTORIZED_METHODS:
        return apply_rule(b, None, call_method, [Constant(name), owner, *arguments], keywords)
    if not isinstance(value, np.ufunc):
        return operations.call(b, operations.attribute(b, owner, name), arguments, keywords)
    if name == "outer" and len(arguments) == 2 and not keywords:
        operands = [with_arrays(b, item) for item in arguments]
        return dispatch(b, lambda x, y: ufuncs.outer(b, value, x, y), *operands)

    def in_python(items: Sequence[Item], named: Keywords) -> Item:
        return apply_rule(b, None, call_method, [Constant(name), *items], named)

    method = _UFUNC_METHODS.get(name)
    if method and Overload(method, method).may_take(len(arguments) + 1, keywords):
        call = partial(_by_library, b, method, otherwise=in_python)
        return dispatch_call(b, call, [Constant(value), *arguments], keywords)
    return in_python([owner, *arguments], keywords)


def _needs_numpy(function: object, arguments: Sequence[Item], keywords: Keywords) -> bool:
    """Whether it is a call of a user's ufunc, other than one that only maps its inputs."""
    if not isinstance(function, Vectorized):
        return False
    return bool(function.signature or keywords) or len(arguments) != function.nin


def _is_numpys(function: object) -> bool:
    package = str(getattr(function, "__module__", "")).partition(".")[0]
    return package == "numpy" or isinstance(function, np.ufunc)


def _takes_arrays(function: object) -> bool:
    is_converter = isinstance(function, type) or any(function is each for each in _CONVERTERS)
    return _is_numpys(function) and not is_converter
