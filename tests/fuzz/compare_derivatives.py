"""Compare the derivatives of one generated program with those that dual numbers give."""

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from loopwright import grad, jvp, value_and_grad, vjp
from tests.fuzz.compare import Comparison, buffers
from tests.fuzz.duals import change_of, moving, on_duals
from tests.support.differences import assert_close, without_llvm_passes
from tests.support.oracle import assert_same, compiled

#: Beyond this, a program is chaotic, and rounding alone can change its derivatives.
_LARGEST = 1e5


def _inner(first, second):
    return sum(np.sum(x * y) for x, y in zip(first, second, strict=True) if y is not None)


def _random_like(rng, values, positions):
    return tuple(
        (rng.uniform(-1, 1, x.shape) if np.ndim(x) else rng.uniform(-1, 1))
        if at in positions
        else None
        for at, x in enumerate(values)
    )


def _tangents(arguments, direction):
    """The direction, with zeros for the arguments that stay still."""
    pairs = zip(arguments, direction, strict=True)
    return [0.0 * x if change is None else change for x, change in pairs]


class _Chaotic(Exception):
    """The program's numbers grow too large for a comparison."""


def _moderate(values):
    if not all(np.all(np.abs(each) < _LARGEST) for each in values):
        raise _Chaotic
    return values


@dataclass
class _Derivatives(Comparison):
    """A comparison of derivatives with respect to the arguments at `positions`."""

    positions: tuple[int, ...] = ()

    def run(self):
        with without_llvm_passes() if "regions" in self.options["disable"] else nullcontext():
            return super().run()

    def _compare(self, fast):
        check, rng = self._checker(fast), np.random.default_rng(0)
        for make in self.makers:
            self.begun.append(make.__name__)
            try:
                with np.errstate(all="ignore"):
                    check(make, rng)
            except _Chaotic:
                continue
            self.valid.append(make.__name__)

    def _direction(self, make, rng):
        return _random_like(rng, make(), self.positions)

    def _changes(self, make, *directions):
        """The derivative of each result along all these directions in turn."""
        arguments = make()
        for direction in directions:
            arguments = [*map(moving, arguments, direction)]
        try:
            results = on_duals(self.program)(*arguments)
        except (OverflowError, ValueError):
            raise _Chaotic from None
        results = results if isinstance(results, tuple) else (results,)
        for _ in directions:
            results = [*map(change_of, results)]
        return _moderate([np.asarray(each, float) for each in results])

    def _check_value(self, make, result, arguments):
        """Check that the result and the arguments are those of one plain call."""
        expected = self.program(*(plain := make()))
        pairs = zip(result, expected, strict=True) if isinstance(result, tuple) else ()
        for found, wanted in [*pairs] or [(result, expected)]:
            assert_same(found, _moderate([wanted])[0], self.tolerance)
        assert_same(_moderate(buffers(arguments)), buffers(plain), self.tolerance)

    def _check_tangent(self, fast, make, direction):
        """Compare `jvp` with dual numbers, and return the derivatives that those give."""
        expected, arguments = self._changes(make, direction), make()
        result, found = jvp(fast, arguments, _tangents(arguments, direction))
        self._check_value(make, result, arguments)
        for each in zip(found if len(expected) > 1 else [found], expected, strict=True):
            assert_close(*each, self.tolerance)
        return expected

    def _check_transpose(self, cotangents, direction, expected):
        assert_close(_inner(cotangents, direction), expected, 100 * self.tolerance)


class Gradients(_Derivatives):
    """`jvp` and `value_and_grad`."""

    def _checker(self, fast):
        derivative = value_and_grad(fast, self.positions)

        def check(make, rng):
            (change,) = self._check_tangent(fast, make, direction := self._direction(make, rng))
            value, gradients = derivative(*(arguments := make()))
            self._check_value(make, value, arguments)
            self._check_transpose(gradients, [direction[at] for at in self.positions], change)

        return check


class Pullbacks(_Derivatives):
    """`jvp`, and a pullback that is used twice, after the arrays that it came from have changed."""

    def _checker(self, fast):
        def pull(arguments, weights):
            (_, array), pullback = vjp(fast, *arguments)
            arguments[0][:] = 9.0
            array[:] = 7.0
            return pullback(weights[0]), pullback(weights[1])

        pulls = compiled(pull, **self.options)

        def check(make, rng):
            changes = self._check_tangent(fast, make, direction := self._direction(make, rng))
            weights = tuple(_random_like(rng, changes, (0, 1)) for _ in range(2))
            for found, weight in zip(pulls(make(), weights), weights, strict=True):
                self._check_transpose(found, direction, _inner(changes, weight))

        return check


class SecondDerivatives(_Derivatives):
    """The `jvp` of the gradient by the first argument, and its pullback when used a second time."""

    def _checker(self, fast):
        first = grad(fast)

        def pull(arguments, weights):
            _, pullback = vjp(first, *arguments)
            return pullback(weights[::-1].copy()), pullback(weights)

        pulls = compiled(pull, **self.options)

        def check(make, rng):
            arguments, direction = make(), self._direction(make, rng)
            weights = _random_like(rng, arguments, (0,))
            inner = [weights[0], *(None if x is None else 0.0 for x in direction[1:])]
            (expected,) = self._changes(make, direction, inner)
            found = jvp(first, arguments, _tangents(arguments, direction))[1]
            assert_close(found @ weights[0], expected, 100 * self.tolerance)
            self._check_transpose(pulls(make(), weights[0])[1], direction, expected)

        return check
