"""The suites on which the speed goals are stated: Loopwright beside Numba and beside NumPy."""

from types import FunctionType

import numba

from benchmarks.fields import FIELDS
from benchmarks.kernels import ARRAYS, LOOPS, hand_tuned
from benchmarks.limits import machine_limits
from benchmarks.memory import peak_megabytes
from benchmarks.programs import PROGRAMS
from benchmarks.spellings import SPELLINGS
from benchmarks.table import Ratio, Table, megabytes, milliseconds
from benchmarks.timing import check, compiled, measure, run_once
from benchmarks.work import OPERATIONS, least_traffic

#: NumPy leaves the rounding of sums, products with a vector and `np.exp` open.
ARRAY_TOLERANCE = 1e-12

_OUR_COLUMNS = ("ours, ms", "compile, ms", "share of the limit")


def _race(kernel, baseline, tolerance=0.0):
    """Our timing and the baseline's at the timed size, once their results agree."""
    function, make_arguments, timed, checked = kernel
    arguments, small = make_arguments(timed), make_arguments(checked)
    ours = measure(compiled(function), arguments, small)
    theirs = measure(baseline, arguments, small)
    check(ours, theirs, tolerance)
    return ours, theirs.seconds, arguments


def _our_cells(name, size, ours, arguments):
    traffic = least_traffic(name, arguments, ours.outputs)
    share = machine_limits().share(OPERATIONS[name](size), traffic, ours.seconds)
    return milliseconds(ours.seconds), milliseconds(ours.first_call), share


def _versus(seconds, ours):
    return milliseconds(seconds), Ratio(seconds / ours.seconds)


def _with_limits(table):
    print(f"\nThe machine's limits: {machine_limits()}.")
    return table


def loops(names):
    def cells(name):
        function, make_arguments, timed, checked = LOOPS[name]
        ours, plain, arguments = _race(LOOPS[name], numba.njit(function))
        tuned = measure(hand_tuned(function), arguments, make_arguments(checked)).seconds
        own = _our_cells(name, timed, ours, arguments)
        return *_versus(plain, ours), *_versus(tuned, ours), *own

    columns = ("kernel", "njit, ms", "vs njit", "hand-tuned, ms", "vs hand-tuned", *_OUR_COLUMNS)
    return _with_limits(Table("Loops, bit-identical to @njit", columns).fill(names, cells))


def fields(names):
    def cells(name):
        function, _, timed, _ = FIELDS[name]
        ours, plain, arguments = _race(FIELDS[name], numba.njit(function))
        return *_versus(plain, ours), *_our_cells(name, timed, ours, arguments)

    columns = ("kernel", "njit, ms", "vs njit", *_OUR_COLUMNS)
    return _with_limits(Table("Other fields, bit-identical to @njit", columns).fill(names, cells))


def arrays(names):
    def cells(name):
        function, _, timed, _ = ARRAYS[name]
        ours, plain, arguments = _race(ARRAYS[name], function, ARRAY_TOLERANCE)
        peaks = (peak_megabytes("benchmarks.kernels.ARRAYS", name, how) for how in (None, {}))
        own = _our_cells(name, timed, ours, arguments)
        return *_versus(plain, ours), *own, *map(megabytes, peaks)

    columns = ("kernel", "NumPy, ms", "vs NumPy", *_OUR_COLUMNS, "NumPy peak, MB", "our peak, MB")
    return _with_limits(Table("Array code", columns).fill(names, cells))


def awkward(kernels, peer, names):
    """The table for awkward kernels, beside a `peer`: `njit` or `NumPy`."""

    def cells(name):
        function = kernels[name][0]
        baseline = numba.njit(function) if peer == "njit" else function
        is_single = "float32" in name
        ours, plain, _ = _race(
            kernels[name], baseline, 1e-5 if is_single else 1e3 * ARRAY_TOLERANCE
        )
        return *_versus(plain, ours), milliseconds(ours.seconds), milliseconds(ours.first_call)

    columns = ("kernel", f"{peer}, ms", f"vs {peer}", *_OUR_COLUMNS[:2])
    return Table("Awkward spellings", columns).fill(names, cells)


def programs(names):
    """Numba's answers are not always Python's, so ours are checked against CPython's."""

    def cells(name):
        function, make_arguments, timed, checked = PROGRAMS[name]
        arguments, small = make_arguments(timed), make_arguments(checked)
        jitted = compiled(function)
        ours = measure(jitted, arguments, small)
        check(run_once(jitted, small), run_once(function, small), ARRAY_TOLERANCE)
        try:
            versus = _versus(measure(_njit_with_helpers(function), arguments, small).seconds, ours)
        except numba.NumbaError:
            versus = None, None
        return *versus, milliseconds(ours.seconds), milliseconds(ours.first_call)

    columns = ("program", "njit, ms", "vs njit", *_OUR_COLUMNS[:2])
    return Table("Whole programs", columns).fill(names, cells)


def _njit_with_helpers(function):
    """`function` under `njit`, with its module's helpers too, as Numba requires."""
    scope = dict(function.__globals__)
    for name, value in function.__globals__.items():
        if isinstance(value, FunctionType) and value.__module__ == function.__module__:
            scope[name] = numba.njit(FunctionType(value.__code__, scope, None, value.__defaults__))
    return scope.get(function.__name__) or numba.njit(function)


def spellings(names):
    times = []

    def cells(name):
        ours, plain, _ = _race(SPELLINGS[name], numba.njit(SPELLINGS[name][0]))
        times.append(ours.seconds)
        peak = peak_megabytes("benchmarks.spellings.SPELLINGS", name, {})
        return *_versus(plain, ours), milliseconds(ours.seconds), megabytes(peak)

    columns = ("spelling", "njit, ms", "vs njit", "ours, ms", "our peak, MB")
    table = Table("Spellings of the product, bit-identical to @njit", columns).fill(names, cells)
    if len(times) > 1:
        print(f"\nOur slowest takes {Ratio(max(times) / min(times))} the time of our fastest.")
    return table
