"""Seeded random loop nests in MLIR's affine and scf dialects, which can be run."""

import itertools
import random

import numpy as np

_MATRIX, _VECTOR = "memref<?x?xf64>", "memref<?xf64>"
_ROW = "memref<?xf64, strided<[?], offset: ?>>"
#: Counters stay between 1 and n - 2, so that all of these are in bounds.
_INDICES = (
    *["d0"] * 8,
    *("d0 + 1", "d0 - 1", "s0 - 1 - d0", "d0 floordiv 2", "d0 ceildiv 3", "(d0 - 5) mod 3", "0"),
)
_SETS = ("d0 - d1 >= 0", "d0 - d1 == 0", "s0 - 1 - d0 - d1 >= 0, d0 - 2 >= 0", "d0 mod 2 == 0")
_HELPER = """
func.func private @helper(%x: f64, %y: f64, %unused: f64) -> f64 {
  %product = arith.mulf %x, %y : f64
  %result = arith.subf %x, %product : f64
  return %result : f64
}"""


class _Writer:
    """`counters` maps each to whether the affine dialect may use it."""

    def __init__(self, seed):
        self.random, self.numbers, self.lines = random.Random(seed), itertools.count(), []
        self.arrays = {"%A": _MATRIX, "%B": _MATRIX, "%C": _MATRIX, "%v": _VECTOR, "%t": _VECTOR}
        self.arrays |= {"%row": _ROW} if seed % 4 == 0 else {}

    def name(self):
        return f"%{next(self.numbers)}"

    def let(self, text):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def element(self, counters):
        """Its dialect, and what follows the operation's name and value."""
        array, type_ = self.random.choice(list(self.arrays.items()))
        rank = 2 if type_ == _MATRIX else 1
        used = self.random.sample(list(counters) * (1 + (len(counters) < rank)), rank)
        pairs = [(counter, self.random.choice(_INDICES)) for counter in used]
        if all(counters[each] for each in used) and self.random.random() < 0.7:
            indices = (form.replace("d0", at).replace("s0", "symbol(%n)") for at, form in pairs)
            return "affine", f"{array}[{', '.join(indices)}] : {type_}"
        indices = [
            self.let(f"affine.apply affine_map<(d0)[s0] -> ({form})>({at})[%n]")
            if counters[at]
            else self.let(f"arith.subi {at}, %c{self.random.randint(0, 1)} : index")
            for at, form in pairs
        ]
        return "memref", f"{array}[{', '.join(indices)}] : {type_}"

    def load(self, counters):
        return self.let("{}.load {}".format(*self.element(counters)))

    def value(self, counters, values):
        left = self.load(counters)
        right = self.random.choice(values) if self.random.random() < 0.5 else self.load(counters)
        kind = self.random.choice(["addf", "subf", "mulf", "mulf", "maximumf", "call"])
        if kind == "call":
            return self.let(f"func.call @helper({left}, {right}, %x) : (f64, f64, f64) -> f64")
        return self.let(f"arith.{kind} {left}, {right} : f64")

    def block(self, counters, values):
        """Returns the last value that it has."""
        values = list(values)
        for _ in range(self.random.randint(1, 2)):
            kinds = [self.store] * len(counters) + [self.branch] * (len(counters) > 1)
            kinds += [self.loop, self.loop, self.total, self.parallel] * (len(counters) < 3)
            values += self.random.choice(kinds)(counters, values) or []
        return values[-1]

    def store(self, counters, values):
        value, (dialect, element) = self.value(counters, values[-2:]), self.element(counters)
        if self.random.random() < 0.5:
            value = self.let(f"arith.addf {self.let(f'{dialect}.load {element}')}, {value} : f64")
        self.lines.append(f"{dialect}.store {value}, {element}")

    def branch(self, counters, values):
        first, second = self.random.sample(list(counters), 2)
        if counters[first] and counters[second] and self.random.random() < 0.7:
            test = f"affine_set<(d0, d1)[s0] : ({self.random.choice(_SETS)})>({first}, {second})"
            self.lines.append(f"affine.if {test}[%n] {{")
        else:
            test = self.let(f"arith.cmpf ogt, {self.load(counters)}, %x : f64")
            self.lines.append(f"scf.if {test} {{")
        for closing in self.random.choice([["}"], ["} else {", "}"]]):
            self.store(counters, values)
            self.lines.append(closing)

    def head(self, counters):
        """The dialect, the loop's first words, and the counters inside it."""
        index, step = self.name(), self.random.choice([1, 1, 1, 1, 2])
        outer = self.random.choice(list(counters)) if counters else None
        shape = self.random.choice(["whole", "whole", "below", "band"]) if outer else "whole"
        if self.random.random() < 0.3 or not all(counters.values()):
            upper = outer if shape == "below" else "%last"
            words = f"scf.for {index} = %c1 to {upper} step %c{step}"
            return "scf", words, counters | {index: False}
        bounds = {
            "whole": "1 to %last",
            "below": f"1 to affine_map<(d0) -> (d0)>({outer})",
            "band": f"max affine_map<(d0) -> (d0 - 9, 1)>({outer})"
            f" to min affine_map<(d0)[s0] -> (d0 + 3, s0)>({outer})[%last]",
        }
        return "affine", f"affine.for {index} = {bounds[shape]} step {step}", counters | {index: 1}

    def loop(self, counters, values):
        _, words, inner = self.head(counters)
        self.lines.append(words + " {")
        self.block(inner, values)
        self.lines.append("}")

    def total(self, counters, values):
        (dialect, words, inner), carried = self.head(counters), self.name()
        result = self.let(f"{words} iter_args({carried} = {values[-1]}) -> f64 {{")
        if self.random.random() < 0.3:
            self.block(inner, [*values, carried])
        total = self.let(f"arith.addf {carried}, {self.value(inner, values)} : f64")
        self.lines.append(f"{dialect}.yield {total} : f64\n}}")
        return self.stored(counters, result)

    def stored(self, counters, result):
        dialect, element = self.element(counters) if counters else ("affine", f"%v[0] : {_VECTOR}")
        self.lines.append(f"{dialect}.store {result}, {element}")
        return [result]

    def parallel(self, counters, values):
        """Both sides run these in order, so their iterations need not be independent."""
        index, kind = self.name(), self.random.choice(["affine", "affine", "scf", "forall"])
        if kind == "affine" and all(counters.values()):
            how = self.random.choice(["addf", "maximumf"])
            bounds = "(1) to (min(symbol(%last), 30))"
            result = self.let(f'affine.parallel ({index}) = {bounds} reduce ("{how}") -> f64 {{')
            self.lines.append(f"affine.yield {self.value(counters | {index: 1}, values)} : f64\n}}")
            return self.stored(counters, result)
        name = "scf.forall" if kind == "forall" else "scf.parallel"
        self.lines.append(f"{name} ({index}) = (%c1) to (%last) step (%c1) {{")
        self.block(counters | {index: False}, values)
        self.lines.append("}")
        return None


def random_nests(seed):
    """A module with a `@kernel`, and lists of arguments for it. In the last, two arrays are one."""
    writer = _Writer(seed)
    writer.lines = [
        _HELPER,
        f"func.func @kernel(%A: {_MATRIX}, %B: {_MATRIX}, %C: {_MATRIX}, %v: {_VECTOR},",
        "%n: index, %x: f64) {",
        *(f"%c{number} = arith.constant {number} : index" for number in range(3)),
        "%last = affine.apply affine_map<()[s0] -> (s0 - 1)>()[%n]",
        f"%t = memref.alloc(%n) : {_VECTOR}\nmemref.copy %v, %t : {_VECTOR} to {_VECTOR}",
        f"%row = memref.subview %A[%c0, %c2] [%n, 1] [1, 1] : {_MATRIX} to {_ROW}",
    ]
    for _ in range(writer.random.randint(1, 2)):
        writer.loop({}, ["%x"])
    writer.lines.append(f"memref.dealloc %t : {_VECTOR}\nreturn\n}}")
    n, data = writer.random.choice([3, 21, 46, 70]), np.random.default_rng(seed)
    (a, b, c), v = data.random((3, n, n)) - 0.5, data.random(n) - 0.5
    return "\n".join(writer.lines), [(a, b, c, v, n, 0.25), (a, b, a, v, n, 0.25)]
