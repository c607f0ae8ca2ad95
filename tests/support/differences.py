"""Compare derivatives with central differences of the plain function, in CPython."""

import copy
from functools import cache, partial
from unittest import mock

import numpy as np

from loopwright import backend, jvp, value_and_grad
from loopwright.runtime.target import host
from tests.support.oracle import assert_same, compiled

#: Optimizations that come after derivatives are made. Without them, tests compile sooner.
LATE_PASSES = (
    "regions",
    "rotations",
    "distances",
    "licm",
    "collapse",
    "skim",
    "indices",
    "vector-math",
)
#: The weights of the sixth-order central difference, by the distance in steps.
_WEIGHTS = {1: 3 / 4, 2: -3 / 20, 3: 1 / 60}


@cache
def _quick_machine(target):
    backend.llvm.initialize_all_targets()
    backend.llvm.initialize_all_asmprinters()
    return backend.llvm.Target.from_triple(target.triple).create_target_machine(
        cpu=target.cpu, features=target.features, opt=0, reloc="pic", codemodel="small"
    )


def without_llvm_passes():
    """A context in which LLVM does not optimize, and so takes a fraction of the time."""
    backend.runtime_code(host())
    unoptimized = partial(backend._optimized, level=0)
    return mock.patch.multiple(backend, _machine=_quick_machine, _optimized=unoptimized)


def unoptimized(function, **options):
    """As `compiled`, for tests of a rule or of the interface."""
    return compiled(function, **{"disable": LATE_PASSES, **options})


def floats_of(arguments):
    return tuple(at for at, each in enumerate(arguments) if _is_float(each))


def _is_float(value):
    return isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype.kind == "f")


def along(function, arguments, directions, step=1e-4):
    """The derivative of a function as each argument moves along `directions[position]`."""

    def at(distance):
        moved = list(copy.deepcopy(arguments))
        for position, direction in directions.items():
            moved[position] += distance * step * direction
        return np.asarray(function(*moved))

    return sum(weight * (at(n) - at(-n)) for n, weight in _WEIGHTS.items()) / step


def differenced(function, arguments, position):
    shape = np.shape(arguments[position])
    units = np.eye(int(np.prod(shape))).reshape(-1, *shape)
    slopes = [along(function, arguments, {position: x if shape else 1.0}) for x in units]
    return np.moveaxis(np.array(slopes), 0, -1).reshape((*np.shape(slopes[0]), *shape))


def assert_close(actual, expected, tolerance=1e-7):
    assert np.shape(actual) == np.shape(expected)
    scale = 1 + np.abs(expected).max(initial=0.0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale)


def check_gradient(function, *arguments, argnums=None, **options):
    """The value and the arguments' final contents are CPython's, and the gradient is right."""
    argnums = argnums or floats_of(arguments)
    derivative = value_and_grad(unoptimized(function, **options), argnums)
    own, plain = copy.deepcopy(arguments), copy.deepcopy(arguments)
    value, gradients = derivative(*own)
    assert_same((value, own), (function(*plain), plain), tolerance=1e-12)
    for position, gradient in zip(argnums, gradients, strict=True):
        assert_close(gradient, differenced(function, arguments, position))
    return derivative


def check_tangent(function, *arguments, **options):
    rng = np.random.default_rng(0)
    directions = {at: rng.random(np.shape(arguments[at]))[()] for at in floats_of(arguments)}
    tangents = [directions.get(at) for at in range(len(arguments))]
    _, tangent = jvp(unoptimized(function, **options), copy.deepcopy(arguments), tangents)
    assert_close(tangent, along(function, arguments, directions))


def check_both(function, *arguments, **options):
    check_tangent(function, *arguments, **options)
    return check_gradient(function, *arguments, **options)
