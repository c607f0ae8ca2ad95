"""Complex numbers, and Python ints beyond 64 bits."""

from tests.fuzz.expressions import condition, load, target
from tests.fuzz.idioms import flaw, some_extents
from tests.fuzz.statements import loops

_COMPLEX = (
    *(
        "{0} * {1} * 0.5 + 0.1",
        "({0} + {1}) / 2",
        "{0} / ({1} + 3j)",
        "{0}.conjugate() * 0.5 - {1}",
    ),
    *("cmath.sqrt(1 - {0} * {1})", "cmath.exp(-abs({0})) * {1}", "{1} ** 2 - 0.25 * {0}"),
    *("{1} * {0}.imag", "1.5 / (2 + abs({0}) + {1})", "-{0} if {1} == {0} else {1}"),
)
_ALL = "(2**64 - 1)"
#: Each takes a value of 64 unsigned bits, and a small integer, to another such value.
_MIXERS = (
    "({0} * 6364136223846793005 + 1442695040888963407) & " + _ALL,
    "(({0} ^ ({1} & 255)) * 0x100000001B3) % 2**64",
    "{0} ^ (({0} << 13) & 0xFFFFFFFFFFFFFFFF)",
    "({0} + 0x9E3779B97F4A7C15 + {1}) % (1 << 64)",
    "(({0} << 23) | ({0} >> 41)) & " + _ALL,
    "({0} * 0xD1342543DE82EF95) >> 64",
    "({0} * {0} + {1}) % 0xFFFFFFFFFFFFFFC5",
    *("{0} ^ ({0} >> 7)", "~{0} & " + _ALL, "({1} - {0}) & " + _ALL, "{0} * 48271 % 2147483647"),
)


def complex_recurrence(w):
    z = w.name("z")
    w.write(f"{z} = {w.pick('0', '0j', '0.5 - 1j', 'complex(beta, 1)', 'np.complex128(0.25j)')}")
    with loops(w, some_extents(w, 1, 1, 2)):
        x, y = load(w, w.kind()), load(w, w.kind())
        w.write(f"c = {w.pick(f'complex({x}, {y})', f'{x} + 1j * {y}', f'complex({x})')}")
        for _ in range(w.pick(1, 2)):
            w.write(f"{z} = {w.pick(*_COMPLEX).format(z, 'c')}")
        if w.floats:
            w.write(f"{target(w, 'f')} = {w.pick('{}.real', '{}.imag', 'abs({})').format(z)}")
        flaw(w)
    w.results.append(z)


def hashing(w):
    state = w.name("state")
    w.write(f"{state} = {w.pick('factor', '0xCBF29CE484222325', '2**63', '88172645463325252')}")
    with loops(w, some_extents(w, 1, 1, 2)) as indices:
        small = f"int({load(w, 'i')})" if w.integers else indices[-1].name
        for _ in range(w.pick(1, 2, 3)):
            with w.block(f"if {condition(w) if w.chance(20) else 'True'}:"):
                w.write(f"{state} = {w.pick(*_MIXERS).format(state, small)}")
        kind = w.kind()
        forms = ("({} >> 11) / 2**53", "{} / 2**64", "float({})") * (kind == "f")
        drawn = w.pick(*forms, "{} % 100", "{} >> 58", "{} > 2**63").format(state)
        w.write(f"{target(w, kind)} = {drawn}")
    w.results.append(state)


NUMBERS = {complex_recurrence: 3, hashing: 3}
