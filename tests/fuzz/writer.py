"""The state of a program that is being written: its lines, and the names in scope.

Every axis of every array has a symbolic extent (`n`, `m`, `p`), and every loop index knows the
extent that it stays inside. That is how most subscripts are kept in bounds.
"""

from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

#: The extent of an axis with room for `i + j` and `2 * i + 1`.
WIDE = "wide"
#: The extent of an axis that always has three elements.
SPACE = "space"
FLOAT, INTEGER = "f", "i"
INPUT, OUTPUT, LOCAL, POSITIONS = "input", "output", "local", "positions"

#: The dtypes of a program's float arrays and of its integer arrays, by weight.
_PALETTES = {
    (("float64",), ()): 10,
    (("float32",), ()): 3,
    ((), ("int64",)): 1,
    ((), ("int32",)): 1,
    (("float64",), ("int64",)): 2,
    (("float64", "float32"), ()): 2,
    (("float64", "float32"), ("int64", "int32", "int16", "uint8")): 2,
}


@dataclass(frozen=True)
class Array:
    """An array in scope. A POSITIONS array holds valid subscripts for the extent `points_into`."""

    name: str
    axes: tuple[str, ...]
    dtype: str
    role: str
    points_into: str | None = None

    @property
    def kind(self):
        return FLOAT if self.dtype.startswith("float") else INTEGER


@dataclass(frozen=True)
class Index:
    """A loop index with `below <= index < extent - above`."""

    name: str
    extent: str
    below: int = 0
    above: int = 0


@dataclass(frozen=True)
class Scalar:
    name: str
    kind: str


class Writer:
    def __init__(self, random):
        self.random = random
        self.floats, self.integers = self.weighted(_PALETTES)
        self.extents = self.pick(("n",), ("n",), ("n", "m"), ("n", "m", "p"))
        #: How often, in percent, a load reads an array that the program also writes.
        self.tangle = self.pick(0, 0, 10, 25, 50)
        #: How often, in percent, a subscript or an operation is of an awkward kind.
        self.mischief = self.pick(0, 0, 5, 10, 25)
        self.lines = []
        #: What the module defines before the program, and the values that each global may have.
        self.prelude = []
        self.globals = {}
        #: For each kind, calls of the functions written so far, with room for two operands.
        self.calls = {FLOAT: [], INTEGER: []}
        self.parameters = []
        self.locals = []
        self.indices = []
        self.scalars = []
        self.results = []
        self.indent = 1
        self.deepest = 0
        self.has_slices = False
        self.tolerance = 0.0
        self._numbers = count()

    def pick(self, *choices):
        return choices[self.random.randrange(len(choices))]

    def chance(self, percent):
        return self.random.randrange(100) >= 100 - percent

    def weighted(self, weights):
        return self.pick(*(choice for choice, weight in weights.items() for _ in range(weight)))

    def shuffled(self, items):
        rest = list(items)
        return [rest.pop(self.random.randrange(len(rest))) for _ in range(len(rest))]

    def name(self, stem):
        return f"{stem}{next(self._numbers)}"

    def kind(self):
        return self.pick(*[FLOAT] * 3 * bool(self.floats), *[INTEGER] * bool(self.integers))

    def dtype(self, kind):
        return self.pick(*(self.floats if kind == FLOAT else self.integers))

    def write(self, *lines):
        self.lines += ["    " * self.indent + line for line in lines]

    @contextmanager
    def block(self, header):
        """Write an indented block. The names that it defines go out of scope after it."""
        self.write(header)
        saved = self.locals[:], self.indices[:], self.scalars[:]
        self.indent += 1
        yield
        self.indent -= 1
        self.locals, self.indices, self.scalars = saved

    def function(self, header, lines):
        self.prelude.append("\n    ".join([header, *lines]))

    def global_variable(self, stem, values):
        """A new global, which each call of the program binds anew to one of two of the `values`."""
        self.globals[name := self.name(stem)] = self.shuffled(values)[:2]
        return name

    def enter(self, index):
        self.indices.append(index)
        self.deepest = max(self.deepest, len(self.indices))

    def array(self, axes, kind, role):
        """An array of this shape to read (INPUT) or to write (OUTPUT): an old one or a new one."""
        fitting = [a for a in self.parameters + self.locals if (a.axes, a.kind) == (axes, kind)]
        local = [a for a in fitting if a.role == LOCAL]
        if local and self.chance(50 if role == INPUT else self.tangle):
            return self.pick(*local)
        if role == INPUT and self.chance(self.tangle):
            role = OUTPUT
        known = [a for a in fitting if a.role == role]
        if known and (len(known) > 1 or self.chance(65)):
            return self.pick(*known)
        return self.parameter(axes, kind, role)

    def parameter(self, axes, kind, role):
        stem = "a" if role == INPUT else "out"
        self.parameters.append(Array(self.name(stem), axes, self.dtype(kind), role))
        return self.parameters[-1]

    def positions(self, extent, points_into):
        dtype = self.pick("int64", "int32")
        self.parameters.append(Array(self.name("at"), (extent,), dtype, POSITIONS, points_into))
        return self.parameters[-1]

    def allocate(self, axes, kind, constructor="zeros"):
        """A new local array. The caller adds it to `locals` once it is safe to read."""
        array = Array(self.name("tmp"), axes, self.dtype(kind), LOCAL)
        shape = axes[0] if len(axes) == 1 else f"({', '.join(axes)})"
        dtype = "" if array.dtype == "float64" else f", dtype=np.{array.dtype}"
        self.write(f"{array.name} = np.{constructor}({shape}{dtype})")
        return array

    def define(self, kind, value):
        scalar = Scalar(self.name("s"), kind)
        self.write(f"{scalar.name} = {value}")
        return scalar


def axes_of(indices):
    return tuple(index.extent for index in indices)


def element(array, indices):
    return f"{array.name}[{', '.join(index.name for index in indices)}]"
