"""Generates, from boundary types, the code that turns Python objects into words and back.

A value's words are in the order of `machine_types`. The Python objects that the code needs, such as
classes, come from the table of `runtime/referents.py`.
"""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from loopwright.backend import objects
from loopwright.backend.body import BodyWriter
from loopwright.backend.symbols import Symbols
from loopwright.backend.text import FALSE, NULL, THREAD, TRUE, Term, word
from loopwright.backend.words import read_words, word_types, write_words
from loopwright.runtime.boundary import (
    ARGUMENTS,
    INPUTS,
    LONG_WORDS,
    RESULT,
    ROWS,
    SMALL_SIZES,
    Array,
    BoundaryType,
    Constant,
    Either,
    LongInt,
    Object,
    Scalar,
    Text,
    Time,
    Tuple,
    parts_of,
)
from loopwright.runtime.code import BOXING_SYMBOLS
from loopwright.runtime.layout import ALIGNMENT, OBJECT_OFFSETS, WORD, Entry, Header, Thread
from loopwright.runtime.referents import PER_TYPE

_WORDS, _OBJECT = Term("ptr", "%words"), Term("ptr", "%object")
_VALUE, _ITEMS = OBJECT_OFFSETS["Object.value"], tuple.__basicsize__
_UNIT = OBJECT_OFFSETS["Time.unit"]
#: The last arguments of CPython's conversions of long ints: their bytes, little-endian and signed.
_LONG_FORMAT = word(WORD * LONG_WORDS), Term("i32", "1"), Term("i32", "1")


class _Place:
    """Where a value lies among the words, and its type's first referent in the table."""

    def __init__(self, type_: BoundaryType, offset: int, referent: int) -> None:
        self.type, self.offset, self.referent = type_, offset, referent

    def inside(self, parts: Sequence[BoundaryType], skipped_words: int = 0) -> Iterator[_Place]:
        offset, referent = self.offset + WORD * skipped_words, self.referent + PER_TYPE
        for part in parts:
            yield _Place(part, offset, referent)
            offset += WORD * len(word_types(part))
            referent += _referent_count(part)


def _referent_count(type_: BoundaryType) -> int:
    return PER_TYPE * sum(1 for _ in parts_of(type_))


def _number_fields(kind: type) -> list[tuple[str, int]]:
    """The type of each part of a number, and its offset in the Python object."""
    size = np.dtype(kind).itemsize // 2
    return [(name, _VALUE + at * size) for at, name in enumerate(word_types(Scalar(kind)))]


class _Converter(BodyWriter):
    """Writes one function that converts the type at a position in `Interface.crossings`."""

    def __init__(self, module: Symbols, position: int) -> None:
        super().__init__(module)
        *earlier, type_ = module.program.interface.crossings()[: position + 1]
        self.root = _Place(type_, 0, sum(map(_referent_count, earlier)))
        self.c = partial(module.call_extern, self)
        entry = self.load("ptr", THREAD, Thread.entry.offset)
        self._table = self.load("ptr", entry, Entry.referents.offset)

    def referent(self, place: _Place, which: int = 0) -> Term:
        return self.load("ptr", self._table, WORD * (place.referent + which))

    def words(self, place: _Place) -> Term:
        return self.offset(_WORDS, place.offset)


class _Unboxer(_Converter):
    """Writes a function that checks the type of a Python object and turns it into words.

    Arguments and inputs borrow their arrays, and other values adopt them. The constants among the
    arguments are left to the probes.
    """

    def __init__(self, module: Symbols, position: int) -> None:
        super().__init__(module, position)
        self._adopts = FALSE if position in (ARGUMENTS, INPUTS) else TRUE
        self._tests_constants = position != ARGUMENTS
        self._miss = "miss"
        self._arrays = itertools.count()
        self._sized = module.program.interface.sized_axes if position == ARGUMENTS else ()

    def text(self, head: str, takes_items: bool) -> str:
        """The function. It says whether the object fits; if not, the words hold nothing managed."""
        if takes_items:
            assert isinstance(self.root.type, Tuple)
            self._items(self.root, self.root.type, _OBJECT)
        else:
            self._unbox(self.root, _OBJECT)
        self.add("ret i1 true")
        self.begin("miss")
        if not takes_items:
            self._clear(self.root)
        self.add("ret i1 false")
        return self.definition(f"{head}({THREAD}, {_OBJECT}, {_WORDS})")

    def _clear(self, place: _Place) -> None:
        self.zero(self.words(place), word(WORD * len(word_types(place.type))))

    def _require(self, condition: Term) -> None:
        rest = self.fresh("b")
        self.add(f"br {condition}, label %{rest}, label %{self._miss}")
        self.begin(rest)

    def _require_class(self, place: _Place, object_: Term) -> None:
        found = self.load("ptr", object_, OBJECT_OFFSETS["Object.type"])
        self._require(self.compare("eq", found, self.referent(place)))

    def _note_work(self, amount: Term) -> None:
        work = self.intrinsic("smax", self.load("i64", THREAD, Thread.work.offset), amount)
        self.store(work, THREAD, Thread.work.offset)

    def _unbox(self, place: _Place, object_: Term) -> None:
        match type_ := place.type:
            case Scalar(kind) if kind in (bool, np.bool_):
                true, false = (self.compare("eq", object_, self.referent(place, k)) for k in (0, 1))
                self._require(self.binary("or", true, false))
                write_words(self, self.words(place), [true])
            case Scalar(kind):
                self._require_class(place, object_)
                fields = (self.load(name, object_, at) for name, at in _number_fields(kind))
                terms = [self._int(object_)] if kind is int else list(fields)
                write_words(self, self.words(place), terms)
            case Time():
                self._require_class(place, object_)
                units = (
                    self.load("i64", each, _UNIT) for each in (object_, self.referent(place, 1))
                )
                self._require(self.compare("eq", *units))
                self.store(self.load("i64", object_, _VALUE), _WORDS, place.offset)
            case LongInt(count):
                self._require_class(place, object_)
                self.store(self._long_int(object_, count), _WORDS, place.offset)
            case Array():
                given = THREAD, self.referent(place), object_, self.words(place), self._adopts
                self._require(self.c("i1", "lw_unbox_array", *given))
                if type_.dtype.kind in "mMV":
                    dtypes = (
                        self.load("ptr", object_, OBJECT_OFFSETS["Array.dtype"]),
                        self.referent(place, 1),
                    )
                    self._require(self.c("i1", "lw_is_same_constant", *dtypes))
                self._require_sizes(type_, object_, next(self._arrays))
            case Text():
                self._require_class(place, object_)
                write_words(self, self.words(place), self._codes(type_, object_))
            case Tuple(items, kind):
                self._require_class(place, object_)
                if kind.__dictoffset__:
                    self._require_no_attributes(object_)
                self._require(self.compare("eq", self.load("i64", object_, _VALUE), len(items)))
                self._items(place, type_, self.offset(object_, _ITEMS))
            case Object():
                self._require_class(place, object_)
                self.store(self._object(type_, object_), _WORDS, place.offset)
            case Constant() if self._tests_constants:
                self._require(self._is_constant(type_, object_, self.referent(place)))
            case Either():
                self._either(place, type_, object_)

    def _is_constant(self, type_: Constant, object_: Term, expected: Term) -> Term:
        if isinstance(type_.value, str | np.dtype):
            return self.c("i1", "lw_is_same_constant", object_, expected)
        return self.compare("eq", object_, expected)

    def _codes(self, type_: Text, object_: Term) -> list[Term]:
        """The words of a copy of a string. An argument's has no owner, so lasts for the call."""
        count, unit = self.c("i64", "PyObject_Size", object_), word(type_.codes.dtype.itemsize)
        self._note_work(count)
        data = self.call("ptr", "lw_allocate", THREAD, self.binary("mul", count, unit))
        self._require(self.compare("ne", data, NULL))
        if type_.kind is str:
            self.c("ptr", "PyUnicode_AsUCS4", object_, data, count, Term("i32", "0"))
        else:
            source = self.c("ptr", "PyBytes_AsString", object_)
            self.copy(data, source, count)
        owner = self.select(self._adopts, self.offset(data, -ALIGNMENT), NULL)
        return [data, owner, word(0), count, unit]

    def _require_no_attributes(self, object_: Term) -> None:
        attributes = self.c("ptr", "PyObject_GenericGetDict", object_, NULL)
        self._require(self.compare("ne", attributes, NULL))
        count = self.c("i64", "PyDict_Size", attributes)
        self.c("void", "Py_DecRef", attributes)
        self._require(self.compare("eq", count, 0))

    def _require_sizes(self, type_: Array, object_: Term, number: int) -> None:
        """Test the sizes that are compiled in. Code for a long axis declines a small one."""

        def size(axis: int) -> Term:
            shape = self.load("ptr", object_, OBJECT_OFFSETS["Array.shape"])
            return self.load("i64", shape, WORD * (axis % type_.ndim))

        def is_long(axis: int) -> Term:
            beyond = self.binary("sub", size(axis), SMALL_SIZES.start)
            return self.compare("uge", beyond, len(SMALL_SIZES))

        for axis in sorted(axis for at, axis in self._sized if at == number):
            if wanted := type_.small_size(axis):
                self._require(self.compare("eq", size(axis), wanted))
            elif axis == ROWS:
                self._require(self.binary("or", is_long(axis), self.binary("xor", is_long(0), 1)))
            else:
                self._require(is_long(axis))

    def _items(self, place: _Place, type_: Tuple, items: Term) -> None:
        for at, part in enumerate(place.inside(type_.items)):
            self._unbox(part, self.load("ptr", items, WORD * at))

    def _int(self, object_: Term) -> Term:
        overflow = self.reserve(ctypes.sizeof(ctypes.c_int))
        number = self.c("i64", "PyLong_AsLongLongAndOverflow", object_, overflow)
        self._require(self.compare("eq", self.load("i32", overflow, 0), 0))
        self._note_work(self.intrinsic("abs", number, FALSE))
        return number

    def _long_int(self, object_: Term, count: int) -> Term:
        """An int of `count` words, unsigned if that is 1. It must not fit a narrower type."""
        room = self.reserve(WORD * LONG_WORDS)
        status = self.c(
            "i32", "_PyLong_AsByteArray", object_, room, *_LONG_FORMAT, Term("i32", "1")
        )
        self.c("void", "PyErr_Clear")
        self._require(self.compare("eq", status, 0))
        number = self.load(f"i{64 * LONG_WORDS}", room, 0)
        top = self.binary("add", self.binary("ashr", number, 63), 1)
        self._require(self.compare("eq" if count == 1 else "ugt", top, 2))
        self._note_work(word(2**63 - 1))
        return self.cast("trunc", number, "i64") if count == 1 else number

    def _object(self, type_: Object, object_: Term) -> Term:
        loader, result = self.module.program.loaders[type_], self.reserve(WORD)
        is_instance = loader.kind in self.module.program.fillers
        if not is_instance:
            self._note_work(self.c("i64", "PyObject_LengthHint", object_, word(0)))
        self.store(known := self.c("ptr", "lw_twin_of", THREAD, object_, NULL), result, 0)
        with self.only_if(self.compare("eq", known, NULL)):
            handle = self.cast("ptrtoint", object_, "i64")
            function = self.module.named(loader.symbol)
            failed, (fits, fresh) = self.module.invoke(self, function, word(0), [handle])
            self._require(self.binary("xor", failed, 1))
            self._require(fits)
            self.store(self.c("ptr", "lw_twin_of", THREAD, object_, fresh), result, 0)
            if is_instance:
                self.c("void", "lw_enqueue", THREAD, fresh)
        found = self.load("ptr", result, 0)
        self._require(self.compare("ne", found, NULL))
        kind = self.load("ptr", found, Header.kind.offset)
        self._require(self.compare("eq", kind, objects.kind_symbol(loader.kind)))
        return found

    def _either(self, place: _Place, type_: Either, object_: Term) -> None:
        """Unbox as the first member that fits. The words of the other members are zero."""
        miss, done = self._miss, self.fresh("b")
        for at, member in enumerate(place.inside(type_.members, 1)):
            self._miss = following = self.fresh("b")
            self._clear(place)
            self.store(word(at), _WORDS, place.offset)
            self._unbox(member, object_)
            self.add(f"br label %{done}")
            self.begin(following)
        self._miss = miss
        self.add(f"br label %{miss}")
        self.begin(done)


class _Boxer(_Converter):
    """Writes a function from words to a new reference, or to null with an error set."""

    def text(self, head: str) -> str:
        self.add(f"ret {self._box(self.root)}")
        return self.definition(f"{head}({THREAD}, {_WORDS})")

    def _box(self, place: _Place) -> Term:
        match type_ := place.type:
            case Scalar(kind):
                return self._number(place, kind, read_words(self, self.words(place), type_))
            case Time():
                result = self._number(place, np.int64, read_words(self, self.words(place), type_))
                with self.only_if(self.compare("ne", result, NULL)):
                    self.store(self.load("i64", self.referent(place, 1), _UNIT), result, _UNIT)
                return result
            case LongInt():
                return self.c("ptr", "_PyLong_FromByteArray", self.words(place), *_LONG_FORMAT)
            case Array():
                return self.c("ptr", "lw_box_array", self.referent(place), self.words(place))
            case Text(kind):
                data, _, _, count, _ = read_words(self, self.words(place), type_)
                if kind is bytes:
                    return self.c("ptr", "PyBytes_FromStringAndSize", data, count)
                return self.c("ptr", "PyUnicode_FromKindAndData", Term("i32", "4"), data, count)
            case Object():
                return self.c(
                    "ptr", "lw_box_object", THREAD, self.load("ptr", _WORDS, place.offset)
                )
            case Tuple():
                return self._tuple(place, type_)
            case Either(members):
                present, result = self.load("i64", _WORDS, place.offset), self.reserve(WORD)
                for at, member in enumerate(place.inside(members, 1)):
                    with self.only_if(self.compare("eq", present, at)):
                        self.store(self._box(member), result, 0)
                return self.load("ptr", result, 0)
        return self._shared(self.referent(place))

    def _shared(self, object_: Term) -> Term:
        self.c("void", "Py_IncRef", object_)
        return object_

    def _number(self, place: _Place, kind: type, parts: list[Term]) -> Term:
        if kind in (bool, np.bool_):
            return self._shared(
                self.select(parts[0], self.referent(place), self.referent(place, 1))
            )
        if kind in (int, float):
            return self.c(
                "ptr", "PyLong_FromLongLong" if kind is int else "PyFloat_FromDouble", *parts
            )
        result = self.c("ptr", "PyType_GenericAlloc", self.referent(place), word(0))
        with self.only_if(self.compare("ne", result, NULL)):
            for part, (_, offset) in zip(parts, _number_fields(kind), strict=True):
                self.store(part, result, offset)
        return result

    def _tuple(self, place: _Place, type_: Tuple) -> Term:
        result, done = self.reserve(WORD), self.fresh("b")
        self.store(made := self.c("ptr", "PyTuple_New", word(len(type_.items))), result, 0)
        self._give_up_unless(made, made, result, done)
        for at, part in enumerate(place.inside(type_.items)):
            self._give_up_unless(item := self._box(part), made, result, done)
            self.store(item, made, _ITEMS + WORD * at)
        if type_.kind is not tuple:
            self.store(
                self.c("ptr", "PyObject_CallOneArg", self.referent(place, 1), made), result, 0
            )
            self.c("void", "Py_DecRef", made)
        self.add(f"br label %{done}")
        self.begin(done)
        return self.load("ptr", result, 0)

    def _give_up_unless(self, object_: Term, made: Term, result: Term, done: str) -> None:
        with self.only_if(self.compare("eq", object_, NULL)):
            self.c("void", "Py_DecRef", made)
            self.store(NULL, result, 0)
            self.add(f"br label %{done}")
            self.begin(self.fresh("b"))


def entries(module: Symbols) -> list[str]:
    """The functions of `BOXING_SYMBOLS`."""
    arguments, inputs, result = BOXING_SYMBOLS
    return [
        _Unboxer(module, ARGUMENTS).text(f"i1 @{arguments}", takes_items=True),
        _Unboxer(module, INPUTS).text(f"i1 @{inputs}", takes_items=True),
        _Boxer(module, RESULT).text(f"ptr @{result}"),
    ]


def boxer(module: Symbols, position: int) -> Term:
    """The function that boxes the type at this position in `Interface.crossings`."""
    if (symbol := f"@box.{position}") not in module.definitions:
        module.add(symbol, _Boxer(module, position).text(f"internal ptr {symbol}"))
    return Term("ptr", symbol)


def unboxer(module: Symbols, position: int) -> Term:
    """The function that unboxes the type at this position in `Interface.crossings`."""
    if (symbol := f"@unbox.{position}") not in module.definitions:
        module.add(symbol, _Unboxer(module, position).text(f"internal i1 {symbol}", False))
    return Term("ptr", symbol)
