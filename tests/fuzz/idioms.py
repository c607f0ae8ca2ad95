"""The shapes of code that the optimizer looks for, with random parts and random flaws.

Unplanned nests seldom let a transformation apply. These mostly do, and the writer's `tangle` and
`mischief` turn some of them into near misses, where it must not.
"""

from contextlib import nullcontext

from tests.fuzz.expressions import (
    combine,
    condition,
    data_condition,
    expression,
    invariant,
    load,
    output,
    shifted,
    target,
    term,
)
from tests.fuzz.slices import chain, slice_statement
from tests.fuzz.statements import accumulate, body, loop, loops, start_value, statement, store
from tests.fuzz.writer import FLOAT, INPUT, INTEGER, OUTPUT, Index, Scalar, element


def some_extents(w, *counts):
    return tuple(w.pick(*w.extents) for _ in range(w.pick(*counts)))


def some_nest(w):
    """A shallow nest, whose expressions may call the functions that were written before it."""
    with loops(w, some_extents(w, 1, 1, 2)):
        body(w, 0)


def flaw(w):
    if w.chance(w.mischief):
        statement(w)


def sometimes(w, percent=10):
    return w.block(f"if {condition(w)}:") if w.chance(percent) else nullcontext()


def _decayed(w, kind, value):
    return f"{w.pick('0.5', '0.9', 'beta')} * {value}" if kind == FLOAT else f"{value} // 2"


def unplanned(w):
    body(w, w.pick(1, 2, 2, 2, 3, 3, 4))


def contraction(w):
    """An accumulator that inner loops fill and that ends in an element."""
    kind = w.kind()
    with loops(w, some_extents(w, 1, 2, 2)) as outer:
        place = element(output(w, kind, outer), outer)
        total = w.define(kind, place if w.chance(15) else start_value(w, kind))
        with loops(w, some_extents(w, 1, 1, 1, 2)) as inner:
            left = load(w, kind, w.shuffled([outer[0], inner[0]]))
            right = load(w, kind, w.shuffled([inner[-1], *outer[1:]]))
            with sometimes(w):
                accumulate(w, total, f"{left} * {right}" if w.chance(75) else term(w, kind))
            flaw(w)
        scaled = f"{invariant(w, kind)} * {total.name}"
        with sometimes(w):
            w.write(f"{place} = {w.pick(*[total.name] * 3, scaled, f'{scaled} + {place}')}")
        flaw(w)


def hoisted_operand(w):
    """An update in place, in any loop order, with a factor computed above the innermost loop."""
    kind = w.kind()
    with loops(w, some_extents(w, 1, 2, 2)) as outer:
        factor = load(w, kind, w.shuffled(outer))
        if w.chance(75):
            factor = w.define(kind, w.pick(factor, f"{invariant(w, kind)} * {factor}")).name
        flaw(w)
        with loop(w) as inner:
            kept, summed = w.shuffled(outer) if len(outer) == 2 else outer * 2
            written = w.shuffled([kept, inner]) if len(outer) == 2 or w.chance(50) else [inner]
            place = element(output(w, kind, written), written)
            value = f"{factor} * {load(w, kind, w.shuffled([summed, inner]))}"
            w.write(w.pick(*[f"{place} += {value}"] * 3, f"{place} = min({place}, {value})"))
            flaw(w)


def _sweep(w, source, destination):
    with loops(w, source.axes, margin=w.pick(1, 1, 2)) as indices:
        neighbours = [
            ", ".join(shifted(i.name, w.random.randint(-i.below, i.above)) for i in indices)
            for _ in range(w.pick(2, 3, 5))
        ]
        total = " + ".join(f"{source.name}[{neighbour}]" for neighbour in neighbours)
        value = f"0.25 * ({total})" if source.kind == FLOAT else f"({total}) // 3"
        if w.chance(30):
            value = combine(w, source.kind, f"({value})", expression(w, source.kind, 1))
        w.write(f"{element(destination, indices)} = {value}")
        flaw(w)


def stencil(w):
    """Time steps over one grid in place, or over two that take turns or are swapped."""
    kind, axes = w.kind(), some_extents(w, 1, 2, 2, 3)
    first = w.array(axes, kind, OUTPUT)
    second = first if w.chance(35) else w.parameter(axes, kind, OUTPUT)
    with w.block(f"for _ in range({w.pick('steps', 'steps', 3)}):"):
        _sweep(w, first, second)
        if first != second and first.dtype == second.dtype and w.chance(35):
            w.write(f"{first.name}, {second.name} = {second.name}, {first.name}")
        elif first != second:
            _sweep(w, second, first)


def recurrence(w):
    """A filter along each row or column, whose state is in scalars."""
    kind = w.kind()
    with loop(w) as i:
        last, before = w.name("s"), w.name("s")
        w.write(f"{last} = {before} = {start_value(w, kind)}")
        with loop(w) as j:
            indices = w.shuffled([i, j])
            place = element(output(w, kind, indices), indices)
            history = f"{_decayed(w, kind, last)} - {_decayed(w, kind, before)}"
            w.write(f"{place} = {term(w, kind, indices)} + {history}")
            w.write(f"{before}, {last} = {last}, {place}")
            flaw(w)


def scratch(w):
    """A row that each iteration fills and then uses, allocated above the nest or inside it."""
    kind, extent = w.kind(), w.pick(*w.extents)
    # A row that is not filled completely keeps values from earlier iterations.
    whole = not w.chance(w.mischief)
    constructor = "empty" if whole else "zeros"
    row = w.allocate((extent,), kind, constructor) if w.chance(60) else None
    with loops(w, some_extents(w, 1, 1, 2)) as outer:
        row = row or w.allocate((extent,), kind, constructor)
        with loop(w, extent, whole=whole) as j:
            w.write(f"{element(row, [j])} = {expression(w, kind)}")
            if w.chance(40):
                with loop(w):
                    w.write(f"{element(row, [j])} += {term(w, kind)}")
        w.locals.append(row)
        with loop(w, extent) as j:
            place = element(output(w, kind, [*outer, j]), [*outer, j])
            w.write(f"{place} = {combine(w, kind, element(row, [j]), expression(w, kind, 1))}")
            flaw(w)


def _produce(w, kind, axes):
    whole = not w.chance(w.mischief)
    made = w.allocate(axes, kind, w.pick("empty", "zeros") if whole else "zeros")
    with loops(w, axes, whole=whole) as indices:
        w.write(f"{element(made, indices)} = {term(w, kind, indices)}")
    return made


def pipeline(w):
    """Consecutive nests, each of which reads the temporary that the last one filled."""
    kind, axes = w.kind(), some_extents(w, 1, 2, 2)
    made = _produce(w, kind, axes)
    for last in w.pick([True], [True], [False, True]):
        following = w.array(axes, kind, OUTPUT) if last else w.allocate(axes, kind)
        with loops(w, axes, whole=w.chance(60)) as indices:
            reach = [w.random.randint(-i.below, i.above) for i in indices]
            where = ", ".join(map(shifted, (i.name for i in indices), reach))
            value = combine(w, kind, f"{made.name}[{where}]", expression(w, kind, 1))
            w.write(f"{element(following, indices)} {w.pick('=', '+=')} {value}")
            flaw(w)
        made, used = following, made
    if w.chance(20):
        w.locals.append(used)


def two_sweeps(w):
    """A temporary that a forward and a backward recurrence both read."""
    kind, axes = w.kind(), some_extents(w, 1, 2)
    drive, n = _produce(w, kind, axes), axes[-1]
    for values, step in w.shuffled([(f"range(1, {n})", -1), (f"range({n} - 2, -1, -1)", 1)]):
        state = w.parameter(axes, kind, OUTPUT)
        with loops(w, axes[:-1], whole=True) as outer, w.block(f"for at in {values}:"):
            w.enter(Index("at", n))
            previous = Index(shifted("at", step), n)
            here = [*outer, w.indices[-1]]
            history = _decayed(w, kind, element(state, [*outer, previous]))
            w.write(f"{element(state, here)} = {history} + {element(drive, here)}")
            flaw(w)


def search(w):
    """For each outer iteration, the best of an inner loop or its first match."""
    kind, where = w.kind(), w.name("where")
    with loops(w, some_extents(w, 1, 1, 2)) as outer:
        best = w.define(kind, w.pick("np.inf", "0.5") if kind == FLOAT else "5")
        w.write(f"{where} = 0")
        stops = w.chance(50)
        with loop(w) as j:
            value = w.define(kind, term(w, kind, [outer[-1], j]))
            with w.block(f"if {value.name} < {best.name}:"):
                w.write(f"{best.name} = {value.name}", f"{where} = {j.name}", *["break"] * stops)
        if stops and w.chance(30):
            with w.block("else:"):
                store(w)
        w.scalars += [Scalar(where, INTEGER), best]
        w.write(f"{element(output(w, kind, outer), outer)} = {best.name} + {where}")
        flaw(w)


def scatter(w):
    """A histogram: additions at indirect positions, which may collide."""
    kind, bins = w.kind(), w.pick(*w.extents)
    with loops(w, some_extents(w, 1, 2)) as (i, *rest):
        position = Index(element(w.positions(i.extent, bins), [i]), bins)
        place = element(output(w, kind, [position, *rest]), [position, *rest])
        w.write(f"{place} += {expression(w, kind, 1)}")


def counting(w):
    """Python ints that a nest carries: a count and a hash."""
    count, digest = w.name("count"), w.name("digest")
    w.write(f"{count} = {digest} = 0")
    with loops(w, some_extents(w, 1, 2)) as indices, w.block(f"if {data_condition(w)}:"):
        w.write(f"{count} += 1")
        if w.chance(50):
            w.write(f"{digest} = ({digest} * 1000003 + {indices[-1].name}) & 0xFFFFFFFF")
    w.results += [count, digest]


def iteration(w):
    """`for` over an array's elements."""
    kind, extent = w.kind(), w.pick(*w.extents)
    first, second = (w.array((extent,), kind, INPUT) for _ in range(2))
    with w.block(f"for i, (left, right) in enumerate(zip({first.name}, {second.name})):"):
        w.enter(Index("i", extent))
        w.write(f"{target(w, kind)} = {combine(w, kind, 'left', 'right')}")
        body(w, w.pick(0, 1))


def slices_in_loops(w):
    with loops(w, some_extents(w, 1, 1, 2)):
        w.pick(slice_statement, slice_statement, chain)(w)


IDIOMS = {
    unplanned: 12,
    contraction: 5,
    hoisted_operand: 4,
    stencil: 3,
    recurrence: 2,
    scratch: 2,
    pipeline: 3,
    two_sweeps: 3,
    search: 2,
    scatter: 1,
    counting: 1,
    iteration: 1,
    slices_in_loops: 2,
    slice_statement: 2,
    chain: 3,
}
