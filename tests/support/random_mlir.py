"""Seeded random MLIR: nested for, if and while, branches and calls, all with tags."""

import itertools
import random


class _Writer:
    def __init__(self, seed):
        self.random, self.numbers, self.lines = random.Random(seed), itertools.count(), []

    def name(self):
        return f"%v{next(self.numbers)}"

    def tag(self):
        return f'{{tag = "t{next(self.numbers)}"}}'

    def pick(self, values, count):
        return [self.random.choice(values) for _ in range(count)]

    def test(self, values):
        self.lines.append(f"{(name := self.name())} = arith.cmpi slt, {self.two(values)} : index")
        return name

    def two(self, values):
        """Different ones, since MLIR would fold `x < x`."""
        return ", ".join(self.random.sample(values, 2))

    def block(self, values, depth, callees):
        values = list(values)
        for _ in range(self.random.randint(1, 4)):
            kinds = [
                "add",
                "add",
                "store",
                *["call"] * bool(callees),
                *["for_", "if_", "while_"] * bool(depth),
            ]
            values += getattr(self, self.random.choice(kinds))(values, depth - 1, callees)
        return values

    def add(self, values, depth, callees):
        self.lines.append(
            f"{(name := self.name())} = arith.muli {self.two(values)} {self.tag()} : index"
        )
        return [name]

    def store(self, values, depth, callees):
        label = f'{{tag_name = "s{next(self.numbers)}"}}'
        self.lines.append(
            f"memref.store {self.random.choice(values)}, %m[] {label} : memref<index>"
        )
        return []

    def call(self, values, depth, callees):
        results, callee = [self.name(), self.name()], self.random.choice(callees)
        operands = ", ".join(self.pick(values, 3))
        self.lines.append(
            f"{', '.join(results)} = func.call @{callee}({operands}, %m) {self.tag()} : {_TYPE}"
        )
        return results

    def end(self, word, values, count):
        self.lines.append(f"{word} {', '.join(self.pick(values, count))} : {_indices(count)}")

    def bound(self, values, count):
        names = [self.name() for _ in range(count)]
        return names, ", ".join(map(" = ".join, zip(names, self.pick(values, count), strict=True)))

    def for_(self, values, depth, callees):
        count, index = self.random.randint(1, 3), self.name()
        results, (carried, inits) = [self.name() for _ in range(count)], self.bound(values, count)
        lower, upper, step = self.random.sample(values, 3)
        head = f"scf.for {index} = {lower} to {upper} step {step} iter_args({inits})"
        self.lines.append(f"{', '.join(results)} = {head} -> ({_indices(count)}) {{")
        self.end("scf.yield", self.block([*values, index, *carried], depth, callees), count)
        self.lines.append(f"}} {self.tag()}")
        return results

    def if_(self, values, depth, callees):
        results, test = [self.name(), self.name()], self.test(values)
        self.lines.append(f"{', '.join(results)} = scf.if {test} -> (index, index) {{")
        for closing in ("} else {", f"}} {self.tag()}"):
            self.end("scf.yield", self.block(values, depth, callees), 2)
            self.lines.append(closing)
        return results

    def while_(self, values, depth, callees):
        count, passed = self.random.randint(1, 3), self.random.randint(1, 3)
        results, (carried, inits) = [self.name() for _ in range(passed)], self.bound(values, count)
        types = f"({_indices(count)}) -> ({_indices(passed)})"
        self.lines.append(f"{', '.join(results)} = scf.while ({inits}) : {types} {{")
        inner = self.block([*values, *carried], depth, callees)
        self.end(f"scf.condition({self.test(inner)})", inner, passed)
        arguments = [self.name() for _ in range(passed)]
        self.lines.append(f"}} do {{\n^bb0({', '.join(f'{each}: index' for each in arguments)}):")
        self.end("scf.yield", self.block([*values, *arguments], depth, callees), count)
        self.lines.append(f"}} attributes {self.tag()}")
        return results

    def function(self, header, callees):
        self.lines.append(
            f"func.func {header}(%a: index, %b: index, %c: index, %m: memref<index>)"
            " -> (index, index) {"
        )
        values = self.block(["%a", "%b", "%c"], 2, callees)
        test, (left, right) = self.test(values), self.pick(values, 2)
        self.lines += [
            f"cf.cond_br {test}, ^side({left} : index), ^join({right} : index) {self.tag()}",
            "^side(%x: index):",
        ]
        side = self.block([*values, "%x"], 1, callees)
        self.lines += [f"cf.br ^join({self.random.choice(side)} : index)", "^join(%y: index):"]
        # MLIR's own analysis crashes on a private function that nothing calls.
        last = self.call([*values, "%y"], 0, callees[:1])
        last = self.block([*values, "%y", *last], 1, callees)
        # It also wipes the labels of whatever a public function returns, whichever use gave them.
        self.lines += [
            f"%r{at} = arith.addi {', '.join(self.pick(last, 2))} : index" for at in (0, 1)
        ]
        self.lines.append("func.return %r0, %r1 : index, index")
        self.lines.append("}")


_TYPE = "(index, index, index, memref<index>) -> (index, index)"


def _indices(count):
    return ", ".join(["index"] * count)


def random_module(seed):
    writer = _Writer(seed)
    writer.lines.append(f"func.func private @outside{_TYPE}")
    writer.function("private @helper", ["outside"])
    writer.function("@main", ["helper", "helper", "outside"])
    return "\n".join(writer.lines) + "\n"
