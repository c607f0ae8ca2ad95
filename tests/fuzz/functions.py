"""Helpers, closures, comprehensions and globals, which later expressions then use."""

from tests.fuzz.expressions import (
    combine,
    condition,
    expression,
    invariant,
    load,
    small_integer,
    target,
    term,
)
from tests.fuzz.idioms import flaw, some_extents, some_nest
from tests.fuzz.statements import loop, loops, store
from tests.fuzz.writer import FLOAT, INPUT, OUTPUT, Index


def _global_number(w, kind):
    values = ("0.5", "-1.25", "3", "np.float64(0.3)", "True") if kind == FLOAT else ("1", "3", "-2")
    return w.global_variable("K", values)


def helper(w):
    """A module's function, with a default, a global, early returns and perhaps a loop."""
    kind, name = w.kind(), w.name("helper")
    step, constant = combine(w, kind, "x", "y"), _global_number(w, kind)
    middle = w.pick(
        [f"if x > {constant}:", f"    return {combine(w, kind, 'y', 'scale')}"],
        ["for _ in range(3):", f"    x = {step}", "    if x < y:", "        break"],
        ["if depth > 0:", f"    x = {name}(y, x, depth=depth - 1)"],
        [f"x, y = y + {constant}, x"],
    )
    lines = [*middle, f"return {step} * scale"]
    w.function(f"def {name}(x, y, scale=2, *, depth=1):", lines)
    w.calls[kind] += [f"{name}({{}}, {{}})", f"{name}({{}}, y={{}}, scale=3)"]
    some_nest(w)


def rebound_helper(w):
    """A global name that stands for another function in some calls."""
    kind, names = w.kind(), [w.name("variant") for _ in range(2)]
    for name in names:
        w.function(f"def {name}(x, y):", [f"return {combine(w, kind, 'x', 'y')}"])
    w.calls[kind].append(w.global_variable("chosen", names) + "({}, {})")
    some_nest(w)


def row_helper(w):
    """A function that is given views, and writes to one."""
    kind, name, (rows, columns) = w.kind(), w.name("update"), some_extents(w, 2)
    value = combine(w, kind, "source[k]", w.pick("row[k - 1]", "row[k]", "weight"))
    lines = ["for k in range(len(row)):", f"    row[k] = {value}", "return row[::2], len(row)"]
    w.function(f"def {name}(row, source, weight):", lines)
    written, read = w.array((rows, columns), kind, OUTPUT), w.array((columns,), kind, INPUT)
    with loop(w, rows) as index:
        call = f"{name}({written.name}[{index.name}], {read.name}, {invariant(w, kind)})"
        w.write(*w.pick([call], [f"half, size = {call}", "half[: size // 4] = 1"]))
        flaw(w)


def global_table(w):
    kind, extent = w.kind(), w.pick(*w.extents)
    tables = [f"data(({w.pick(3, 5, 8)},), {w.dtype(kind)!r}, {seed})" for seed in range(2)]
    table = w.global_variable("TABLE", (*tables, "(1, 2, 5)", "[4, 1]"))
    with loop(w, extent) as index:
        entry = f"{table}[{index.name} % len({table})]"
        w.write(f"{target(w, kind)} = {combine(w, kind, load(w, kind), entry)}")


def closure(w):
    """A local function that sees a later assignment to what it captures, perhaps from a branch."""
    kind, name = w.kind(), w.name("local")
    captured = w.define(kind, invariant(w, kind)).name
    first, second = (combine(w, kind, f"(x - {captured})", "y") for _ in range(2))
    form = w.pick("lambda", "branch", "nonlocal")
    if form == "lambda":
        w.write(f"{name} = lambda x, y, start={captured}: {first} + start")
    elif form == "branch":
        for header, value in (("if factor > 1:", first), ("else:", second)):
            w.write(header, f"    def {name}(x, y):", f"        return {value}")
    else:
        w.write(f"def {name}(x, y):", f"    nonlocal {captured}")
        w.write(f"    {captured} = min(max(x, -9), 9)", f"    return {first}")
    w.write(f"{captured} = {captured} + 1")
    w.calls[kind].append(name + "({}, {})")
    some_nest(w)
    w.results.append(captured)


def comprehension(w, kind):
    """The inside of a generator expression, of one clause or two."""
    saved, clauses = w.indices[:], []
    for _ in range(w.pick(1, 1, 2)):
        index = Index(w.name("g"), w.pick(*w.extents))
        w.enter(index)
        clauses.append(f"for {index.name} in range({index.extent})")
        clauses += [f"if {condition(w)}"] * w.chance(35)
    text = f"{term(w, kind)} {' '.join(clauses)}"
    w.indices = saved
    return text


def generator_expression(w):
    kind = w.kind()
    with loops(w, some_extents(w, 0, 1)):
        forms = (
            *("sum({})", "sum(({}), 1)", "max(({}), default=0)", "min({})", "sum([{}][1:])"),
            *("any(x > 0.9 for x in ({}))", "all(x < 9 for x in [{}])"),
        )
        value = w.define(kind, w.pick(*forms).format(comprehension(w, kind)))
        w.write(f"{target(w, kind)} = {value.name} + {expression(w, kind, 1)}")


def printing(w):
    kind = w.kind()
    with loops(w, some_extents(w, 1, 1, 2)):
        if w.chance(60):
            store(w)
        shown = w.pick("'tick'", invariant(w, kind), load(w, kind), f"{w.indices[0].name}, 'of', 2")
        ending = w.pick("", "", ", end=''", ", sep='|'")
        with w.block(w.pick(f"if {condition(w)}:", "for _ in range(2):")):
            w.write(f"print({shown}{ending})")
        flaw(w)


def growing_list(w):
    kind, items = w.kind(), w.name("items")
    w.write(f"{items} = {w.pick('[]', '[0]', '[1] * 3', f'[{comprehension(w, kind)}]')}")
    with loops(w, some_extents(w, 1, 1, 2)):
        with w.block(f"if {condition(w)}:"):
            w.write(f"{items}.append({term(w, kind)})")
        with w.block(f"elif len({items}) > {w.pick(0, 1, 4)}:"):
            taken = w.pick("{0}.pop()", "{0}.pop(0)", "{0}[-1]", "{0}[len({0}) // 2]", "max({0})")
            w.scalars.append(w.define(kind, taken.format(items)))
            w.pick(store, lambda w: w.write(f"{items}[:1] = {items}[:2] + [1]"))(w)
    forms = ("{0}", "{0}[::-2]", "sorted({0})", "np.array({0})", "[[x, *{0}[:2]] for x in {0}]")
    w.results.append(w.pick(*forms).format(items))


def _key(w):
    number = small_integer(w)
    return w.pick(number, f"{w.indices[-1].name} % 5", f"({w.indices[0].name} // 2, {number} % 3)")


def dict_of_totals(w):
    kind, table = w.kind(), w.name("table")
    w.write(f"{table} = {w.pick('{}', '{1: 2}', 'collections.defaultdict(int)')}")
    with loops(w, some_extents(w, 1, 1, 2)):
        w.write(f"key = {_key(w)}", f"{table}[key] = {table}.get(key, 0) // 2 + {term(w, kind)}")
        with w.block(f"if {condition(w)}:"):
            taken = w.pick("{0}.pop(key)", "{0}.popitem()[1]", "{0}.setdefault(3, 1)", "{0}[1]")
            w.scalars.append(w.define(kind, taken.format(table)))
            store(w)
    w.results.append(w.pick("{0}", "list({0})", "[*{0}.items()][::-1]").format(table))


def set_of_keys(w):
    found = w.name("found")
    w.write(f"{found} = {w.pick('set()', '{16, 8}')}")
    with loops(w, some_extents(w, 1, 1, 2)):
        w.write(f"key = {_key(w)}")
        with w.block(f"if key not in {found}:"):
            w.write(f"{found}.add(key)")
            store(w)
        with w.block(f"elif {condition(w)}:"):
            w.write(w.pick(f"{found}.discard(key)", f"{found}.pop()"))
    w.results.append(found)


def draws(w):
    kind, rng = w.kind(), w.name("rng")
    maker, whole = w.pick(("default_rng", "integers"), ("RandomState", "randint"))
    w.write(f"{rng} = np.random.{maker}({w.pick(0, 7)})")
    reals = "random()", "normal(1, 2)", "gamma(0.7)", "beta(2, 3)", "dirichlet([1.0, 2.0])[0]"
    integers = f"{whole}(-3, 9)", "poisson(2)", "binomial(90, 0.4)", "choice(9, 3, False)[1]"
    forms = reals if kind == FLOAT else integers
    with loops(w, some_extents(w, 1, 1, 2)):
        drawn = w.define(kind, f"{rng}.{w.pick(*forms)}")
        w.write(f"{target(w, kind)} = {drawn.name} + {expression(w, kind, 1)}")
        flaw(w)
    w.results.append(f"{rng}.random()")


def named_tuple(w):
    kind, name, state = w.kind(), w.name("State"), w.name("state")
    w.prelude.append(f"{name} = collections.namedtuple({name!r}, 'total count', defaults=[0])")
    w.write(f"{state} = {name}(0)")
    with loops(w, some_extents(w, 1, 1, 2)):
        total = f"{state}[0] // 2 + {term(w, kind)}"
        made = w.pick(f"{name}({total}, {state}.count + 1)", f"{state}._replace(total={total})")
        w.write(f"{state} = {made}")
    w.results.append(state)


FUNCTIONS = {
    helper: 3,
    dict_of_totals: 1,
    set_of_keys: 1,
    draws: 1,
    rebound_helper: 1,
    row_helper: 2,
    global_table: 1,
    closure: 3,
    generator_expression: 3,
    printing: 2,
    growing_list: 3,
    named_tuple: 1,
}
