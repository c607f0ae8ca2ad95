"""Random loops and statements, nested with no plan."""

from contextlib import ExitStack, contextmanager

from tests.fuzz.expressions import (
    condition,
    data_condition,
    expression,
    invariant,
    leaf,
    load,
    shifted,
    target,
    term,
)
from tests.fuzz.slices import slice_statement
from tests.fuzz.writer import FLOAT, INTEGER, Index, Scalar

MAXIMUM_DEPTH = 4


def _length(w, extent):
    """The extent by its name, or read from an array that has it."""
    arrays = [a for a in w.parameters if extent in a.axes]
    if not arrays or w.chance(75):
        return extent
    array = w.pick(*arrays)
    axis = array.axes.index(extent)
    return f"{array.name}.shape[{axis}]" if axis else f"len({array.name})"


def _bounds(w, extent, margin):
    """The start and stop of a loop, and the room that they leave at each end of the extent."""
    start, stop, below, above = str(margin), shifted(_length(w, extent), -margin), margin, margin
    outer = [index for index in w.indices if index.extent == extent]
    if margin:
        return start, stop, below, above
    if outer and w.chance(25):
        i = w.pick(*outer).name
        return w.pick(
            *((start, i, 0, 1), (start, f"{i} + 1", 0, 0), (i, stop, 0, 0)),
            *((f"{i} + 1", stop, 1, 0), (f"max({i} - 2, 0)", f"min({i} + 3, {stop})", 0, 0)),
        )
    if w.indices and w.chance(w.mischief):
        index = w.indices[-1]
        ends = w.positions(index.extent, extent).name
        return w.pick("0", f"{ends}[{index.name} - 1]"), f"{ends}[{index.name}]", 0, 0
    below, above = w.weighted({(0, 0): 10, (1, 0): 2, (0, 1): 1, (1, 1): 2, (2, 1): 1})
    return str(below), shifted(stop, -above), below, above


def _range(w, start, stop):
    plain = f"range({stop})" if start == "0" else f"range({start}, {stop})"
    forms = {
        plain: 30,
        f"range({stop} - 1, {start} - 1, -1)": 4,
        f"reversed({plain})": 1,
        f"range({start}, {stop}, {w.pick(2, 3, 'factor')})": 2,
        f"range({stop} - 1, {start} - 1, -2)": 1,
    }
    return w.weighted(forms)


@contextmanager
def loop(w, extent=None, *, margin=0, whole=False):
    """A `for` loop inside an extent. A `whole` one visits all of it, in order."""
    extent = extent or w.pick(*w.extents)
    name = "ijkuvw"[len(w.indices)]
    start, stop, below, above = ("0", extent, 0, 0) if whole else _bounds(w, extent, margin)
    values = f"range({extent})" if whole else _range(w, start, stop)
    with w.block(f"for {name} in {values}:"):
        w.enter(Index(name, extent, below, above))
        yield w.indices[-1]


@contextmanager
def loops(w, extents, **options):
    with ExitStack() as stack:
        yield [stack.enter_context(loop(w, extent, **options)) for extent in extents]


def start_value(w, kind):
    if w.indices and w.chance(20):
        return load(w, kind)
    return w.pick("0.0", "0.0", "0.0", "1.0", "0") if kind == FLOAT else "0"


def accumulate(w, scalar, value):
    forms = {"{0} += {1}": 10, "{0} -= {1}": 1, "{0} = max({0}, {1})": 1, "{0} = min({0}, {1})": 1}
    decay = {"{0} = 0.5 * {0} + {1}": 2} if scalar.kind == FLOAT else {"{0} ^= {1}": 1}
    w.write(w.weighted(forms | decay).format(scalar.name, value))


def store(w):
    kind = w.kind()
    place = target(w, kind)
    if kind == INTEGER and w.floats and "uint8" not in w.integers and w.chance(w.mischief):
        # A float is truncated, and a NaN or too large a one raises.
        w.write(f"{place} = {expression(w, FLOAT)}")
    else:
        w.write(f"{place} {w.pick('=', '=', '+=', '+=', '-=', '*=')} {expression(w, kind)}")


def temporary(w):
    kind = w.kind()
    w.scalars.append(w.define(kind, expression(w, kind)))


def update(w):
    """Change a scalar that may have been defined several loops further out."""
    scalars = [scalar for scalar in w.scalars if scalar.kind == FLOAT or w.integers]
    if not scalars:
        return store(w)
    scalar = w.pick(*scalars)
    return accumulate(w, scalar, term(w, scalar.kind))


def branch(w):
    with w.block(f"if {condition(w)}:"):
        body(w, w.pick(0, 0, 0, 1))
    if w.chance(35):
        with w.block(w.pick("else:", f"elif {condition(w)}:")):
            body(w, 0)


def inner_while(w):
    kind, steps = w.kind(), w.name("steps")
    value = w.define(kind, term(w, kind))
    w.write(f"{steps} = 0")
    with w.block(f"while {steps} < 6 and abs({value.name}) > {invariant(w, kind)}:"):
        shrunk = f"{value.name} * 0.5" if kind == FLOAT else f"{value.name} // 2"
        w.write(f"{value.name} = {shrunk} - {load(w, kind)}", f"{steps} += 1")
    w.scalars += [Scalar(steps, INTEGER), value]
    store(w)


def jump(w):
    with w.block(f"if {condition(w)}:"):
        w.write(w.pick("break", "continue"))


def failure(w):
    kind = w.kind()
    unlikely = f"abs({load(w, kind)}) > {'0.995' if kind == FLOAT else '9'}"
    if w.chance(50):
        w.write(f"assert not ({unlikely} and {data_condition(w)})")
    else:
        with w.block(f"if {unlikely} and {condition(w)}:"):
            w.write("raise ValueError('out of range')")


def statement(w):
    weights = {store: 30, temporary: 10, update: 12, slice_statement: 2}
    if w.indent < 7:
        weights |= {branch: 7, inner_while: 2, jump: 2, failure: w.mischief // 10}
    w.weighted(weights)(w)


def body(w, depth):
    """Statements around `depth` more levels of loops."""
    if depth == 0 or len(w.indices) == MAXIMUM_DEPTH:
        for _ in range(w.pick(0, 0, 1, 1, 2)):
            statement(w)
        w.pick(store, store, update)(w)
        return
    if w.indices and w.chance(25):
        statement(w)
    carried = w.chance(35)
    if carried:
        kind = w.kind()
        w.scalars.append(w.define(kind, start_value(w, kind)))
    for _ in range(w.pick(1, 1, 1, 1, 2)):
        with loop(w):
            body(w, depth - 1)
    if carried and w.indices:
        kind = w.scalars[-1].kind
        if kind == FLOAT or w.integers:
            w.write(f"{target(w, kind)} = {w.scalars[-1].name} + {leaf(w, kind)}")
