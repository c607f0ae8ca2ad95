"""Shapes from image processing, statistics and dynamic programming, with random parts and flaws."""

from tests.fuzz.expressions import (
    affine_condition,
    combine,
    condition,
    data_condition,
    expression,
    load,
    output,
    term,
)
from tests.fuzz.idioms import flaw, some_extents, sometimes
from tests.fuzz.statements import accumulate, loop, loops, start_value, store
from tests.fuzz.writer import FLOAT, INPUT, INTEGER, OUTPUT, Index, element

_FUNCTIONS = (
    *("math.exp(-abs({}))", "math.log(1.5 + abs({}))", "math.sin(3 * {})", "math.cos({})"),
    *("({}) ** 2", "({}) ** 2", "({}) ** 3", "(1 + abs({})) ** -1.5", "abs({}) ** 0.5"),
    *("({}) % 0.3", "math.floor(5 * min(abs({}), 9)) * 0.5", "math.sqrt(abs({}))"),
)


def _costly(w, kind):
    value = combine(w, kind, f"({term(w, kind, w.indices[-1:])})", expression(w, kind))
    return w.pick(*_FUNCTIONS).format(value) if kind == FLOAT and w.chance(70) else value


def costly_sum(w):
    """Much independent work, and a little that must stay in order."""
    kind = w.kind()
    total = w.define(kind, start_value(w, kind))
    with loops(w, some_extents(w, 1, 1, 2)), sometimes(w, 35):
        value = w.define(kind, _costly(w, kind))
        w.scalars.append(value)
        if w.chance(30):
            store(w)
        with sometimes(w, 25):
            accumulate(w, total, w.pick(value.name, f"{value.name} * {_costly(w, kind)}"))
        if w.chance(30):
            w.scalars.append(total)
            store(w)
        flaw(w)
    w.results.append(total.name)


def window(w):
    """A sum over neighbours, whose window is cut off, tested or short enough to be unrolled."""
    kind, axes = w.kind(), some_extents(w, 1, 1, 2)
    source, form = w.array(axes, kind, INPUT), w.pick("cut", "tested", "short")
    with loops(w, axes, margin=int(form == "short")) as indices:
        *rows, (i, n) = ((index.name, index.extent) for index in indices)
        total, reach = w.define(kind, start_value(w, kind)), w.pick(1, 2, 7, "factor")
        header, at = {
            "cut": (f"range(max(0, {i} - {reach}), min({n}, {i} + {reach} + 1))", "d"),
            "tested": (f"range(-{reach}, {reach} + 1)", f"{i} + d"),
            "short": ("range(-1, 2)", f"{i} + d"),
        }[form]
        with w.block(f"for d in {header}:"):
            if form == "tested":
                with w.block(f"if {at} < 0 or {at} >= {n}:"):
                    w.write("continue")
            neighbour = f"{source.name}[{', '.join([*(name for name, _ in rows), at])}]"
            accumulate(w, total, combine(w, kind, neighbour, w.pick("d", expression(w, kind, 1))))
            flaw(w)
        w.write(f"{element(output(w, kind, indices), indices)} = {total.name}")


def borders(w):
    """An update that treats the edges apart, or reads a neighbour only where there is one."""
    kind, axes = w.kind(), some_extents(w, 1, 2)
    source = w.array(axes, kind, INPUT)
    with loops(w, axes, whole=True) as indices:
        *rows, last = indices
        place = element(output(w, kind, indices), indices)
        left = element(source, [*rows, Index(f"{last.name} - 1", last.extent)])
        inner = w.pick(f"{last.name} > 0", f"0 < {last.name} < {last.extent} - 1")
        tests = (inner, f"{inner} and {left} > 0", f"{inner} and {affine_condition(w)}")
        with w.block(f"if {w.pick(*tests)}:"):
            w.write(f"{place} = {combine(w, kind, left, expression(w, kind))}")
        with w.block(w.pick("else:", f"elif {condition(w)}:")):
            w.write(f"{place} = {expression(w, kind, 1)}")


def table(w):
    """Each cell needs its neighbours above and to the left; a scalar may follow the changes."""
    kind, axes = w.kind(), some_extents(w, 2)
    cells, seen = w.array(axes, kind, OUTPUT).name, w.define(kind, start_value(w, kind))
    with loops(w, axes, margin=1) as indices:
        i, j = (index.name for index in indices)
        near = [f"{cells}[{i} - 1, {j}]", f"{cells}[{i}, {j} - 1]", f"{cells}[{i} - 1, {j} - 1]"]
        near += w.pick([], [], [f"{cells}[{i} - 1, {j} + 1]"], [f"{cells}[{i} + 1, {j}]"])
        terms = w.shuffled([w.pick(each, f"{each} + {expression(w, kind, 1)}") for each in near])
        forms = [f"{name}({', '.join(terms)})" for name in ("min", "max")]
        forms += [f"0.2 * ({' + '.join(terms)})"] * 2 * (kind == FLOAT)
        new = w.define(kind, w.pick(*forms))
        if w.chance(60):
            change = f"{new.name} - {cells}[{i}, {j}]"
            accumulate(w, seen, w.pick(f"abs({change})", f"({change}) * {new.name}", new.name))
        w.write(f"{cells}[{i}, {j}] = {new.name}")
        flaw(w)
    w.results.append(seen.name)


def histogram(w):
    """Counts at places that the data choose, in an argument or in an array of the function's."""
    bins, is_local = w.pick(*w.extents), w.chance(50)
    counts = w.name("counts")
    if is_local or not w.integers:
        w.write(f"{counts} = np.zeros({bins}, dtype=np.{w.pick('int64', 'int32', 'uint8')})")
    else:
        counts = w.array((bins,), INTEGER, OUTPUT).name
    with loops(w, some_extents(w, 1, 2)) as (i, *_), sometimes(w, 30):
        chosen = element(w.positions(i.extent, bins), [i])
        place = w.pick(chosen, f"{chosen} - 1", f"int(7 * abs({load(w, w.kind())})) % {bins}")
        w.write(f"{counts}[{place}] {w.pick('+=', '+=', '-=')} {w.pick(1, 1, 3)}")
        flaw(w)
    if w.chance(50):
        with loop(w, bins) as j:
            w.write(f"{element(output(w, w.kind(), [j]), [j])} = {counts}[{j.name}] % 5")
    else:
        w.results.append(counts)


def lookup(w):
    """Updates an argument from the places that the data choose in a row or a table."""
    kind, axes, size = w.kind(), some_extents(w, 1, 2), w.pick(*w.extents)
    source = w.array((size,), kind, w.pick(INPUT, INPUT, OUTPUT)).name
    with loops(w, axes) as indices, sometimes(w, 40):
        i = w.pick(*indices)
        chosen = element(w.positions(i.extent, size), [i])
        place = w.pick(chosen, chosen, f"{chosen} - 1", f"int({chosen}) + 1")
        target = element(output(w, kind, indices), indices)
        w.write(f"{target} {w.pick('=', '+=', '-=')} {source}[{place}]")
        flaw(w)


def stack(w):
    """A scratch array that each iteration fills as far as its data say, sorted or not."""
    kind, extent = w.kind(), w.pick(*w.extents)
    kept = w.allocate((extent,), kind, "zeros").name

    def push(expression):
        value = w.define(kind, expression).name
        w.write("at = top")
        if w.chance(60):
            with w.block(f"while at > 0 and {kept}[at - 1] > {value}:"):
                w.write(f"{kept}[at] = {kept}[at - 1]", "at -= 1")
        w.write(f"{kept}[at] = {value}", "top += 1")

    with loops(w, some_extents(w, 1, 1, 2)) as outer:
        w.write("top = 0")
        if w.chance(30):
            with w.block("for few in range(3):"):
                push(f"({term(w, kind, outer)}) * (1 + few % 2)")
        else:
            with loop(w, extent) as j, w.block(f"if {data_condition(w)}:"):
                push(term(w, kind, [outer[-1], j]))
        # Without the test, an iteration may read what an earlier one left.
        with w.block(f"if top > {w.pick(0, 0, 0, -1)}:"):
            w.write(f"{element(output(w, kind, outer), outer)} = {kept}[top // 2]")


def offsets(w):
    """An inner loop that is shifted by an amount which it reads from an array."""
    kind, extent = w.kind(), w.pick(*w.extents)
    best = w.array((extent,), kind, OUTPUT).name
    with loop(w) as i:
        shift = element(w.positions(i.extent, extent), [i])
        values = w.pick(f"range({extent} - 1, {shift} - 1, -1)", f"range({shift}, {extent})")
        with w.block(f"for c in {values}:"):
            w.write(f"{best}[c] = max({best}[c], {best}[c - {shift}] + {load(w, kind, [i])})")


APPLICATIONS = {
    costly_sum: 5,
    window: 3,
    borders: 2,
    table: 3,
    lookup: 3,
    histogram: 2,
    stack: 2,
    offsets: 1,
}
