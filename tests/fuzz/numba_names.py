"""Numba's names: converting signatures, `locals=`, casts, `vectorize` and `pndindex`.

Integer arguments and results are declared narrow, so that Python ints stay within 64 bits.
"""

from tests.fuzz.expressions import combine, invariant
from tests.fuzz.idioms import some_extents, some_nest
from tests.fuzz.slices import some_region, view
from tests.fuzz.statements import body
from tests.fuzz.writer import FLOAT, INPUT, INTEGER, OUTPUT, Index

_PARAMETERS = {FLOAT: ("f8", "f8", "f4", "i4"), INTEGER: ("i4", "i2", "u1", "u2")}
_RESULTS = {FLOAT: ("f8", "f4", "i2"), INTEGER: ("i2", "i1", "u1")}
_VARIABLES = {FLOAT: ("float64", "float32", "int32"), INTEGER: ("int32", "uint32", "uint8")}
_CASTS = {
    FLOAT: ("(float32({}) * {})", "float64({} - {})", "(int32(9 * {}) + {})"),
    INTEGER: ("int32({} * {})", "(int16({}) - {})", "uint8({} - {})", "(int64({}) ^ {})"),
}


def declared_helper(w):
    """A function with one signature or two, and perhaps a declared variable."""
    kind, name = w.kind(), w.name("declared")
    signatures = [
        f"{w.pick(*_RESULTS[kind])}({w.pick(*_PARAMETERS[kind])}, {w.pick(*_PARAMETERS[kind])})"
        for _ in range(w.pick(1, 1, 2))
    ]
    variables = f"locals={{'t': {w.pick(*_VARIABLES[kind])}}}"
    options = w.pick(f"{signatures}", f"{signatures}, {variables}", variables)
    lines = [f"t = {combine(w, kind, 'x', 'y')}"]
    lines += w.pick([], ["for _ in range(2):", "    t += x"], ["if t > y:", "    t = y - 100"])
    w.function(f"@njit({options})\ndef {name}(x, y):", [*lines, "return t * 3 + x"])
    w.calls[kind].append(name + "({}, {})")
    some_nest(w)


def casts(w):
    kind = w.kind()
    w.calls[kind] += w.shuffled(_CASTS[kind])[:2]
    some_nest(w)


def vectorized_helper(w):
    """A ufunc of 64-bit numbers, called on numbers or on views."""
    kind, name = w.kind(), w.name("ufunc")
    lines = w.pick([], ["if x > y:", f"    return {combine(w, kind, 'y', 'x')}"])
    header = f"@vectorize(['{kind}8({kind}8, {kind}8)'])\ndef {name}(x, y):"
    w.function(header, [*lines, f"return {combine(w, kind, 'x', 'y')}"])
    if w.chance(50):
        w.calls[kind].append(name + "({}, {})")
        some_nest(w)
        return
    w.has_slices, region = True, some_region(w, w.pick(1, 2))
    operands = [
        view(w, region, kind, INPUT),
        w.pick(view(w, region, kind, INPUT), invariant(w, kind)),
    ]
    w.write(f"{view(w, region, kind, OUTPUT)} = {name}({', '.join(w.shuffled(operands))})")


def index_grid(w):
    axes = some_extents(w, 1, 2, 2, 3)
    names, sizes = "ijk"[: len(axes)], ", ".join(axes)
    shape = w.pick(sizes, f"({sizes},)", f"{w.array(axes, w.kind(), OUTPUT).name}.shape")
    with w.block(f"for {', '.join(names)}, in pndindex({shape}):"):
        for name, extent in zip(names, axes, strict=True):
            w.enter(Index(name, extent))
        body(w, 0)


NUMBA_NAMES = {declared_helper: 3, casts: 2, vectorized_helper: 2, index_grid: 1}
