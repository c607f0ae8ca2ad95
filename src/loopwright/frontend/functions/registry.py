"""Importing this module fills the tables of types, rules and overloads."""

from loopwright.frontend.arrays import (  # noqa: F401
    constructors,
    einsum,
    extremes,
    facts,
    linalg,
    neighbours,
    reductions,
    selections,
    sorting,
    statistics,
    strided,
)
from loopwright.frontend.containers import (  # noqa: F401
    array_flags,
    array_iterators,
    converters,
    displays,
    iterators,
    keywords,
    ranges,
    records,
)
from loopwright.frontend.functions import (  # noqa: F401
    builtins,
    constants,
    declarations,
    derivatives,
    intrinsics,
    math,
    outsiders,
    trees,
)
from loopwright.frontend.text import builtins as _of_text  # noqa: F401
from loopwright.stdlib import builtins as _builtins  # noqa: F401
from loopwright.stdlib import complex_math, hashing, heaps, integers, reals  # noqa: F401
from loopwright.stdlib.containers import generators, random_state  # noqa: F401
from loopwright.stdlib.numpy import (  # noqa: F401
    algebra,
    comparing,
    counting,
    iterating,
    joining,
    nan_reductions,
    picking,
    polynomials,
    quantiles,
    repeating,
    searching,
    signals,
)
from loopwright.stdlib.numpy import statistics as _statistics  # noqa: F401
