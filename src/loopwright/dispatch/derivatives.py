"""`grad` and its kin. Each compiles the function that `stdlib/derivatives/transforms.py` makes."""

from __future__ import annotations

import copy
import functools
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from types import FunctionType
from typing import Any

import numpy as np

from loopwright import source
from loopwright.dispatch.dispatcher import Dispatcher
from loopwright.errors import Place, UnsupportedError
from loopwright.options import Options
from loopwright.runtime.boundary import Path
from loopwright.runtime.paths import follow
from loopwright.stdlib.derivatives import transforms
from loopwright.stdlib.overloads import replaces

Argnums = int | Sequence[int]

#: For how many functions `jvp` and `vjp` keep their code at hand.
_REMEMBERED = 32


class Derivative(Dispatcher):
    """What `transforms.<transform>(fun, *settings)` makes, compiled. CPython cannot run it."""

    __slots__ = ("_by_keywords", "recipe")

    def __init__(self, transform: str, fun: Any, *settings: Any) -> None:
        if not callable(fun):
            raise TypeError(f"a derivative is that of a function, which {fun!r} is not")
        if isinstance(fun, FunctionType):
            source.capture(fun)
        function = getattr(transforms, transform)(fun, *settings)
        function.__wrapped__ = getattr(fun, "py_func", fun)
        own = (fun.options, fun.cache) if isinstance(fun, Dispatcher) else (Options(), True)
        super().__init__(function, replace(own[0], nopython=True, fall_back=False), own[1])
        self.__name__ = self.__qualname__ = f"{transform}({getattr(fun, '__name__', 'function')})"
        self.__call__ = self._bind_and_call
        self.recipe = transform, fun, *settings
        self._by_keywords: dict[tuple[str, ...], Derivative] = {}

    def _bind_and_call(self, /, *args: object, **kwargs: object) -> Any:
        if not kwargs:
            return self._positional(args)
        return self._for(tuple(kwargs))._positional((*args, *kwargs.values()))

    def _for(self, keywords: tuple[str, ...]) -> Derivative:
        if keywords and keywords not in self._by_keywords:
            self._by_keywords[keywords] = Derivative("by_keywords", self, keywords)
        return self._by_keywords.get(keywords, self)

    def explain(self, /, *args: object, **kwargs: object) -> Any:
        return Dispatcher.explain(self._for(tuple(kwargs)), *args, *kwargs.values())

    def profile(self, /, *args: object, **kwargs: object) -> Any:
        return Dispatcher.profile(self._for(tuple(kwargs)), *args, *kwargs.values())

    def _specialise(self, *arguments: object) -> Any:
        """It runs as if `np.errstate` were quiet."""
        with np.errstate(all="ignore"):
            try:
                native = self._load(arguments)
                if native is None:
                    cause = "A function that acts on floating-point errors cannot be differentiated"
                    raise UnsupportedError(cause, "test its results with `np.isfinite`")
            except UnsupportedError as refusal:
                raise self._placed(refusal) from None
            return native(*arguments)

    def _placed(self, refusal: UnsupportedError) -> UnsupportedError:
        """With the user's function in the place of our own code."""
        for each in (refusal, *refusal.others):
            if each.caller and source.is_ours(each.caller.file):
                each.caller = None
            if each.place is None or source.is_ours(each.place.file):
                code = getattr(source.innermost(self.py_func), "__code__", None)
                each.place = code and Place(code.co_filename, code.co_firstlineno)
        return refusal

    def __reduce__(self) -> tuple[Any, ...]:
        transform, fun, *settings = self.recipe
        return restore, (transform, _portable(fun), *settings)


def _portable(fun: Any) -> Any:
    """A compiled function takes its source along."""
    return Dispatcher(fun, Options(), True) if isinstance(fun, FunctionType) else fun


def restore(transform: str, fun: Any, *settings: Any) -> Derivative:
    """Pickles name this function, and hold its arguments."""
    return Derivative(transform, fun, *settings)


def _derivative(transform: str, fun: Any, argnums: Argnums, has_aux: bool) -> Derivative:
    is_single = isinstance(argnums, int | np.integer)
    numbers = [argnums] if isinstance(argnums, int | np.integer) else list(argnums)
    if not numbers or not all(isinstance(each, int | np.integer) for each in numbers):
        raise TypeError(f"`argnums` is an int or a sequence of ints, not {argnums!r}")
    positions = tuple(map(int, numbers))
    return Derivative(transform, fun, positions[0] if is_single else positions, bool(has_aux))


def grad(fun: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False) -> Derivative:
    """The gradient of a function that returns a float, by the arguments at `argnums`.

    With `has_aux`, `fun` returns a pair, of which the second item is passed on beside the gradient.
    """
    return _derivative("grad", fun, argnums, has_aux)


def value_and_grad(
    fun: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False
) -> Derivative:
    """As `grad`, but the new function returns the result of `fun`, and then the gradient."""
    return _derivative("value_and_grad", fun, argnums, has_aux)


def jacobian(fun: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False) -> Derivative:
    """The derivatives of each result by each argument, with the result's axes first."""
    return _derivative("jacobian", fun, argnums, has_aux)


def hessian(fun: Callable[..., Any], argnums: Argnums = 0, has_aux: bool = False) -> Derivative:
    """The `jacobian` of the `jacobian`."""
    return _derivative("hessian", fun, argnums, has_aux)


_remembered = functools.lru_cache(maxsize=_REMEMBERED)(Derivative)


def jvp(
    fun: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> Any:
    """`fun(*primals)`, and how that changes as the arguments move along `tangents`."""
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise TypeError("`primals` and `tangents` are tuples, with one item for each argument")
    return _remembered("jvp_of", fun, bool(has_aux))(tuple(primals), tuple(tangents))


def vjp(fun: Callable[..., Any], *primals: Any, has_aux: bool = False) -> Any:
    """`fun(*primals)`, and a function from a cotangent of that to those of the arguments."""
    saved = copy.deepcopy(primals)
    start = _remembered("vjp_start", fun, bool(has_aux))
    result, outputs, blocks = start(*primals)
    started = copy.deepcopy(result[0] if has_aux else result), outputs, blocks
    # Without the Jacobian's blocks, the pullback runs the function again.
    paths = start._get_specialiser().outside_data() if blocks is None else []
    before = _digest_of(start.py_func, paths)

    def pullback(cotangent: Any) -> Any:
        if _digest_of(start.py_func, paths) != before:
            raise RuntimeError("a global or a captured value has changed since the call of `vjp`")
        return _remembered("vjp_finish", fun, bool(has_aux))(saved, started, cotangent)

    return (result[0], pullback, result[1]) if has_aux else (result, pullback)


def _digest_of(function: FunctionType, paths: Sequence[Path]) -> bytes:
    import cloudpickle

    return hashlib.blake2b(cloudpickle.dumps([follow(function, path) for path in paths])).digest()


class custom_jvp:
    """A function with its own rule. Decorate the function with this, and its rule with `defjvp`.

    The rule takes the arguments at `nondiff_argnums`, a tuple of the others, and a tuple of their
    tangents. It returns the function's result and its tangent, which must be linear in theirs.
    """

    def __init__(self, fun: Callable[..., Any], nondiff_argnums: Sequence[int] = ()) -> None:
        functools.update_wrapper(self, fun, updated=())
        self._fun, self._fixed = fun, tuple(sorted(nondiff_argnums))
        self.defjvp(None)

    def defjvp(self, rule: Any) -> Any:
        self._rule, self.py_func = rule, transforms.with_rule(self._fun, self._fixed, rule)
        return rule

    def __call__(self, *args: Any) -> Any:
        return self._fun(*args)

    def __reduce__(self) -> tuple[Any, ...]:
        """The rule comes second, as it usually leads back to this function."""
        return custom_jvp, (_portable(self._fun), self._fixed), (self._rule,)

    def __setstate__(self, state: tuple[Any]) -> None:
        self.defjvp(*state)


for _public in (grad, value_and_grad, jacobian, hessian, jvp, vjp):
    replaces(_public)(getattr(transforms, _public.__name__))
