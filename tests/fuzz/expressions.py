"""Random scalar expressions, subscripts and conditions over the names in scope.

An INTEGER expression is never a float, so it may be stored into an integer array. Python ints stay
far below 64 bits here; `numbers` writes those that do not.
"""

from tests.fuzz.writer import FLOAT, INPUT, INTEGER, OUTPUT, WIDE, axes_of

_COMMON = {
    FLOAT: ("({} + {})", "({} - {})", "({} * {})", "({} * {})", "(0.5 * ({} + {}))"),
    INTEGER: ("({} + {})", "({} - {})", "({} * {})"),
}
_RARE = {
    FLOAT: (
        *("min({}, {})", "max({}, {})", "abs({} - {})", "({} / (1.5 + abs({})))", "(-{} + {})"),
        *("({} * math.sqrt(abs({})))", "(float({}) + {})", "({} + math.tanh({}))"),
    ),
    INTEGER: (
        *("min({}, {})", "max({}, {})", "abs({} - {})", "({} ^ {})", "({} & {})", "({} | {})"),
        *("({} // 3 + {})", "({} % 5 - {})", "(({} >> 1) + {})"),
    ),
}
#: These raise, or give a NaN or an infinity, for some operands.
_RISKY = {
    FLOAT: (
        *("({} / {})", "({} / float({}))", "({} + math.sqrt({} + 0.97))", "({} % {})"),
        *("({} * math.log({} + 0.97))", "({} // {})", "({} + math.exp({}))", "({} ** 2 - {})"),
    ),
    INTEGER: ("({} // {})", "({} % {})", "({} + 60 // int({}))"),
}
_LITERALS = {FLOAT: ("0.5", "0.25", "1.5", "0.1", "2", "-0.75"), INTEGER: ("1", "2", "3", "7")}
_PARAMETERS = {FLOAT: ("alpha", "beta"), INTEGER: ("factor",)}
_COMPARISONS = ("<", ">", "<=", ">=")


def shifted(name, offset):
    return f"{name} {'+' if offset > 0 else '-'} {abs(offset)}" if offset else name


def subscript(w, index):
    """A subscript made from `index`, and the extent of an axis that it fits."""
    i, n = index.name, index.extent
    if not w.chance(w.mischief):
        offset = w.random.randint(-index.below, index.above) if w.chance(70) else 0
        return shifted(i, offset), n
    other = w.pick(*w.indices)
    if w.chance(25):
        return f"{w.positions(n, other.extent).name}[{i}]", other.extent
    if w.chance(30):
        j = other.name
        return w.pick(f"{i} + {j}", f"2 * {i}", f"2 * {i} + 1", f"{i} - {j} + {other.extent}"), WIDE
    if w.chance(4):
        return f"{i} + {index.above + 1}", n
    return w.pick(
        *(f"{n} - 1 - {i}", f"{i} // 2", f"({i} + 1) % {n}", f"{i} - 1", f"-1 - {i}", "0", "-1"),
        *(f"min({i} + 1, {n} - 1)", f"max({i} - 1, 0)"),
    ), n


def some_indices(w, most=3):
    """Some of the indices in scope, usually the innermost among them and in nesting order."""
    size = min(w.pick(1, 2, 2, 2, most), len(w.indices))
    chosen = w.shuffled(w.indices)[:size]
    if w.indices[-1] not in chosen and w.chance(60):
        chosen[-1] = w.indices[-1]
    return sorted(chosen, key=w.indices.index) if w.chance(75) else chosen


def access(w, kind, role, indices=None):
    if not w.indices:
        return f"{w.array((w.pick(*w.extents),), kind, role).name}[0]"
    texts, axes = zip(*(subscript(w, index) for index in indices or some_indices(w)), strict=True)
    return f"{w.array(axes, kind, role).name}[{', '.join(texts)}]"


def load(w, kind, indices=None):
    if kind == FLOAT and w.integers and w.chance(15):
        kind = INTEGER
    return access(w, kind, INPUT, indices)


def target(w, kind):
    """An element to write: mostly a different one in each iteration of the loops around it."""
    distinct = w.indices[-3:] if w.chance(60) else None
    return access(w, kind, OUTPUT, distinct)


def output(w, kind, indices):
    return w.array(axes_of(indices), kind, OUTPUT)


def invariant(w, kind):
    return w.pick(*_LITERALS[kind], *_PARAMETERS[kind] * 3)


def leaf(w, kind):
    scalars = [s.name for s in w.scalars if kind in (FLOAT, s.kind)]
    if scalars and w.chance(40):
        return w.pick(*scalars[-3:])
    if w.indices and w.chance(6):
        return w.pick(*w.indices).name
    return invariant(w, kind) if w.chance(20) or not w.indices else load(w, kind)


def combine(w, kind, left, right):
    if w.calls[kind] and w.indent > 1 and w.chance(40):
        return w.pick(*w.calls[kind]).format(left, right)
    table = _RISKY if w.chance(w.mischief // 2) else _RARE if w.chance(15) else _COMMON
    return w.pick(*table[kind]).format(left, right)


def expression(w, kind, depth=2):
    if depth == 0 or w.chance(25):
        return leaf(w, kind)
    left, right = expression(w, kind, depth - 1), expression(w, kind, depth - 1)
    if w.indices and w.chance(5):
        return f"({left} if {condition(w)} else {right})"
    return combine(w, kind, left, right)


def term(w, kind, indices=None):
    """An expression that is a NumPy scalar, so that adding it up makes no large Python int."""
    return f"{load(w, kind, indices)} {w.pick('*', '*', '+', '-')} {expression(w, kind, 1)}"


def small_integer(w):
    """A Python int of under a thousand that depends on the data."""
    return f"int(min(max({term(w, w.kind())}, -99), 99) * 8)"


def affine_condition(w):
    index, other = w.pick(*w.indices), w.pick(*w.indices)
    i, j, n = index.name, other.name, index.extent
    versus = (f"{i} {w.pick(*_COMPARISONS, '==', '!=')} {j}",) * 4 if i != j else ()
    return w.pick(
        *(f"{i} > 0", f"{i} < {n} - 2", f"{i} == 1", f"{i} % 2 == 0", f"({i} + {j}) % 3 != 0"),
        *(f"{i} + {j} < {n}", f"2 <= {i} < 11", f"{i} >= factor", *versus),
    )


def data_condition(w):
    kind = w.kind()
    return f"{load(w, kind)} {w.pick(*_COMPARISONS)} {leaf(w, kind)}"


def condition(w):
    first, second = (w.pick(affine_condition, data_condition) for _ in range(2))
    if w.chance(15):
        return f"{first(w)} {w.pick('and', 'or', 'and not')} {second(w)}"
    return first(w)
