"""Send a compiled function to another process, which may lack its source file.

Each of the user's functions and modules travels both by name and by value. A worker that has the
same function under that name uses its own, with its own globals, as it would for a plain function.
Any other builds a copy from the code, the source text and the values that the function refers to.
Machine code does not travel, since the worker's processor may differ.
"""

from __future__ import annotations

import dis
import io
import marshal
import os
import pickle
import pkgutil
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, TypeAlias

import cloudpickle
import numpy as np

from loopwright import source
from loopwright.dispatch.dispatcher import Dispatcher
from loopwright.options import Options

#: With more bytes of global arrays than this, what a worker can import is sent by name alone.
MAX_SPARE_BYTES = 8 * 2**20

_MAIN = ("__main__", "__mp_main__")
_COPY = "__loopwright_copy__"
_ATTRIBUTES = ("__defaults__", "__kwdefaults__", "__doc__", "__qualname__", "__dict__")

#: `module:qualified.name`, or `None` for what must be copied.
Name: TypeAlias = str | None
Reduction: TypeAlias = tuple[Any, ...]


class _TooLarge(Exception):
    pass


def reduce_dispatcher(dispatcher: Dispatcher, share_main: bool) -> Reduction:
    """`share_main` says that the worker's `__main__` is the same script as this one."""
    name = _name_of(dispatcher, share_main)
    importable = name and os.path.isfile(dispatcher.py_func.__code__.co_filename)
    copy = io.BytesIO()
    try:
        _Packer(copy, share_main, MAX_SPARE_BYTES if importable else None).dump(dispatcher)
    except (_TooLarge, pickle.PicklingError, TypeError):
        if name is None:
            raise
        copy = io.BytesIO()
    code = marshal.dumps(dispatcher.py_func.__code__, 2)
    return _restore, (name, code, dispatcher.options, copy.getvalue())


def _restore(name: Name, code: bytes, options: Options, copy: bytes) -> object:
    if own := _own_dispatcher(name, marshal.loads(code), options):
        return own
    if not copy:
        raise pickle.UnpicklingError(
            f"this process cannot import the same {name}, and its globals are too large to copy "
            "or do not pickle; install the module here, or pass the data as arguments"
        )
    return pickle.loads(copy)


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, share_main: bool, spare_bytes: int | None) -> None:
        super().__init__(file)
        self._share_main = share_main
        self._spare_bytes = spare_bytes
        self._scopes: dict[int, dict[str, object]] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, np.ndarray) and self._spare_bytes is not None:
            self._spare_bytes -= value.nbytes
            if self._spare_bytes < 0:
                raise _TooLarge
        if isinstance(value, CodeType):
            # cloudpickle would drop the file's name, by which the source is matched to the code.
            return marshal.loads, (marshal.dumps(value),)
        if type(value) is Dispatcher:
            name = _name_of(value, self._share_main)
            return _dispatcher, (name, value.py_func, value.options, value.cache, value.declared)
        if isinstance(value, FunctionType) and _is_users(value.__globals__):
            return self._reduce_function(value)
        if _is_users_module(value):
            return _module, (value.__name__,)
        if _is_users_error(value) and (name := _name_of(value, share_main=False)):
            return _error_class, (name, value.__bases__)
        return super().reducer_override(value)

    def _reduce_function(self, function: FunctionType) -> Reduction:
        """The state comes second, as it may lead back to the function."""
        source.capture(function)
        code, everything = function.__code__, function.__globals__
        scope = self._scopes.setdefault(id(everything), {"__name__": function.__module__})
        used = {name: everything[name] for name in _global_names(code) if name in everything}
        cells = dict(_cell_contents(function))
        attributes = {name: getattr(function, name) for name in _ATTRIBUTES}
        members = _module_members([*used.values(), *cells.values()], code)
        skeleton = _name_of(function, self._share_main), code, scope
        return _function, skeleton, (used, cells, attributes, members), None, None, _fill


def _name_of(value: Any, share_main: bool) -> Name:
    name = f"{value.__module__}:{value.__qualname__}"
    found: object = sys.modules.get(value.__module__)
    for part in value.__qualname__.split("."):
        found = getattr(found, part, None)
    if found is not value or (value.__module__ in _MAIN and not share_main):
        return None
    return name


def _is_users(namespace: dict[str, Any]) -> bool:
    """Whether a module is not one that is installed, as it will be on the worker too."""
    package = str(namespace.get("__name__")).partition(".")[0]
    if package in _MAIN:
        return True
    if package in ("loopwright", "numpy", *sys.builtin_module_names):
        return False
    installed = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    return not (namespace.get("__file__") or "").startswith(tuple(f"{p}/" for p in installed))


def _is_users_module(value: object) -> bool:
    return isinstance(value, ModuleType) and _is_users(vars(value))


def _is_users_error(value: object) -> bool:
    is_error = isinstance(value, type) and issubclass(value, BaseException)
    return is_error and _is_users_module(sys.modules.get(value.__module__))


def _codes(code: CodeType) -> list[CodeType]:
    return [code, *source.nested(code)]


def _global_names(code: CodeType) -> list[str]:
    instructions = (step for part in _codes(code) for step in dis.get_instructions(part))
    return [step.argval for step in instructions if step.opname == "LOAD_GLOBAL"]


def _cell_contents(function: FunctionType) -> Iterator[tuple[int, object]]:
    for position, cell in enumerate(function.__closure__ or ()):
        with suppress(ValueError):
            yield position, cell.cell_contents


def _module_members(values: list[Any], code: CodeType) -> list[tuple[Any, dict[str, object]]]:
    """What `code` may read from the user's modules among `values`, and from their submodules."""
    names = [name for part in _codes(code) for name in part.co_names]
    members: dict[ModuleType, dict[str, object]] = {}
    for value in values:
        if _is_users_module(value) and value not in members:
            members[value] = {name: vars(value)[name] for name in names if name in vars(value)}
            values += members[value].values()
    return list(members.items())


def _look_up(name: Name) -> object:
    with suppress(ImportError, AttributeError, ValueError):
        return name and pkgutil.resolve_name(name)
    return None


def _own_dispatcher(name: Name, code: CodeType, options: Options) -> Dispatcher | None:
    own = _look_up(name)
    if isinstance(own, Dispatcher) and own.py_func.__code__ == code and own.options == options:
        return own
    return None


def _dispatcher(
    name: Name,
    function: FunctionType,
    options: Options,
    cache: bool,
    declared: Sequence[object],
) -> Dispatcher:
    if own := _own_dispatcher(name, function.__code__, options):
        return own
    copy = Dispatcher(function, options, cache, declared)
    # A worker unpickles one function for many tasks, and must compile it only once.
    copy.scope = None
    return copy


def _function(name: Name, code: CodeType, scope: dict[str, object]) -> FunctionType:
    own = _look_up(name)
    if isinstance(own, FunctionType) and own.__code__ == code:
        return own
    copy = FunctionType(code, scope, closure=tuple(CellType() for _ in code.co_freevars))
    copy.__qualname__ = code.co_qualname
    vars(copy)[_COPY] = True
    return copy


def _fill(function: FunctionType, state: Any) -> None:
    if not vars(function).get(_COPY):
        return
    used, cells, attributes, members = state
    function.__globals__.update(used)
    for position, contents in cells.items():
        function.__closure__[position].cell_contents = contents  # type: ignore[index]
    for name, value in attributes.items():
        setattr(function, name, value)
    for module, values in members:
        if vars(module).get(_COPY):
            vars(module).update(values)


def _module(name: str) -> object:
    if name not in _MAIN and (own := _look_up(f"{name}:")):
        return own
    copy = ModuleType(name)
    vars(copy)[_COPY] = True
    return copy


def _error_class(name: str, bases: tuple[type, ...]) -> object:
    module, _, qualified = name.partition(":")
    namespace = {"__module__": module, "__qualname__": qualified}
    return _look_up(name) or type(qualified.rpartition(".")[2], bases, namespace)
