"""Writes a Python loop nest in MLIR's affine dialect, with every total in `iter_args`."""

import ast
import inspect
import itertools
import re
import textwrap

import numpy as np

_OPERATORS = {ast.Add: "addf", ast.Sub: "subf", ast.Mult: "mulf", ast.Div: "divf"}


def type_of(argument):
    if isinstance(argument, np.ndarray):
        return _array(argument.ndim)
    return "f64" if isinstance(argument, float) else "index"


def _array(rank):
    return f"memref<{'?x' * rank}f64>"


def _parsed(text):
    return ast.parse(text).body


def _totals(loop):
    """The elements that a loop updates in every iteration, at indices that it does not change."""
    targets = [each.target for each in loop.body if isinstance(each, ast.AugAssign)]
    return [
        ast.unparse(target)
        for target in targets
        if isinstance(target, ast.Subscript)
        if loop.target.id not in (name.id for name in ast.walk(target) if type(name) is ast.Name)
    ]


class _Writer:
    """`values` maps a variable, or an element that is held in one, to its name and its type."""

    def __init__(self):
        self.lines, self.values, self.numbers = [], {}, itertools.count()
        #: For each loop variable, its formula in the affine dialect.
        self.counters = {}

    def name(self):
        return f"%_{next(self.numbers)}"

    def let(self, text, type_):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name, type_

    def formula(self, node):
        if isinstance(node, ast.BinOp):
            sign = "+" if isinstance(node.op, ast.Add) else "-"
            return f"({self.formula(node.left)} {sign} {self.formula(node.right)})"
        if isinstance(node, ast.Constant | ast.UnaryOp):
            return f"({ast.unparse(node)})"
        return self.counters.get(ast.unparse(node)) or f"symbol({self.value(node)[0]})"

    def bound(self, formula):
        """A loop bound, as an affine map and its operands."""
        symbols = list(dict.fromkeys(re.findall(r"symbol\((%\w+)\)", formula)))
        formula = re.sub(r"symbol\((%\w+)\)", lambda m: f"s{symbols.index(m[1])}", formula)
        counters = list(dict.fromkeys(re.findall(r"%\w+", formula)))
        formula = re.sub(r"%\w+", lambda m: f"d{counters.index(m[0])}", formula)
        inputs = [
            ", ".join(f"{letter}{at}" for at in range(len(each)))
            for letter, each in (("d", counters), ("s", symbols))
        ]
        operands = f"({', '.join(counters)})[{', '.join(symbols)}]"
        return f"affine_map<({inputs[0]})[{inputs[1]}] -> ({formula})>{operands}"

    def element(self, node):
        array, type_ = self.value(node.value)
        indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        return f"{array}[{', '.join(map(self.formula, indices))}] : {type_}"

    def size(self, array, axis):
        """The length of an axis. It is a symbol, so it is read at the top of the function."""
        (name, type_), size = self.value(array), self.name()
        self.lines[:0] = [
            f"{size}_axis = arith.constant {axis} : index",
            f"{size} = memref.dim {name}, {size}_axis : {type_}",
        ]
        return size, "index"

    def number(self, node):
        name, type_ = self.value(node)
        if type_ == "index":
            whole, _ = self.let(f"arith.index_cast {name} : index to i64", "i64")
            name, _ = self.let(f"arith.sitofp {whole} : i64 to f64", "f64")
        return name

    def value(self, node):
        match node:
            case _ if ast.unparse(node) in self.values:
                return self.values[ast.unparse(node)]
            case ast.Constant(number):
                return self.let(f"arith.constant {number!r} : f64", "f64")
            case ast.BinOp(left, operator, right):
                operands = f"{self.number(left)}, {self.number(right)}"
                return self.let(f"arith.{_OPERATORS[type(operator)]} {operands} : f64", "f64")
            case ast.Subscript(ast.Attribute(array, "shape"), ast.Constant(axis)):
                return self.size(array, axis)
            case ast.Subscript():
                return self.let(f"affine.load {self.element(node)}", "f64")
            case ast.Call(ast.Name("len"), [array]):
                return self.size(array, 0)
            case ast.Call(ast.Name("min"), sides):
                first, second = map(self.number, sides)
                less, _ = self.let(f"arith.cmpf olt, {second}, {first} : f64", "i1")
                return self.let(f"arith.select {less}, {second}, {first} : f64", "f64")
            case ast.Call(ast.Attribute(_, "zeros" | "empty"), [shape]):
                sizes = [self.value(each)[0] for each in getattr(shape, "elts", [shape])]
                type_ = _array(len(sizes))
                return self.let(f"memref.alloc({', '.join(sizes)}) : {type_}", type_)
        raise NotImplementedError(ast.unparse(node))

    def assign(self, target, value):
        if isinstance(target, ast.Subscript) and ast.unparse(target) not in self.values:
            self.lines.append(f"affine.store {value[0]}, {self.element(target)}")
        else:
            self.values[ast.unparse(target)] = value

    def block(self, statements):
        for statement in statements:
            self.statement(statement)

    def statement(self, node):
        match node:
            case ast.Assign([ast.Tuple(targets)], source):
                if isinstance(source, ast.Tuple):
                    values = [self.value(each) for each in source.elts]
                else:
                    values = [self.size(source.value, axis) for axis in range(len(targets))]
                for target, value in zip(targets, values, strict=True):
                    self.assign(target, value)
            case ast.Assign(targets, source):
                value = self.value(source)
                for target in targets:
                    self.assign(target, value)
                if ast.unparse(source).startswith("np.zeros"):
                    length = ast.unparse(source.args[0])
                    self.block(_parsed(f"for _ in range({length}): {targets[0].id}[_] = 0.0"))
            case ast.AugAssign(target, operator, source):
                self.assign(target, self.value(ast.BinOp(target, operator, source)))
            case ast.For():
                self.loop(node)
            case ast.Return(result):
                self.values["return"] = self.value(result)

    def loop(self, node):
        """A loop that runs backwards counts its steps."""
        index, bounds = self.name(), [self.formula(each) for each in node.iter.args]
        lower, upper, *backwards = ["0", *bounds] if len(bounds) == 1 else bounds
        self.counters[node.target.id] = f"({lower} - {index})" if backwards else index
        lower, upper = ("0", f"{lower} - {upper}") if backwards else (lower, upper)
        totals, outer = _totals(node), self.values
        self.values = outer | {each: self.value(_parsed(each)[0].value) for each in totals}
        stored = (n for n in ast.walk(node) if isinstance(getattr(n, "ctx", None), ast.Store))
        carried = [each for each in dict.fromkeys(map(ast.unparse, stored)) if each in self.values]
        names, results = ([self.name() for _ in carried] for _ in range(2))
        types = ", ".join(["f64"] * len(carried))
        head = f"affine.for {index} = {self.bound(lower)} to {self.bound(upper)}"
        if carried:
            starts = (f"{n} = {self.values[c][0]}" for n, c in zip(names, carried, strict=True))
            head = f"{', '.join(results)} = {head} iter_args({', '.join(starts)}) -> ({types})"
        self.lines.append(head + " {")
        self.values |= {each: (name, "f64") for each, name in zip(carried, names, strict=True)}
        self.block(node.body)
        made = [self.values[each] for each in self.values.keys() - outer.keys()]
        self.lines += [f"memref.dealloc {n} : {t}" for n, t in made if t.startswith("memref")]
        if carried:
            ends = ", ".join(self.values[each][0] for each in carried)
            self.lines.append(f"affine.yield {ends} : {types}")
        self.lines.append("}")
        self.values = outer
        for each, result in zip(carried, results, strict=True):
            self.assign(_parsed(each)[0].value, (result, "f64"))


def in_affine(function, arguments):
    """A module with the function `@kernel`, whose sizes are known only at run time."""
    (tree,), writer = _parsed(textwrap.dedent(inspect.getsource(function))), _Writer()
    for parameter, argument in zip(tree.args.args, arguments, strict=True):
        writer.values[parameter.arg] = f"%{parameter.arg}", type_of(argument)
    parameters = ", ".join(map(": ".join, writer.values.values()))
    writer.block(tree.body)
    result, type_ = writer.values.get("return", ("", ""))
    lines = "\n".join([*writer.lines, f"return {result} : {type_}" if result else "return"])
    return f"func.func @kernel({parameters}) -> ({type_}) {{\n{lines}\n}}\n"
