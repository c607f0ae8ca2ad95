"""A function's bytecode as a flow graph, in one instruction set for all versions of Python.

Each rewrite here must keep the meaning of the code, for `is_equivalent` compares the results.
"""

from __future__ import annotations

import dis
import marshal
import re
import sys
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from types import CodeType
from typing import Any

from loopwright.analysis.orders import post_order

_IGNORED = (
    *("COPY_FREE_VARS", "EXTENDED_ARG", "NOT_TAKEN", "PRECALL", "PUSH_NULL", "RESUME"),
    *("JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT", "JUMP_FORWARD"),
)
_SYNONYMS = {
    "LOAD_METHOD": "LOAD_ATTR",
    "LOAD_SMALL_INT": "LOAD_CONST",
    "POP_ITER": "POP_TOP",
    **dict.fromkeys(_IGNORED, "NOP"),
}
_LAST = ("RETURN_VALUE", "RAISE_VARARGS")
#: How many instructions clean up after a `for` loop has run out. `FOR_ITER` jumps over them.
_AFTER_FOR = min(sys.version_info.minor - 11, 2)


@dataclass(eq=False)
class Step:
    """An instruction, or one of ours: `END` returns `None`, `BRANCH` pops a condition, and
    `LOAD_SET` loads constants in which `in` is about to look, so that their order is no matter.

    The successors of a `BRANCH` are for true and false, and of `FOR_ITER` for an item and for none.
    """

    name: str
    argument: Any
    offset: int
    place: object = field(repr=False)
    successors: list[Step] = field(default_factory=list, repr=False)


def flow_graph(code: CodeType) -> Step:
    """The first step."""
    entry = _without_jumps(_linked(code))
    for step in reachable(entry):
        if step.successors:
            _combine(step, step.successors[0])
    return entry


def is_equivalent(first: CodeType, second: CodeType) -> bool:
    """Whether both run the same instructions on every path: a bisimulation."""
    pairs = [(flow_graph(first), flow_graph(second))]
    seen = set(pairs)
    for ours, theirs in pairs:
        if operation(ours) != operation(theirs):
            return False
        new = set(zip(ours.successors, theirs.successors, strict=True)) - seen
        seen |= new
        pairs += new
    return True


def operation(step: Step) -> Hashable:
    """Equal only for steps that do the same."""
    return step.name, _exactly(step.argument)


def reachable(entry: Step) -> list[Step]:
    """In post-order."""
    return post_order([entry], lambda step: step.successors)


def _exactly(value: Any) -> Hashable:
    """Tells 1 from 1.0, 0.0 from -0.0, one NaN from another, and any other object from its like."""
    if type(value) is tuple:
        return tuple, *map(_exactly, value)
    if type(value) is slice:
        return slice, *map(_exactly, (value.start, value.stop, value.step))
    if type(value) in (int, float, complex, str, bytes):
        # This version of the format does not record which objects are shared.
        return marshal.dumps(value, 2)
    return id(value)


def _linked(code: CodeType) -> Step:
    instructions = list(dis.get_instructions(code))
    runs = [
        [Step(*pair, each.offset, each.positions) for pair in _normalised(each, code)]
        for each in instructions
    ]
    for step, following in pairwise(chain.from_iterable(runs)):
        step.successors = [following] * (step.name not in _LAST)
    index = {each.offset: at for at, each in enumerate(instructions)}
    for instruction, run in zip(instructions, runs, strict=True):
        if instruction.opcode in dis.hasjrel:
            name = instruction.opname
            target = runs[index[instruction.argval] + _AFTER_FOR * (name == "FOR_ITER")][0]
            jump = next((x for x in run if x.name in ("BRANCH", "FOR_ITER")), None)
            if jump is None:
                run[-1].successors = [target]
            else:
                is_on_true = name.removesuffix("_OR_POP").endswith(("IF_TRUE", "IF_NONE"))
                jump.successors.insert(not is_on_true, target)
    return runs[0][0]


def _normalised(instruction: dis.Instruction, code: CodeType) -> Iterator[tuple[str, object]]:
    name, value = _SYNONYMS.get(instruction.opname, instruction.opname), instruction.argval
    if accesses := re.findall("(?:LOAD|STORE)_FAST", name):
        yield from zip(accesses, value if isinstance(value, tuple) else [value], strict=True)
    elif name.startswith("POP_JUMP"):
        yield from [("LOAD_CONST", None), ("IS_OP", None)] * name.endswith("NONE")
        yield "BRANCH", None
    elif name.endswith("_OR_POP"):
        yield from (("COPY", 1), ("BRANCH", None), ("POP_TOP", None))
    elif name == "RETURN_CONST":
        yield from (("LOAD_CONST", value), ("RETURN_VALUE", None))
    elif name in ("IS_OP", "CONTAINS_OP"):
        yield from [(name, None), ("UNARY_NOT", None)][: 1 + value]
    elif name == "COMPARE_OP":
        yield from [(name, value), ("TO_BOOL", None)][: 1 + ("bool" in instruction.argrepr)]
    elif name == "KW_NAMES":
        yield name, code.co_consts[instruction.arg or 0]
    elif name == "CALL_INTRINSIC_1":
        yield instruction.argrepr.removeprefix("INTRINSIC_"), None
    elif name == "BINARY_OP":
        yield name, instruction.argrepr
    elif name == "LOAD_COMMON_CONSTANT":
        value = vars(dis)["_common_constants"][instruction.arg]
        yield ("LOAD_ASSERTION_ERROR", None) if value is AssertionError else ("LOAD_CONST", value)
    else:
        yield name, None if name == "FOR_ITER" else value


def _without_jumps(entry: Step) -> Step:
    def past_nothing(step: Step) -> Step:
        skipped = set()
        while step.name == "NOP" and step not in skipped:
            skipped.add(step)
            step = step.successors[0]
        for each in skipped:
            each.successors = [step]
        return step

    for step in reachable(entry):
        step.successors = [*map(past_nothing, step.successors)]
    return past_nothing(entry)


def _combine(step: Step, following: Step) -> None:
    """Drops the conversion or negation of what is only tested, and makes `END` and `LOAD_SET`."""
    match step.name, following.name:
        case "TO_BOOL", "BRANCH" | "UNARY_NOT":
            step.name, step.successors = following.name, following.successors
        case "UNARY_NOT", "BRANCH":
            step.name, step.successors = following.name, following.successors[::-1]
        case "LOAD_CONST", "RETURN_VALUE" if step.argument is None:
            step.name, step.successors = "END", []
        case "LOAD_CONST", "CONTAINS_OP" if type(step.argument) is frozenset:
            step.name, step.argument = "LOAD_SET", tuple(sorted(step.argument, key=repr))
