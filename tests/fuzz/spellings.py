"""Loops as C and Fortran programmers spell them, and loops in which little happens."""

from tests.fuzz.expressions import data_condition, expression, load, output
from tests.fuzz.idioms import flaw, some_extents, sometimes
from tests.fuzz.statements import loop, loops, start_value, store
from tests.fuzz.writer import FLOAT, INPUT, element


def flat(w):
    """Indices that are worked out by hand, now and then wrongly."""
    kind, axes = w.kind(), some_extents(w, 1, 2, 2, 3)
    source = w.array(axes, kind, INPUT).name
    given, made, count = (w.define(kind, "0").name for _ in range(3))
    w.write(f"{given} = {source}.copy().reshape(-1)", f"{made} = {given}.copy()", f"{count} = 0")
    with loops(w, axes, margin=w.pick(0, 0, 1)) as indices:
        at = indices[0].name if indices[1:] else f"{indices[0].name} // 2 * factor"
        for index in indices[1:]:
            at = f"({at}) * {index.extent} + {index.name}"
        at = w.pick(at, at, at, count)
        shift = w.pick("", "", "", " + 1", " - 1", f" - {axes[-1]}", f" + {axes[-1]}")
        with sometimes(w, 20):
            value = f"{w.pick(given, given, made)}[{at}{shift}]"
            w.write(f"{made}[{at}] {w.pick('=', '+=')} {value} + {load(w, kind, indices)}")
        w.write(f"{count} += {w.pick(1, 1, 1, 2)}")
        flaw(w)
    w.results += [made, count]


def counted_while(w):
    kind, extent = w.kind(), w.pick(*w.extents)
    source, at = w.array((extent,), kind, INPUT).name, w.define(kind, "0").name
    made = w.define(kind, f"{source}.copy()").name
    start, test, step = w.pick(
        ("0", f"{at} < {extent}", "+= 1"),
        ("1", f"{extent} > {at}", "+= 3"),
        ("0", f"{at} <= {extent} - {w.pick(1, 1, 0)}", "+= 2"),
        (f"{extent} - 1", f"{at} >= 0", "-= 1"),
        (f"{extent} - 1", f"{at} > 0", "-= 2"),
    )
    w.write(f"{at} = {start}")
    with w.block(f"while {test}:"):
        w.write(f"{made}[{at}] = {w.pick(source, made)}[{at}{w.pick('', ' - 1')}] + {at} % 3")
        w.write(f"{at} {step}")
    w.results += [made, at]


def rare_event(w):
    """A search, a running extreme, or a branch that is seldom taken."""
    kind = w.kind()
    best, place = w.define(kind, start_value(w, kind)).name, w.define(kind, "-1").name
    with loop(w) as i:
        value = load(w, kind, [i])
        tests = f"{value} < {best}", f"{value} >= {best}", f"abs(complex({value}, 0.5)) > 2"
        with w.block(f"if {w.pick(*tests, data_condition(w))}:"):
            w.write(f"{best} = {value}", f"{place} = {i.name}")
            if w.chance(30):
                store(w)
            if w.chance(30):
                w.write("break")
        if w.chance(20):
            flaw(w)
    w.results += [best, place]


def feeding_recurrence(w):
    """A cheap recurrence, and a costly function of it."""
    kind = w.kind()
    state, total = w.define(FLOAT, "0.25").name, w.define(FLOAT, "0.0").name
    with loop(w) as i:
        back = w.pick("", "", f" + 1e-3 * math.cos({total})")
        w.write(f"{state} = 0.5 * {state} + {expression(w, kind, 1)}{back}")
        with sometimes(w, 20):
            w.write(f"{total} += math.log(1.5 + abs({state})) * math.sin({state} % 7)")
        if kind == FLOAT and w.chance(40):
            w.write(f"{element(output(w, kind, [i]), [i])} = {w.pick(state, total)}")
        flaw(w)
    w.results += [state, total]


#: Those of `math`, since NumPy's own may round differently.
_COSTLY = (
    *("math.sin({})", "math.cos({})", "math.exp(-abs({}))", "math.log(1.5 + abs({}))"),
    *("1 / (1.5 + abs({}))", "math.sin({0}) / (2 + abs({0}))"),
)


def recurrence_with_uses(w):
    """Cheap recurrences, with plain and costly uses of their states before and after the update."""
    extent = w.pick(*w.extents)
    start = w.pick("0.25", "np.float64(0.25)", "np.float64(beta)")
    states = [w.define(FLOAT, start).name for _ in range(w.pick(1, 1, 2))]
    total, uses = w.define(FLOAT, start).name, w.pick(2, 3, 4)
    table = w.name("table")
    w.write(f"{table} = np.zeros(({extent}, {uses}))")
    with loop(w, extent) as i:

        def given():
            return load(w, w.kind(), [i])

        def use(column):
            value = w.pick(*states)
            if column == 0 or w.chance(30):
                value = w.pick(*_COSTLY).format(value)
            value = w.pick(value, f"{value} * {given()}", f"{value} - {w.pick(*states)}")
            if w.floats and w.chance(30):
                return f"{element(output(w, FLOAT, [i]), [i])} = {value}"
            return (
                f"{total} += {value}" if w.chance(20) else f"{table}[{i.name}, {column}] = {value}"
            )

        steps = [f"{w.pick(0.9, 'beta')} * {w.pick(s, s, *states)} + {given()}" for s in states]
        updates = [f"{state} = {step}" for state, step in zip(states, steps, strict=True)]
        if w.chance(30):
            updates = [f"{', '.join(states)} = {', '.join(steps)}"]
        w.write(*w.shuffled([*updates, *map(use, range(uses))]))
        flaw(w)
    w.results += [table, total, *states[: w.pick(0, 2)]]


SPELLINGS = {
    flat: 4,
    counted_while: 2,
    rare_event: 4,
    feeding_recurrence: 2,
    recurrence_with_uses: 4,
}
