"""A case is a random program, the ways to call it, and the options to compile it with."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from tests.fuzz.applications import APPLICATIONS
from tests.fuzz.arguments import argument_makers
from tests.fuzz.bands import BANDS
from tests.fuzz.functions import FUNCTIONS
from tests.fuzz.idioms import IDIOMS
from tests.fuzz.numba_names import NUMBA_NAMES
from tests.fuzz.numbers import NUMBERS
from tests.fuzz.numpy_calls import NUMPY_CALLS
from tests.fuzz.objects import OBJECTS
from tests.fuzz.slices import rounded_result
from tests.fuzz.spellings import SPELLINGS
from tests.fuzz.writer import INPUT, Writer

#: The passes that a run has to reach, and that some cases switch off.
PASSES = ("licm", "forward", "inspect", "delicm", "directions", "fuse", "schedule")

NESTS = IDIOMS | APPLICATIONS | SPELLINGS | BANDS
_SHAPES = NESTS | FUNCTIONS | NUMBERS | NUMPY_CALLS | OBJECTS | NUMBA_NAMES

_SCRIPT = '''\
"""Run this file to compare `program`, compiled, with CPython."""

import cmath
import collections
import dataclasses
import fractions
import itertools
import math
import sys
from functools import partial

import numpy as np

from loopwright import float32, float64, int16, int32, int64, uint8, uint32
from loopwright import njit, pndindex, vectorize

sys.path.insert(0, {root!r})
from tests.fuzz.arrays import *
from tests.fuzz.compare import Comparison
from tests.fuzz.compare_derivatives import Gradients, Pullbacks, SecondDerivatives


{prelude}{program}


{makers}


comparison = {comparison}(program, [{names}], {tolerance!r}, {options!r})

if __name__ == "__main__":
    comparison.run()
    print("Agrees with CPython.")
'''


@dataclass(frozen=True)
class Case:
    """A program and the makers of its arguments, each as the source of a function."""

    program: str
    makers: dict[str, str]
    options: dict[str, object]
    tolerance: float = 0.0
    prelude: tuple[str, ...] = ()
    comparison: str = "Comparison"

    def script(self):
        return _SCRIPT.format(
            root=str(Path(__file__).parents[2]),
            prelude="".join(f"{each}\n\n\n" for each in self.prelude),
            program=self.program,
            makers="\n\n\n".join(self.makers.values()),
            names=", ".join(self.makers),
            tolerance=self.tolerance,
            options=self.options,
            comparison=self.comparison,
        )


def _results(w):
    if w.floats and w.chance(8):
        return [rounded_result(w)]
    return w.results + [scalar.name for scalar in w.scalars] + [array.name for array in w.locals]


def _options(w):
    options = {"stress": not w.chance(15)}
    if w.chance(8):
        options["parallel"] = False
    if w.chance(10):
        options["disable"] = [w.pick(*PASSES)]
    return options


def with_a_foreign_call(case, random):
    """The same case with a call that cannot be compiled ahead of any one of its statements."""
    lines = case.program.split("\n")
    clauses = ("else", "elif", "except", "finally", "case", "nonlocal")
    at = random.choice(
        [at for at, x in enumerate(lines) if at and not x.lstrip().startswith(clauses)]
    )
    lines.insert(at, re.match(" *", lines[at])[0] + "fractions.Fraction(1)")
    return replace(case, program="\n".join(lines), options=case.options | {"fall_back": True})


def generate(random, shapes=_SHAPES, makers=argument_makers):
    """A case whose every choice comes from `random`, be it seeded or steered by Hypothesis."""
    w = Writer(random)
    for _ in range(w.pick(1, 1, 1, 1, 1, 2, 2, 3)):
        w.weighted(shapes)(w)
    if results := _results(w):
        w.write(f"return {', '.join(results)}")
    if not any(array.points_into is None for array in w.parameters):
        w.parameter(w.extents[:1], w.kind(), INPUT)

    words = set(re.findall(r"\w+", "\n".join(w.lines)))
    names, preamble = [array.name for array in w.parameters], []
    for name in (*w.extents, "alpha", "beta", "factor", "steps"):
        holders = [array for array in w.parameters if name in array.axes]
        if name in words and holders and w.chance(70):
            holder = w.pick(*holders)
            preamble.append(f"    {name} = {holder.name}.shape[{holder.axes.index(name)}]")
        elif name in words:
            names.append(name)
    program = "\n".join([f"def program({', '.join(names)}):", *preamble, *w.lines])
    return Case(program, makers(w, names), _options(w), w.tolerance, tuple(w.prelude))
