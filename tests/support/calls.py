"""Turns a table of expressions into functions, and makes the arguments that their names stand for.

v, w    vectors of one length       s       a sorted vector         i       indices into `v`
A, B    matrices of one shape       Q       a square matrix         T       an array of three axes
x       an element                  k       an int, from -3 to 3    c       small counts
"""

import re
from dataclasses import dataclass
from types import ModuleType

import numpy as np

_NAMES = "vwsiABQTxkc"
_HEADER = """\
import cmath, math
import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view
"""


def imported(path):
    """The module in this file, as the file is now."""
    module = ModuleType(path.stem)
    # A real import would reuse the bytecode of a text of the same length from the same second.
    exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    return module


def function_of(text, folder):
    """`text` is an expression, after any statements that end in semicolons."""
    *statements, result = text.split("; ")
    body = "".join(f"    {line}\n" for line in (*statements, f"return {result}"))
    path = folder / "call.py"
    path.write_text(f"{_HEADER}def call({', '.join(parameters_of(text))}):\n{body}")
    return imported(path).call


def parameters_of(text):
    words = re.findall(r"(?<![\w.'])\w+(?![\w']|=[^=])", text)
    return [name for name in _NAMES if name in words]


@dataclass(frozen=True)
class Inputs:
    """`values` is `plain`, `ties` or `special`. `layout` is `dense`, `strided` or `fortran`."""

    dtype: str = "float64"
    layout: str = "dense"
    length: int = 9
    values: str = "plain"
    k: int = 1

    def arguments(self, text):
        rng, n = np.random.default_rng(self.length), self.length
        shapes = {"v": n, "w": n, "s": n + 2, "A": (n % 7, n), "B": (n % 7, n)}
        shapes |= {"Q": (n % 11, n % 11), "T": (2, n % 5, n), "x": 3}
        given = {name: self._numbers(rng, shape) for name, shape in shapes.items()}
        given |= {"s": np.sort(given["s"]), "x": given["x"][0], "k": self.k}
        given |= {"i": rng.integers(-n, max(n, 1), n), "c": rng.integers(0, 4, n)}
        return tuple(self._laid_out(given[name]) for name in parameters_of(text))

    def _numbers(self, rng, shape):
        dtype = np.dtype(self.dtype)
        numbers = rng.uniform(0 if dtype.kind == "u" else -40, 40, shape)
        numbers = np.round(numbers / 13) if self.values != "plain" else numbers
        if dtype.kind == "c":
            numbers = numbers + 1j * np.round(rng.uniform(-2, 2, shape))
        if self.values == "special" and dtype.kind in "fc":
            odd = rng.choice([np.nan, np.nan, np.nan, np.inf, -np.inf], shape)
            numbers = np.where(rng.random(shape) < 0.2, odd, numbers)
        # Adding zero leaves no negative zero, whose place in a sort is open.
        return numbers > 0 if dtype.kind == "b" else (numbers + 0.0).astype(dtype)

    def _laid_out(self, value):
        if not isinstance(value, np.ndarray) or self.layout == "dense":
            return value
        if self.layout == "fortran":
            return np.asfortranarray(value)
        return np.repeat(value[..., ::-1], 2, axis=-1)[..., ::-2]
