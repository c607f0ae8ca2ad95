"""Makes functions of the bodies of `try`, and of loops over tasks, which the thread pool calls.

    before                                   after
    scf.for %t = %a to %b step %s {          lw.fork @f.task0(len(range(%a, %b, %s)), %a, %s, %x)
      use(%t, %x)                            func.func private @f.task0(%task, %a, %s, %x) {
    } {lw.threads}                             use(%a + %task * %s, %x)
                                             }

Constants are copied into the function, so that they stay constants there.
"""

from __future__ import annotations

from itertools import count

from loopwright.analysis.context import PassContext
from loopwright.ir.attributes import UNIT, SymbolRef
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Value
from loopwright.ir.dialects import arith, errors, func, lanes, lw, scf, tasks
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Loop
from loopwright.ir.types import I1, INDEX, FunctionType
from loopwright.transforms.rewriting import blocks_of

#: The most operations that are worth having twice.
_SHORT_BODY = 100
#: Operations that are made anew in the task rather than passed to it.
_COPIED = (arith.ConstantOp, lw.UndefinedOp, lw.LiteralOp, lanes.IotaOp, lanes.SplatOp)


def outline_tasks(module: ModuleOp, context: PassContext) -> None:
    functions = module.functions()
    for function in functions.values():
        symbols = (f"{function.symbol}.task{number}" for number in count())
        for op in function.walk_post_order():
            if not (isinstance(op, scf.ForOp) and scf.THREADS in op.attributes):
                continue
            if op.inits or op.lower.type != INDEX:
                context.declined(op.location, "only a loop over plain tasks can go on threads")
            else:
                _keep_single_task_inline(op)
                module.body.insert(_outline(op, next(s for s in symbols if s not in functions)))


def outline_tries(module: ModuleOp, context: PassContext) -> None:
    numbers = count()
    for function in list(module.functions().values()):
        for op in function.walk_post_order():
            if isinstance(op, errors.TryOp):
                symbol = f"{function.symbol}.try{next(numbers)}"
                body = Outlined(func.FuncOp.define(symbol, (), location=op.location))
                body.take_over(op.body)
                module.body.insert(body.function)
                types, attributes = [v.type for v in op.results], {"callee": SymbolRef(symbol)}
                invoke = errors.InvokeOp(body.passed, types, attributes)
                op.replace_with(Builder.before(op).insert(invoke).results)


def _keep_single_task_inline(loop: scf.ForOp) -> None:
    """Add a serial copy for a single task, so that a short inner loop seldom pays for a fork."""
    is_short = sum(1 for _ in loop.walk()) <= _SHORT_BODY
    if not (is_short and loop.is_inside(Loop)) or scf.CATCHES in loop.attributes:
        return
    b, copy = Builder.before(loop), loop.clone()
    del copy.attributes[scf.THREADS]
    copy.attributes[scf.PLAIN] = UNIT
    is_single = b.compare("sle", b.sub(loop.upper, loop.lower), loop.step)
    choice = b.if_(is_single, lambda: b.insert(copy).results)
    loop.move_before(choice.regions[1].entry.terminator)


class Outlined:
    """A function being made from a body. `passed` is what its caller must hand to it."""

    def __init__(self, function: func.FuncOp) -> None:
        self.function = function
        self.builder = Builder(function.entry, location=function.location)
        self.passed: list[Value] = []
        self._inside: dict[Value, Value] = {}

    def capture(self, outer: Value) -> Value:
        """What stands, in the function, for a value from outside."""
        if outer not in self._inside:
            if isinstance(outer.owner, _COPIED):
                operands = {operand: self.capture(operand) for operand in outer.owner.operands}
                inner = self.builder.insert(outer.owner.clone(operands)).result
            else:
                inner = self.function.entry.add_argument(outer.type)
                inner.name = outer.name
                self.passed.append(outer)
            self._inside[outer] = inner
        return self._inside[outer]

    def take_over(self, body: Block, *own: Value) -> None:
        """Make `body` the rest of the function. Its `own` values are in the function already."""
        ops = list(body.walk())
        inner = set(own).union(*(op.results for op in ops))
        inner.update(v for op in ops for block in blocks_of(op) for v in block.arguments)
        for op in ops:
            if not inner.issuperset(op.operands):
                op.set_operands([v if v in inner else self.capture(v) for v in op.operands])
        for op in body.without_terminator():
            self.function.entry.insert(op.detach())
        returned = self.builder.insert(func.ReturnOp(body.terminator.operands)).operands
        types = (tuple(v.type for v in each) for each in (self.function.parameters, returned))
        self.function.type = FunctionType(*types)


def _outline(loop: scf.ForOp, symbol: str) -> func.FuncOp:
    function = func.FuncOp.define(symbol, [INDEX], location=loop.location)
    task = Outlined(function)
    offset = task.builder.mul(function.parameters[0], task.capture(loop.step))
    index = task.builder.add(task.capture(loop.lower), offset)
    loop.induction_variable.replace_uses(index)

    counts = [op.operands[0] for op in loop.walk() if isinstance(op, tasks.AwaitTurnOp)]
    task.take_over(loop.body, index)

    builder = Builder.before(loop)
    operands = [builder.value("lw.range_length", loop.operands, INDEX), *task.passed]
    attempt = loop.enclosing(lw.AttemptOp) if scf.CATCHES in loop.attributes else None
    attributes = {"callee": SymbolRef(symbol)}
    fork = builder.insert(tasks.ForkOp(operands, [I1] if attempt else [], attributes))
    if attempt:
        builder.store(fork.result, attempt.flag, [])
    for turns in counts:
        fork.attributes[tasks.TURNS] = operands.index(turns)
    loop.erase()
    return function
