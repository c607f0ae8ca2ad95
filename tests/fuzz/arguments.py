"""Write the functions that make a program's arguments, one for each way of calling it."""

import math

from tests.fuzz.writer import OUTPUT, POSITIONS, SPACE, WIDE

#: The largest extent for each depth of nest that CPython still runs quickly.
_LARGEST = {0: 41, 1: 70, 2: 37, 3: 20}
_LARGEST_WHEN_DEEP = 10


class Call:
    """One set of arguments: the source text of each, by name."""

    def __init__(self, w, sizes):
        self.w = w
        self.sizes = sizes | {WIDE: 2 * max(sizes.values()) + 1, SPACE: 3}
        self.setup = [
            f"global {name}; {name} = {w.pick(*each)}" for name, each in w.globals.items()
        ]
        self.texts = {array.name: self.made(array, self.shape(array)) for array in w.parameters}

    def shape(self, array):
        return tuple(self.sizes[extent] for extent in array.axes)

    def made(self, array, shape, reach=0):
        common = f"{shape}, {array.dtype!r}, {self.w.random.randrange(100)}"
        if array.role != POSITIONS:
            return f"data({common})"
        return f"positions({common}, {-reach}, {self.sizes[array.points_into] + reach})"

    def wrap(self, maker, arrays):
        for array in arrays:
            self.texts[array.name] = f"{maker}({self.texts[array.name]})"

    def some(self):
        """At least one of the arrays that hold data."""
        arrays = self.w.shuffled(a for a in self.w.parameters if a.role != POSITIONS)
        return arrays[: self.w.pick(1, 2, len(arrays))]

    def written(self):
        outputs = [array for array in self.w.parameters if array.role == OUTPUT]
        return self.w.pick(*outputs or self.some())


def plain(call):
    """Separate, contiguous arrays."""


def aliased(call):
    """Two arguments are one array, or overlap in one buffer."""
    w, first = call.w, call.written()
    others = [a for a in w.parameters if a != first and a.dtype == first.dtype]
    others = [a for a in others if a.role != POSITIONS]
    if not others:
        return
    second = w.pick(*others)
    if call.shape(first) == call.shape(second) and w.chance(50):
        call.setup.append(f"both = {call.texts[first.name]}")
        call.texts[first.name] = call.texts[second.name] = "both"
        return
    first, second = w.shuffled([first, second])
    size = math.prod(call.shape(first))
    start = w.pick(0, 1, 3, call.shape(first)[-1], size - 1, size)
    length = max(size, start + math.prod(call.shape(second)))
    call.setup.append(f"pool = {call.made(first, (length,))}")
    call.texts[first.name] = f"inside(pool, 0, {call.shape(first)})"
    call.texts[second.name] = f"inside(pool, {start}, {call.shape(second)})"


def too_small(call):
    array = call.w.pick(*call.w.parameters)
    shape = list(call.shape(array))
    axis = call.w.random.randrange(len(shape))
    shape[axis] = call.w.pick(shape[axis] - 1, shape[axis] // 2, 1)
    call.texts[array.name] = call.made(array, tuple(shape))


def stray_positions(call):
    """Indirect subscripts that are negative or out of bounds."""
    for array in call.w.parameters:
        if array.role == POSITIONS:
            call.texts[array.name] = call.made(array, call.shape(array), reach=1)


def read_only(call):
    call.wrap("read_only", call.some())


def special_values(call):
    # Whether a sum of the largest floats overflows depends on an order that NumPy leaves open.
    if not call.w.tolerance:
        call.wrap("special", call.some())


def strided(call):
    call.wrap("strided", call.some())


def backwards(call):
    call.wrap("backwards", call.some())


def fortran(call):
    call.wrap("fortran", call.w.parameters if call.w.chance(50) else call.some())


def self_overlapping(call):
    # What an assignment to a slice that overlaps itself leaves there is up to NumPy's loop order.
    if not call.w.has_slices:
        call.wrap("folded", [call.written()])


def _sizes(w, least, most):
    return {extent: w.random.randint(least, most) for extent in w.extents}


def _calls(w):
    """Yield (name, call). A new layout costs another compilation, so there is at most one."""
    largest = _LARGEST.get(w.deepest, _LARGEST_WHEN_DEEP)
    yield "large", Call(w, _sizes(w, largest * 2 // 3, largest))
    yield "tiny", Call(w, _sizes(w, 1, 3))
    yield "empty", Call(w, _sizes(w, 2, 5) | {w.pick(*w.extents): 0})
    changes = [plain, aliased, too_small, read_only, special_values]
    if any(array.role == POSITIONS for array in w.parameters):
        changes.append(stray_positions)
    if w.chance(50):
        changes.append(w.pick(strided, backwards, fortran, fortran, self_overlapping))
    for change in changes:
        call = Call(w, _sizes(w, 3, min(largest, 20)))
        change(call)
        yield change.__name__, call


def timed_calls(w):
    """Up to about a million iterations: all loops alike, or one of them long or short."""
    depth, first = max(w.deepest, 2), w.pick(*w.extents)
    side = int(1e6 ** (1 / depth))
    alike = dict.fromkeys(w.extents, side)
    yield "even", Call(w, alike)
    yield "long", Call(w, dict.fromkeys(w.extents, 3) | {first: min(3 * side, 1000)})
    yield "one_wide", Call(w, alike | {first: 1})


def argument_makers(w, names, calls=_calls):
    """The source of each function that returns values for the parameters `names`."""
    real = w.pick("{}", "{}", "{}", *(f"np.{dtype}({{}})" for dtype in w.floats))
    makers = {}
    for name, call in calls(w):
        values = call.texts | call.sizes
        values |= {
            "alpha": real.format(w.pick(1.5, 0.3, -0.7)),
            "beta": real.format(w.pick(0.6, -0.2, 0.9, 0.0)),
            "factor": w.pick(1, 2, 2, 3, 3),
            "steps": w.pick(2, 3, 5, 1, 0),
        }
        items = [f"        {values[parameter]},  # {parameter}" for parameter in names]
        lines = [*(f"    {line}" for line in call.setup), "    return (", *items, "    )"]
        makers[f"with_{name}"] = "\n".join([f"def with_{name}():", *lines])
    return makers
