"""Structured IR as Python-like code. Checks, and the loops behind guards, are left out."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from loopwright.ir.core import PURE, Block, Operation, Value
from loopwright.ir.dialects import arith, func, lw, memref, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.patterns import mnemonic
from loopwright.ir.types import I1

#: For each operator, its symbol and how tightly it binds.
_OPERATORS = {
    **dict.fromkeys(("addi", "addf"), ("+", 6)),
    **dict.fromkeys(("subi", "subf"), ("-", 6)),
    **dict.fromkeys(("muli", "mulf"), ("*", 7)),
    **dict.fromkeys(("floordivsi", "divsi", "divui"), ("//", 7)),
    **dict.fromkeys(("remsi", "remui", "remf"), ("%", 7)),
    "divf": ("/", 7),
    "andi": ("&", 4),
    "ori": ("|", 2),
    "xori": ("^", 3),
    "shli": ("<<", 5),
    "shrsi": (">>", 5),
    "shrui": (">>", 5),
}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
_FUNCTIONS = {
    "minsi": "min",
    "maxsi": "max",
    "minnumf": "min",
    "absf": "abs",
    "powf": "pow",
    "alloca": "empty",
}
#: How tightly a name or a call binds.
_ATOM = 9
#: An expression of this many characters gets a variable, if it is used once, or several times.
_LONGEST, _LONGEST_REPEATED = 70, 20
_HIDDEN = (lw.CheckOp, lw.Marker, lw.AbandonOp)


def pseudocode(module: ModuleOp) -> str:
    functions = (f for f in module.functions().values() if isinstance(f, func.FuncOp))
    return "\n\n".join("\n".join(_Printer(function).lines()) for function in functions)


def _is_cold(block: Block) -> bool:
    return any(isinstance(op, lw.GuardFailedOp) or scf.COLD in op.attributes for op in block)


def _meaning(op: Operation) -> str:
    return str(op.attributes.get(scf.MEANING, ""))


class _Printer:
    def __init__(self, function: func.FuncOp) -> None:
        self._function = function
        self._texts: dict[Value, tuple[str, int]] = {}
        self._taken: set[str] = set()
        self._shown: dict[Value, int] = {}
        self._count_uses(function.entry)

    def _count_uses(self, block: Block) -> None:
        """Count the uses that are shown. It goes backwards, to hide what only hidden code uses."""
        for op in reversed(list(block)):
            blocks = [each for region in op.regions for each in region.blocks]
            for inner in (each for each in blocks if not _is_cold(each)):
                self._count_uses(inner)
            is_guard = any(map(_is_cold, blocks))
            is_summed_up = is_guard or _meaning(op)
            for value in op.operands if self._is_shown(op) and not is_summed_up else ():
                self._shown[value] = self._shown.get(value, 0) + 1

    def _is_shown(self, op: Operation) -> bool:
        if isinstance(op, _HIDDEN):
            return False
        if op.regions or op.IS_TERMINATOR or isinstance(op, func.CallOp) or op.effects().writes:
            return True
        return any(result in self._shown for result in op.results)

    def lines(self) -> Iterator[str]:
        names = ", ".join(map(self._declare, self._function.parameters))
        yield f"def {self._function.symbol}({names}):"
        yield from self._block(self._function.entry, ())

    def _declare(self, value: Value) -> str:
        stem = value.name or "t"
        names = itertools.chain(
            [stem] * bool(value.name), (f"{stem}{n}" for n in itertools.count(1))
        )
        name = next(each for each in names if each not in self._taken)
        self._taken.add(name)
        self._texts[value] = name, _ATOM
        return name

    def _text(self, value: Value, binding: int = 0) -> str:
        text, strength = self._texts.get(value, ("...", _ATOM))
        return text if strength >= binding else f"({text})"

    def _list(self, values: Sequence[Value]) -> str:
        return ", ".join(map(self._text, values))

    def _assign(self, targets: Sequence[Value], values: Sequence[Value]) -> Iterator[str]:
        pairs = [
            (t, v) for t, v in zip(targets, values, strict=True) if self._text(t) != self._text(v)
        ]
        if pairs:
            yield f"{self._list([t for t, _ in pairs])} = {self._list([v for _, v in pairs])}"

    def _block(self, block: Block, targets: Sequence[Value]) -> Iterator[str]:
        if _is_cold(block):
            yield "    ...  # the loops as written, with all their checks"
            return
        lines = [line for op in block.without_terminator() for line in self._operation(op)]
        end = block.terminator
        if isinstance(end, func.ReturnOp):
            lines += [f"return {self._list(end.operands)}"] * bool(end.operands)
        elif isinstance(end, scf.ConditionOp):
            lines += [
                *self._assign(targets, end.operands[1:]),
                f"if not {self._text(end.operands[0], 2)}: break",
            ]
        else:
            lines += self._assign(targets, end.operands)
        yield from (f"    {line}" for line in lines or ["pass"])

    def _operation(self, op: Operation) -> Iterator[str]:
        if not self._is_shown(op):
            return
        if isinstance(op, scf.ForOp):
            yield from self._for(op)
        elif isinstance(op, scf.WhileOp):
            self._declare_shared(op.results, op.after.arguments)
            self._declare_shared(op.before.arguments, op.before.arguments)
            yield from (*self._assign(op.before.arguments, op.operands), "while True:")
            yield from (
                *self._block(op.before, op.results),
                *self._block(op.after, op.before.arguments),
            )
        elif isinstance(op, scf.IfOp):
            yield from self._if(op)
        elif isinstance(op, lw.AttemptOp):
            yield from (line.removeprefix("    ") for line in self._block(op.body, ()))
        elif isinstance(op, memref.StoreOp):
            yield f"{self._text(op.array)}[{self._list(op.indices)}] = {self._text(op.value)}"
        else:
            text, strength = self._expression(op)
            if self._is_inlined(op, text, strength):
                self._texts[op.result] = text, strength
            else:
                yield " = ".join(filter(None, [", ".join(map(self._declare, op.results)), text]))

    def _is_inlined(self, op: Operation, text: str, strength: int) -> bool:
        """Whether the expression is written out at its uses, and not assigned to a variable."""
        if len(op.results) != 1 or len(text) >= _LONGEST:
            return False
        is_repeatable = op.effects() is PURE and (strength == _ATOM or op.result.name is None)
        is_used_once = self._shown.get(op.result) == 1 and _is_used_at_once(op)
        return is_used_once or (is_repeatable and len(text) < _LONGEST_REPEATED)

    def _declare_shared(self, values: Sequence[Value], twins: Sequence[Value]) -> None:
        for value, twin in zip(values, twins, strict=True):
            self._texts[twin] = self._declare(value), _ATOM

    def _for(self, op: scf.ForOp) -> Iterator[str]:
        self._declare_shared(op.carried, op.results)
        yield from self._assign(op.carried, op.inits)
        bounds = [op.lower, op.upper, op.step][: 2 if arith.integer_of(op.step) == 1 else 3]
        bounds = bounds[1:] if len(bounds) == 2 and arith.integer_of(op.lower) == 0 else bounds
        note = "  # on threads" * (scf.THREADS in op.attributes)
        note += (
            f"  # {op.attributes[scf.LANES]} at a time, in vectors"
            if scf.LANES in op.attributes
            else ""
        )
        taken = set(self._taken)
        yield f"for {self._declare(op.induction_variable)} in range({self._list(bounds)}):{note}"
        yield from self._block(op.body, op.carried)
        self._taken = taken

    def _if(self, op: scf.IfOp) -> Iterator[str]:
        self._declare_shared(op.results, op.results)
        condition = _meaning(op) or self._text(op.condition)
        if op.else_block and _is_cold(op.else_block):
            condition = "the guard's assumptions hold"
        elif _is_cold(op.then_block):
            condition = "that was not so, or a check failed"
        yield f"if {condition}:"
        taken = set(self._taken)
        yield from self._block(op.then_block, op.results)
        self._taken = set(taken)
        otherwise = list(self._block(op.else_block, op.results)) if op.else_block else ["    pass"]
        self._taken = taken
        yield from ["else:", *otherwise] if otherwise != ["    pass"] else ()

    def _binary(self, kind: str, first: Value, second: Value) -> tuple[str, int]:
        symbol, strength = _OPERATORS[kind]
        if symbol == "*" and arith.integer_of(second) == -1:
            return f"-{self._text(first, _ATOM)}", strength
        if symbol == "^" and self._text(second) == "True":
            return f"not {self._text(first, 1)}", 0
        if symbol == "+" and self._text(first, strength + 1).startswith("-"):
            first, second = second, first
        right = self._text(second, strength + 1)
        if symbol == "+" and right.startswith("-") and not {"//", "%"} & set(right.split()):
            symbol, right = "-", right[1:]
        return f"{self._text(first, strength)} {symbol} {right}", strength

    def _expression(self, op: Operation) -> tuple[str, int]:
        kind, operands = mnemonic(op), op.operands
        if isinstance(op, arith.ConstantOp):
            number = arith.constant_of(op.result)
            return str(bool(number) if op.result.type == I1 else number), _ATOM
        if words := _meaning(op):
            return f"<{words}>", _ATOM
        if kind in _OPERATORS:
            return self._binary(kind, *operands)
        if isinstance(op, arith.CompareOp) and op.predicate[-2:] in _COMPARISONS:
            return f" {_COMPARISONS[op.predicate[-2:]]} ".join(
                self._text(v, 2) for v in operands
            ), 1
        if isinstance(op, arith.SelectOp):
            test, then, otherwise = (self._text(value, 1) for value in operands)
            return f"{then} if {test} else {otherwise}", 0
        if isinstance(op, arith.CastOp | memref.CastOp):
            return self._texts.get(operands[0], ("...", _ATOM))
        if isinstance(op, memref.LoadOp):
            return f"{self._text(op.array)}[{self._list(op.indices)}]", _ATOM
        if isinstance(op, memref.DimOp):
            return f"{self._text(operands[0])}.shape[{self._text(operands[1])}]", _ATOM
        if op.name == "memref.alloca":
            return f"empty({', '.join(map(str, memref.type_of(op.result).shape))})", _ATOM
        name = (
            getattr(op, "callee", None)
            or op.attributes.get("function")
            or _FUNCTIONS.get(kind, kind)
        )
        return f"{name}({self._list(operands)})", _ATOM


def _is_used_at_once(op: Operation) -> bool:
    """Whether its text can stand at its use: in the same block, with no store in between."""
    later = op.next
    while later is not None and later not in op.result.users:
        if op.effects() is not PURE and (later.regions or later.effects().writes):
            return False
        later = later.next
    return later is not None and not op.effects().allocates
