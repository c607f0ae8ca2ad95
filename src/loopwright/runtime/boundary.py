"""What crosses between Python and compiled code, and what that code took for granted."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from loopwright.stdlib.types import Type

#: The words of the longest Python int that compiled code holds.
LONG_WORDS = 4
#: The lengths of an axis that can be compiled in, as for a position or a rotation matrix.
SMALL_SIZES = range(2, 7)
#: Stands for the last axis of an array, which counts as small only if the first does not.
ROWS = -1
#: Positions in `Interface.crossings`. `Interface.converted` starts at the last.
ARGUMENTS, INPUTS, RESULT, CONVERTED = range(4)


@dataclass(frozen=True)
class Scalar:
    """`bool`, `int`, `float`, `complex`, or one of NumPy's scalar types."""

    kind: type


@dataclass(frozen=True)
class Time:
    """A `datetime64` or a `timedelta64` in the unit of `dtype`."""

    dtype: np.dtype[Any]


@dataclass(frozen=True)
class LongInt:
    """A Python int beyond 64 signed bits: one unsigned word, or `LONG_WORDS` with a sign."""

    words: int


@dataclass(frozen=True)
class Array:
    """An array whose stride along `unit_axis`, if there is one, is the item size.

    Each bit of `single_axes` stands for an axis that is known to have one element.

    `order`, if known, lists the axes from the slowest in memory to the fastest, so that a step
    along one goes further than all the later ones reach. Axes of one element may be left out.

    For an argument, `small` has the length of each axis that is in `SMALL_SIZES`, and 0 for the
    others. Code relies only on those that are in its interface's `sized_axes`.
    """

    dtype: np.dtype[Any]
    ndim: int
    unit_axis: int | None
    single_axes: int = 0
    order: tuple[int, ...] | None = None
    small: tuple[int, ...] = field(default=(), repr=False)

    @property
    def last_axis(self) -> tuple[int, int] | None:
        """The size and stride of an axis that NumPy lacks: a complex number's parts, or bytes."""
        size = self.dtype.itemsize
        return {"c": (2, size // 2), "V": (size, 1)}.get(self.dtype.kind)

    def small_size(self, axis: int) -> int:
        return 0 if axis == ROWS and self.small[0] else self.small[axis]


@dataclass(frozen=True)
class Text:
    """A `str` or `bytes` whose value only the run knows. It crosses as a copy of its `codes`."""

    kind: type

    @property
    def codes(self) -> Array:
        return Array(np.dtype(np.uint32 if self.kind is str else np.uint8), 1, 0, order=(0,))


@dataclass(frozen=True)
class Tuple:
    """`kind` may be a named tuple's class; on the way out, also `list`, `range` or `slice`.

    An `np.void` goes out as its array and its indices.
    """

    items: tuple[BoundaryType, ...]
    kind: type = tuple


@dataclass(frozen=True)
class Object:
    """An instance of a class that has a model, such as a list, or of a plain class.

    On the way in, `cells` are the types of what it holds. On the way out it knows that itself.
    Instances may link to each other, so an outermost object lists the `attributes` of all in it.
    """

    kind: type
    cells: tuple[BoundaryType, ...] = ()
    attributes: tuple[Attribute, ...] = field(default=(), compare=False, repr=False)


@dataclass(frozen=True)
class Attribute:
    """The type of an attribute in all instances of a class; or else why it has none."""

    owner: type
    name: str
    type: BoundaryType | str


@dataclass(frozen=True, eq=False)
class Constant:
    """One object known when compiling: `None`, a string, a function, a dtype, an instance."""

    value: object

    @property
    def _key(self) -> object:
        """A user's `==` and `hash` are never called."""
        value = self.value
        return (type(value), value) if is_compared_by_value(value) else id(value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


@dataclass(frozen=True)
class Either:
    """A value whose type is decided at run time. The items of an empty list have no members."""

    members: tuple[BoundaryType, ...]


BoundaryType: TypeAlias = (
    Scalar | Time | LongInt | Array | Text | Tuple | Object | Constant | Either
)


@dataclass(frozen=True)
class Step:
    """One look-up from an object to the next.

    From a function: a `global` (or else a built-in), a `closure` variable, or a parameter's
    `default`, all by name. From anything: an `attribute`, or an `item` of a tuple. From the
    compiled function alone: an `argument` of the call, by position. A path may also start
    at a `pinned` object, which only this process can find.
    """

    kind: Literal["global", "closure", "default", "attribute", "item", "argument", "pinned"]
    key: str | int


#: The way from the compiled function to an object, so that another process can find it again.
Path: TypeAlias = tuple[Step, ...]


@dataclass(frozen=True)
class Callout:
    """A call from compiled code to a function that pickles by name, such as one of NumPy's.

    The last `len(keywords)` arguments are passed by keyword. The result's type is checked. An
    array with a unit axis is a new one, and is made row-major.
    """

    function: Callable[..., object]
    arguments: tuple[BoundaryType, ...]
    keywords: tuple[str, ...]
    result: BoundaryType


@dataclass
class Interface:
    """How to call one specialisation. Its entry function takes `parameters`, then `inputs`."""

    parameters: tuple[BoundaryType, ...]
    result: BoundaryType
    #: Fetched anew on every call: global arrays, and numbers that are known to change.
    inputs: dict[Path, BoundaryType] = field(default_factory=dict)
    #: The code is right only while each path still leads to this object. Every proper prefix of a
    #: path here, in `inputs` or in `exceptions` is listed too.
    assumed: dict[Path, object] = field(default_factory=dict)
    #: The exception classes that the code raises, other than built-in ones.
    exceptions: list[Path] = field(default_factory=list)
    callouts: list[Callout] = field(default_factory=list)
    #: The types of the values inside objects, which their converters box and unbox.
    converted: list[BoundaryType] = field(default_factory=list)
    #: The axes whose entries in `Array.small` a call must match, each after its array's position
    #: among the `arrays_of` the parameters.
    sized_axes: frozenset[tuple[int, int]] = frozenset()

    def crossings(self) -> list[BoundaryType]:
        """All that is boxed or unboxed, in the order in which generated code numbers it."""
        callouts = (t for each in self.callouts for t in (Tuple(each.arguments), each.result))
        given = Tuple(self.parameters), Tuple(tuple(self.inputs.values()))
        return [*given, self.result, *self.converted, *callouts]


def is_compared_by_value(constant: object) -> bool:
    """Whether an equal object is the same constant: a string, a dtype or one of `types`."""
    return type(constant) in (str, bytes) or isinstance(constant, np.dtype | Type)


def any_of(types: Iterable[BoundaryType]) -> BoundaryType:
    """The type of a value that has one of these."""
    nested = (each.members if isinstance(each, Either) else (each,) for each in types)
    members = dict.fromkeys(itertools.chain.from_iterable(nested))
    return next(iter(members)) if len(members) == 1 else Either(tuple(sorted(members, key=repr)))


def parts_of(type_: BoundaryType) -> Iterator[BoundaryType]:
    """The type, and then those that it is laid out from."""
    yield type_
    if isinstance(type_, Tuple | Either):
        for part in type_.items if isinstance(type_, Tuple) else type_.members:
            yield from parts_of(part)


def arrays_of(types: tuple[BoundaryType, ...]) -> list[Array]:
    return [part for part in parts_of(Tuple(types)) if isinstance(part, Array)]


def sized_only(
    types: tuple[BoundaryType, ...], axes: Collection[tuple[int, int]]
) -> tuple[BoundaryType, ...]:
    """`types`, with no small axes but these. They are numbered as in `Interface.sized_axes`."""
    numbers = itertools.count()

    def masked(type_: BoundaryType) -> BoundaryType:
        if isinstance(type_, Tuple):
            return replace(type_, items=tuple(map(masked, type_.items)))
        if not isinstance(type_, Array):
            return type_
        number = next(numbers)
        small = [0] * type_.ndim
        for axis in (axis for at, axis in axes if at == number):
            small[axis] = type_.small_size(axis)
        return replace(type_, small=tuple(small) if any(small) else ())

    return tuple(map(masked, types))


def is_copied(types: Iterable[BoundaryType]) -> bool:
    """Whether crossing takes time in proportion to the size of one of them."""
    return any(isinstance(part, Object | Text) for part in parts_of(Tuple(tuple(types))))
