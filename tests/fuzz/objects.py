"""Text, classes, handlers, generators, records and times."""

from tests.fuzz.expressions import combine, condition, expression, load, small_integer, target, term
from tests.fuzz.idioms import flaw, some_extents
from tests.fuzz.statements import body, loop, loops, store
from tests.fuzz.writer import INPUT, OUTPUT


def _small(w, modulus):
    return f"{small_integer(w)} % {modulus}"


def text(w):
    line, words = w.name("line"), w.name("words")
    w.write(f"{line}, {words} = {w.pick('', 'ab c', 'é')!r}, {{}}")
    with loops(w, some_extents(w, 1, 1, 2)):
        number = w.define("i", _small(w, 7)).name
        pieces = (f"'ab cde '[{number}]", f"str({number})", f"f'{{{number}:2}} '", f"{line}[-2:]")
        w.write(f"{line} = {w.pick(line, f'{line}[-9:]')} + {w.pick(*pieces)}")
        tests = (f"{line}.endswith('a')", f"'c' in {line}[-3:]", f"{line}[-1:] < 'c'")
        with w.block(f"if {w.pick(*tests, condition(w))}:"):
            w.write(f"{words}[{line}[-2:]] = {words}.get({line}[-2:], 0) + {line}.count('a')")
            store(w)
    forms = ("{}.split()", "{}.upper()", "'-'.join(sorted({}))", "{}.strip().encode()", "{}[::-2]")
    w.results += [w.pick(*forms).format(line), words]


def instances(w):
    kind, name, items = w.kind(), w.name("Body"), w.name("bodies")
    head = w.pick(
        f"@dataclasses.dataclass\nclass {name}:\n    total: float\n    link: object = None",
        f"class {name}:\n    def __init__(self, total, link=None):\n"
        "        self.total, self.link = total, link",
    )
    step = combine(w, kind, "self.total // 2", "x")
    members = ["def add(self, x):", f"    self.total = {step}", "    return self.link or self"]
    members += ["@property", "def half(self):", "    return self.total // 2"]
    members += ["def __add__(self, x):", f"    return {name}(self.half + x, self.link)"]
    w.function(head, members)
    w.write(f"{items} = [{name}(0)]")
    with loops(w, some_extents(w, 1, 1, 2)):
        w.write(f"current = {items}[{w.indices[-1].name} % len({items})]")
        with w.block(f"if {condition(w)} and len({items}) < 30:"):
            made = w.pick(f"{name}({term(w, kind)}, current)", f"current + {term(w, kind)}")
            w.write(f"{items}.append({made})")
        w.scalars.append(w.define(kind, f"current.add({term(w, kind)}).half"))
        store(w)
    w.results.append(w.pick(items, f"[each.total for each in {items}]"))


def arrays_in_an_instance(w):
    kind, name, axes = w.kind(), w.name("Field"), some_extents(w, 1)
    w.function(
        f"class {name}:", ["def __init__(self, u, v):", "    self.u, self.v, self.n = u, v, 0"]
    )
    first, second = w.array(axes, kind, OUTPUT), w.array(axes, kind, w.pick(INPUT, OUTPUT))
    w.write(f"field = {w.pick('{}', '[{}][0]').format(f'{name}({first.name}, {second.name})')}")
    with w.block("for _ in range(2):"):
        with loop(w, axes[0]) as i:
            value = combine(w, kind, f"field.v[{i.name} - 1]", expression(w, kind, 1))
            w.write(f"field.u[{i.name}] = {value}", *["field.n += 1"] * w.chance(30))
            flaw(w)
        w.write(w.pick("field.n += 1", "field.v = field.u[::-1]", "field.u = field.u.copy()"))
    w.results.append("field.n")


def handler(w):
    """A `try` around whole loops or inside them, with an error that depends on the data."""
    kind, caught = w.kind(), w.name("caught")
    total = w.define(kind, "0")
    w.write(f"{caught} = 0")
    with loops(w, some_extents(w, 0, 1, 1)):
        with w.block("try:"), loops(w, some_extents(w, 1 - len(w.indices), 1)):
            w.write(f"{total.name} = {total.name} // 2 + {term(w, kind)}")
            store(w)
            risks = (
                "1 // ({})",
                "(1, 2)[{}]",
                "{{0: 1}}[{}]",
                "math.sqrt(1 - {})",
                "int('1x'[: {}])",
            )
            w.write(f"{caught} += {w.pick(*risks).format(_small(w, w.pick(3, 29)))} > 0")
            body(w, 0)
        kinds = w.pick("Exception", "(ArithmeticError, ValueError)", "LookupError")
        with w.block(f"except {kinds}:"):
            w.write(
                f"{caught} += 100", w.pick("pass", "pass", "continue" if w.indices else "raise")
            )
        for clause in [each for each in ("else:", "finally:") if w.chance(30)]:
            with w.block(clause):
                w.write(f"{caught} -= {total.name} > 0")
    w.results += [total.name, caught]


def generator(w):
    kind, name, extent = w.kind(), w.name("produce"), w.pick(*w.extents)
    step = combine(w, kind, "x", "last")
    inside = w.pick(
        [f"yield {step}"],
        ["if x > last:", "    yield x", "    continue", f"yield {step}"],
        ["for _ in range(2):", f"    yield {step}", "    if x < last:", "        break"],
        ["yield from (x, last)"],
    )
    lines = ["last = 1", "for x in values:", *(f"    {each}" for each in (*inside, "last = x"))]
    w.function(f"def {name}(values):", [*lines, w.pick("yield last", "return")])
    made = f"{name}({w.array((extent,), kind, w.pick(INPUT, INPUT, OUTPUT)).name})"
    forms = ("{}", "{}", "itertools.accumulate({}, max)", "filter(None, {})", "map(abs, {})")
    w.write(f"stream = {w.pick(*forms).format(made)}")
    with loop(w, extent):
        w.scalars.append(w.define(kind, "next(stream, 0)"))
        store(w)
    w.results.append(w.pick("list(stream)", "list(itertools.islice(stream, 1, 3))"))


def matching(w):
    kind = w.kind()
    with loops(w, some_extents(w, 1, 1, 2)), w.block(f"match {_small(w, 4)}, {load(w, kind)}:"):
        for pattern in w.shuffled(["0 | 2, x", "1, x if x > 0", "[_, x, *_] if x < 0"])[:2]:
            with w.block(f"case {pattern}:"):
                w.write(f"{target(w, kind)} = {combine(w, kind, 'x', expression(w, kind, 1))}")


def records(w):
    kind, table, extent = w.kind(), w.name("table"), w.pick(*w.extents)
    fields = [("flag", "u1"), ("value", w.dtype(kind)), ("at", f"M8[{w.pick('s', 'D')}]")]
    w.write(f"{table} = np.zeros({extent}, {w.shuffled(fields)})")
    with loop(w, extent) as i:
        place = w.pick(f"{table}[{i.name}]['{{}}']", f"{table}['{{}}'][{i.name}]")
        w.write(f"{place.format('value')} = {table}[{i.name} - 1]['value'] // 2 + {term(w, kind)}")
        w.write(f"{place.format('at')} += np.timedelta64({_small(w, 99)}, 'h')")
        with w.block(f"if {table}[{i.name}]['at'] - {table}[0]['at'] > np.timedelta64(1, 'D'):"):
            w.write(f"{place.format('flag')} = 1")
            store(w)
    w.results += [f"{table}['value']", f"{table}[{table}['flag'] > 0]['at'].astype(np.int64)"]


OBJECTS = {
    text: 2,
    instances: 2,
    arrays_in_an_instance: 2,
    handler: 3,
    generator: 2,
    matching: 1,
    records: 1,
}
