"""Masks, and calls of NumPy's functions on whole arrays and on the rows of one."""

from tests.fuzz.expressions import condition, invariant, load
from tests.fuzz.idioms import flaw, some_extents
from tests.fuzz.slices import array_expression, view
from tests.fuzz.statements import loop
from tests.fuzz.writer import INPUT, OUTPUT, SPACE

#: From two vectors of one length to a third.
_VECTORS = (
    *("np.sort({0})", "np.cumsum({0} - {1})", "{1}[np.argsort({0})]", "np.roll({0}, factor) + {1}"),
    *("np.flip({0})", "np.clip({0}, -1, 1) * {1}", "np.concatenate(({0}[1:], {1}[:1]))"),
    *("np.searchsorted(np.sort({0}), {1})", "np.partition({0}, 0)", "np.repeat({0}, 2)[1::2]"),
    *("np.append({0}[1:], {1}[:1])", "np.unique({0}).size + {1}", "np.isin({0}, {1}) * {0}"),
    *("np.tile({0}, 2)[1::2]", "np.pad({0}, 1)[2:]", "np.where({0} > np.median({1}), {0}, {1})"),
    *("np.argmax({0}) + {1}", "np.delete(np.insert({0}, 0, 1), -1)", "np.vstack(({0}, {1}))[1]"),
    *("np.nancumsum({0})", "{0} + np.flatnonzero({1} > 0).sum()", "np.polyval({1}[:2], {0} > 0)"),
    *("np.maximum.accumulate(np.abs({0}))", "np.take({0}, np.argsort({1}))"),
)
#: From two matrices of one shape to any array. What counts most is its layout, and what it shares.
_MATRICES = (
    *(
        "{0} + {1}",
        "{0}.T * 2",
        "({0}.T - {1}.T).T",
        "{0}.T.ravel()",
        "{0}.reshape(-1)",
        "{0}.copy()",
    ),
    *("np.copy({0}.T)", "np.asarray({0})", "np.ascontiguousarray({0})", "np.zeros_like({0}.T)"),
    *("{0}.T.astype(np.float64)", "{0}.astype(np.float64, copy=False)", "np.sort({0}, axis=0)"),
    *("np.where({0}.T > 0, {1}.T, 0)", "np.vstack(({0}, {1}))", "np.triu({0})", "{0}[::-1, 1:]"),
    *("({0} * 1).T.flatten()", "np.cumsum({0}, axis=1)", "np.nonzero({0} > {1})[1]"),
)
_SMALL_STEPS = (
    *("{0} = {0} + {1}", "{0} = np.cross({0}, {1})", "{0} = {0}[::-1] - {1}", "{0}[1] = {1}[2]"),
    *("{0} = np.array([{0}[1], {1}[0], {0}[2]])", "{0} = np.where({1} > 0, {0}, {1})", "{0} += 1"),
    *("other = {0}; {0} = {0} * {1}; other[0] = 2", "{0} = {1} * {0}[np.argmin({1})]"),
    *("{0} = np.roll({0}, 1)", "{0} = np.outer({0}, {1})[factor % 3] - {0}"),
)


def masked(w):
    w.has_slices = True
    kind, axes = w.kind(), some_extents(w, 1, 1, 2)
    out, source = w.array(axes, kind, OUTPUT).name, w.array(axes, kind, INPUT).name
    region = tuple((extent, 0) for extent in axes)
    tested = array_expression(w, region, kind, 1, w.pick(out, source))
    mask = f"({tested} {w.pick('>', '<=', '!=')} {invariant(w, kind)})"
    if w.chance(30):
        mask = w.pick(f"~{mask}", f"({mask} & ({source} < 0.5))")
    if w.chance(50):
        w.write(f"mask = {mask}")
        mask = "mask"
    statement = w.pick(
        *("{0}[{2}] = 1", "{0}[{2}] *= 2", "{0}[{2}] = {1}[{2}]", "{0}[{2}] = {0}[{2}][::-1]"),
        *("{0}[{2}] = {1}[{2}] + {0}[{2}]", "{0}[{2}] = {2}.sum()", "{0}[{2}] = {1}[~{2}]"),
    )
    w.write(statement.format(out, source, mask))
    if w.chance(40):
        w.results.append(w.name("chosen"))
        w.write(f"{w.results[-1]} = {source}[{mask}]")


def row_calls(w):
    w.has_slices = True
    kind, region = w.kind(), ((w.pick(*w.extents), 0),)
    with loop(w):
        operands = (view(w, region, kind, INPUT) for _ in range(2))
        w.write(f"{view(w, region, kind, OUTPUT)} = {w.pick(*_VECTORS).format(*operands)}")
        flaw(w)


def array_result(w):
    kind, axes = w.kind(), some_extents(w, 2)
    first, second = (w.array(axes, kind, INPUT).name for _ in range(2))
    w.results.append(w.name("made"))
    w.write(f"{w.results[-1]} = {w.pick(*_MATRICES).format(first, second)}")
    if w.chance(40):
        w.has_slices = True
        w.write(f"{w.results[-1]}.ravel()[:1] = 3")


def small_vectors(w):
    """Rows of three, and temporaries that a loop or a branch hands on."""
    w.has_slices = True
    kind, extent, state = w.kind(), w.pick(*w.extents), w.name("state")
    source, out = (w.array((extent, SPACE), kind, role).name for role in (INPUT, OUTPUT))
    dtype = f"({source}[:0] + 1).dtype"
    start = w.pick(f"np.ones(3, {dtype})", f"{source}[0] + 1", f"{source}[0]", f"{out}[-1]")
    is_carried = w.chance(50)
    w.write(*[f"{state} = {start}"] * is_carried)
    with loop(w, extent) as index:
        w.write(*[f"{state} = {start}"] * (not is_carried))
        for _ in range(w.pick(1, 2, 3)):
            step = w.pick(*_SMALL_STEPS).format(state, f"{source}[{index.name}]")
            with w.block(w.pick("if True:", f"if {condition(w)}:", "for _ in range(steps):")):
                w.write(*step.split("; "))
        w.write(f"{out}[{index.name}] = {state}")
        flaw(w)
    w.results += [state] * is_carried


def growing_array(w):
    kind, found, earlier = w.kind(), w.name("found"), w.name("earlier")
    w.write(f"{found} = {earlier} = np.zeros({w.pick(0, 1, 7)})")
    with loop(w):
        with w.block(f"if {condition(w)}:"):
            w.write(f"{earlier} = {w.pick(found, f'{found}[1:]', f'{found}.copy()')}")
        added = load(w, kind)
        forms = ("np.append({0}, {1})", "np.concatenate(({0}, {0}[:1], [{1}]))")
        w.write(f"{found} = {w.pick(*forms).format(found, added)}", f"{found}[0] += 1")
    w.results += [found, earlier]


NUMPY_CALLS = {small_vectors: 5, growing_array: 1, masked: 4, row_calls: 4, array_result: 4}
