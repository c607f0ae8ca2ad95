"""Random array expressions and assignments to slices.

A region is a tuple of (extent, margin): along that axis it has `extent - margin` elements.
Everything here is exact in NumPy, but for the final reduction of `rounded_result`.
"""

from tests.fuzz.expressions import invariant, subscript
from tests.fuzz.writer import FLOAT, INPUT, INTEGER, OUTPUT

_OPERATIONS = {
    FLOAT: (
        *("({} + {})", "({} - {})", "({} * {})") * 4,
        *("({} / (1.5 + np.abs({})))", "({} ** 2 - {})", "(np.sqrt(np.abs({})) * {})"),
        # NumPy leaves open which of two zeros is the larger; adding 0.0 hides that.
        *("(np.maximum({}, {}) + 0.0)", "np.where({0} > 0.1, {0}, {1})", "(-{} + {})"),
    ),
    INTEGER: (
        *("({} + {})", "({} - {})", "({} * {})") * 2,
        *("({} ^ {})", "({} // 3 + {})", "np.minimum({}, {})", "np.where({0} > 1, {0}, {1})"),
    ),
}
_WINDOWS = {0: (":",) * 7 + ("::-1",), 1: ("1:", ":-1", ":0:-1"), 2: ("1:-1", ":-2", "2:")}


def some_region(w, rank):
    return tuple((w.pick(*w.extents), w.pick(0, 0, 0, 1, 2)) for _ in range(rank))


def view(w, region, kind, role):
    """A view with the shape of `region`. One that is only read may need broadcasting."""
    parts = [(w.pick(*_WINDOWS[margin]), extent) for extent, margin in region]
    suffix = ""
    if len(parts) == 2 and role == INPUT and w.chance(25):
        parts = w.pick(parts[1:], [parts[0], ("None", None)])
    elif len(parts) == 2 and w.chance(12):
        parts, suffix = parts[::-1], ".T" if role == INPUT else ".T[:]"
    elif len(parts) == 1 and w.indices and w.chance(75):
        parts.insert(w.pick(0, 1), subscript(w, w.pick(*w.indices)))
    array = w.array(tuple(extent for _, extent in parts if extent), kind, role)
    if role == INPUT and all(text == ":" for text, _ in parts):
        return array.name + suffix
    return f"{array.name}[{', '.join(text for text, _ in parts)}]{suffix}"


def array_expression(w, region, kind, depth=2, first=None):
    """An array expression. Its leftmost operand is `first`, if that is given."""
    if depth == 0 or (first is None and w.chance(20)):
        return first or view(w, region, kind, INPUT)
    left = array_expression(w, region, kind, depth - 1, first)
    if w.chance(25):
        right = invariant(w, kind)
    else:
        right = array_expression(w, region, kind, w.pick(0, depth - 1))
    return w.pick(*_OPERATIONS[kind]).format(left, right)


def slice_statement(w, first=None, region=None, kind=None):
    w.has_slices = True
    kind = kind or w.kind()
    region = region or some_region(w, 1 if w.indices else w.pick(1, 2, 2))
    place = view(w, region, kind, OUTPUT)
    value = array_expression(w, region, kind, w.pick(1, 2), first)
    # NumPy refuses `uint8 += int64`, by type alone.
    operators = ("=",) if kind == INTEGER and "uint8" in w.integers else ("=", "=", "+=", "*=")
    w.write(f"{place} {w.pick(*operators)} {value}")


def _whole(w, region, kind):
    """An expression that has the full shape of `region` without broadcasting."""
    array = w.array(tuple(extent for extent, _ in region), kind, INPUT)
    windows = ", ".join(w.pick(*_WINDOWS[margin]) for _, margin in region)
    return array_expression(w, region, kind, 1, f"{array.name}[{windows}]")


def chain(w):
    """Named array temporaries, each made from the last, with exact reductions among them."""
    kind, region = w.kind(), some_region(w, w.pick(1, 2, 2))
    value = _whole(w, region, kind)
    for _ in range(w.pick(1, 2, 3)):
        name = w.name("part")
        w.write(f"{name} = {value}")
        if len(region) == 2 and w.chance(30):
            reduction = w.pick("max", "min", *["sum"] * (kind == INTEGER))
            reduced = f"np.abs({name}).{reduction}(axis={w.pick(0, 1)}, keepdims=True)"
            name = f"({name} - {reduced})"
        value = array_expression(w, region, kind, 1, name)
    if w.indent == 1 and w.chance(40):
        w.results.append(w.name("result"))
        w.write(f"{w.results[-1]} = {value}")
    else:
        slice_statement(w, value, region, kind)


def rounded_result(w):
    """A result whose rounding NumPy leaves open. Its terms are positive, so none cancel."""
    region = some_region(w, 2)
    terms = f"np.abs({_whole(w, region, FLOAT)})"
    w.tolerance = 1e-5 if "float32" in w.floats else 1e-13
    axis = w.pick("", "axis=0", "axis=1")
    forms = (f"{terms}.sum({axis})", f"{terms}.mean({axis})", f"np.exp(-np.tanh({terms} * 1.0))")
    return w.pick(*forms[: 2 if w.integers else 3])
