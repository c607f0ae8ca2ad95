"""Compare one generated program with CPython, on each of its sets of arguments."""

import io
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field, replace
from unittest import mock

import numpy as np

from loopwright import UnsupportedError, pipeline
from loopwright.compat.vectorizing import DUFunc
from loopwright.dispatch.dispatcher import Dispatcher
from tests.support.oracle import (
    assert_same,
    assert_same_layout,
    assert_same_outcome,
    compiled,
    outcome_of,
)


def buffers(arguments):
    """All the memory of the arrays, with the fences around them and the gaps of strided ones."""
    return tuple(value.base for value in arguments if isinstance(value, np.ndarray))


def _observed(function, make):
    with redirect_stdout(io.StringIO()) as output:
        return outcome_of(function, make()), output.getvalue()


def _in_python(helper):
    """A compiled function or ufunc, as CPython runs it. A ufunc has one type throughout."""
    if not isinstance(helper, DUFunc):
        return helper.py_func
    kind = np.dtype(helper.types[0][-1]).type
    loop = np.frompyfunc(lambda *numbers: helper.__wrapped__(*map(kind, numbers)), helper.nin, 1)
    return lambda *operands: np.asarray(loop(*operands), kind)[()]


@contextmanager
def _without_compiled_helpers(names):
    """Within it, the compiled functions among these globals are run by CPython."""
    helpers = {name: each for name, each in names.items() if isinstance(each, Dispatcher)}
    names.update({name: _in_python(each) for name, each in helpers.items()})
    yield
    names.update(helpers)


@dataclass
class Comparison:
    """A program and its calls. Only the result has a `tolerance`; the arguments match exactly."""

    program: object
    makers: list
    tolerance: float
    options: dict
    #: The names of the makers that were begun, and of those on which CPython raised nothing.
    begun: list[str] = field(default_factory=list)
    valid: list[str] = field(default_factory=list)

    def run(self):
        """Raise at the first difference; otherwise return the names of the passes that applied."""
        made, optimize = [], pipeline.optimize

        def recording(*arguments, **keywords):
            made.append(optimize(*arguments, **keywords))
            return made[-1]

        with mock.patch.object(pipeline, "optimize", recording):
            self._compare(compiled(self.program, **self.options))
        return sorted({r.pass_name for each in made for r in each.remarks if r.applied})

    def _compare(self, fast):
        for make in self.makers:
            self.begun.append(make.__name__)
            with _without_compiled_helpers(self.program.__globals__):
                expected, printed = _observed(self.program, make)
            actual, output = _observed(fast, make)
            if isinstance(actual.error, UnsupportedError):
                raise actual.error
            assert_same_outcome(replace(actual, result=None), replace(expected, result=None))
            assert_same(actual.result, expected.result, self.tolerance)
            assert_same(buffers(actual.arguments), buffers(expected.arguments))
            assert_same_layout(actual, expected)
            assert_same(output, printed)
            if expected.error is None:
                self.valid.append(make.__name__)
