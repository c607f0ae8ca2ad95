"""Masks, and calls of NumPy's functions on whole arrays and on the rows of one."""

from tests.fuzz.expressions import invariant
from tests.fuzz.idioms import flaw, some_extents
from tests.fuzz.slices import array_expression, view
from tests.fuzz.statements import loop
from tests.fuzz.writer import INPUT, OUTPUT

#: From two vectors of one length to a third.
_VECTORS = (
    *("np.sort({0})", "np.cumsum({0} - {1})", "{1}[np.argsort({0})]", "np.roll({0}, factor) + {1}"),
    *("np.flip({0})", "np.clip({0}, -1, 1) * {1}", "np.concatenate(({0}[1:], {1}[:1]))"),
    *("np.searchsorted(np.sort({0}), {1})", "np.partition({0}, 0)", "np.repeat({0}, 2)[1::2]"),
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


NUMPY_CALLS = {masked: 4, row_calls: 4, array_result: 4}
