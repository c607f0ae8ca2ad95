"""Runs the iterations of each loop marked `lw.lanes` side by side, one in each lane of a vector.

The iterations are independent, and each keeps its own order of operations, so no bit changes. A
value is *uniform* (the same in all lanes), *linear* (rising by a constant from lane to lane), or a
vector. A branch or a loop whose condition differs between lanes runs under a mask.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial

from loopwright.analysis.context import PassContext
from loopwright.analysis.reductions import reduction_of
from loopwright.analysis.uniformity import Uniformity
from loopwright.ir.attributes import UNIT, DenseArray
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Region, Value
from loopwright.ir.dialects import arith, lanes, lw, memref, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.types import I1, I64, INDEX, IntegerType, Type, VectorType

#: A side of a branch with more operations than this is skipped when no lane takes it.
_WORTH_SKIPPING = 24
_ACROSS_LANES = {"ogt": "maximumf", "olt": "minimumf"}


def vectorize(module: ModuleOp, context: PassContext) -> None:
    for loop in [op for op in module.walk() if scf.LANES in op.attributes]:
        assert isinstance(loop, scf.ForOp)
        count, shape = loop.attributes.pop(scf.LANES), loop.attributes.pop(scf.LANE_SHAPE, None)
        assert isinstance(count, int)
        kinds = [reduction_of(loop, at, fastmath=False) for at in range(len(loop.inits))]
        if all(kind in _ACROSS_LANES for kind in kinds) and (shape == "scalar rest" or not kinds):
            _replace(loop, count, str(shape), kinds)


def _replace(loop: scf.ForOp, count: int, shape: str, kinds: list[str]) -> None:
    """`kinds` are the reductions of the carried values, whose order is free."""
    b, uniformity = Builder.before(loop), Uniformity(loop)

    def group(first: Value, carried: Sequence[Value] = (), masked: bool = False) -> list[Value]:
        widener = _Widener(b, uniformity, count)
        widener.bind(loop.body.arguments, [first, *carried])
        if masked:
            left = widener.splat(b.sub(loop.upper, first))
            widener.present = b.compare("slt", b.value("lw.iota", (), left.type), left)
        widener.block(loop.body, widener.present)
        return [widener.vector(value) for value in loop.yielded]

    if shape == "whole":
        group(loop.lower)
    elif shape == "part":
        b.if_(b.compare("slt", loop.lower, loop.upper), lambda: group(loop.lower, masked=True))
    else:
        span = b.binary("maxsi", b.sub(loop.upper, loop.lower), 0)
        end = b.add(loop.lower, b.binary("andi", span, -count))
        starts = [b.value("lw.splat", [init], VectorType(count, init.type)) for init in loop.inits]
        main = b.for_(loop.lower, end, group, starts, step=count)
        main.attributes[scf.PLAIN] = loop.attributes[scf.PLAIN] = UNIT
        if shape == "scalar rest":
            totals = [
                b.value("lw.reduce_lanes", [vector], init.type, {"kind": _ACROSS_LANES[kind]})
                for kind, vector, init in zip(kinds, main.results, loop.inits, strict=True)
            ]
            loop.set_operands((end, loop.upper, loop.step, *totals))
            return
        b.if_(b.compare("slt", end, loop.upper), lambda: group(end, masked=True))
    loop.erase()


class _Widener:
    """`scalars` holds lane 0 of the uniform and linear values, and `vectors` the others."""

    def __init__(self, b: Builder, uniformity: Uniformity, count: int) -> None:
        self.b, self._shape, self._count = b, uniformity, count
        self.scalars: dict[Value, Value] = {}
        self._vectors: dict[Value, Value] = {}
        #: The mask at the start of the innermost loop's body.
        self.present: Value | None = None

    def _type(self, element: Type) -> VectorType:
        return VectorType(self._count, element)

    def splat(self, scalar: Value) -> Value:
        return self.b.value("lw.splat", [scalar], self._type(scalar.type))

    def _scalar(self, value: Value) -> Value:
        return self.scalars.get(value, value)

    def vector(self, value: Value) -> Value:
        if value in self._vectors:
            return self._vectors[value]
        b, result = self.b, self.splat(self._scalar(value))
        if step := self._shape.step(value):
            steps = b.mul(b.value("lw.iota", (), self._type(INDEX)), step)
            if value.type != INDEX:
                steps = b.value("arith.index_cast", [steps], result.type)
            result = b.add(result, steps)
        return result

    def _like(self, models: Iterable[Value], values: Iterable[Value]) -> list[Value]:
        pairs = zip(models, values, strict=True)
        return [self.vector(v) if self._shape.varies(m) else self._scalar(v) for m, v in pairs]

    def bind(self, olds: Sequence[Value], news: Sequence[Value]) -> None:
        for old, new in zip(olds, news, strict=True):
            new.name = new.name or old.name
            (self._vectors if isinstance(new.type, VectorType) else self.scalars)[old] = new

    def _any(self, mask: Value) -> Value:
        return self.b.value("lw.any_lane", [mask], I1)

    def _and(self, mask: Value | None, condition: Value) -> Value:
        return self.b.binary("andi", mask, condition) if mask else condition

    def block(self, block: Block, mask: Value | None) -> None:
        """Some lane of `mask` is on, or else nothing in `block` needs that."""
        for op in block.without_terminator():
            self.b.location = op.location
            if isinstance(op, scf.IfOp):
                self._branch(op, mask)
            elif isinstance(op, scf.ForOp):
                self._counted(op, mask)
            elif isinstance(op, scf.WhileOp):
                self._repeated(op, mask)
            elif isinstance(op, memref.LoadOp | memref.StoreOp) and self._shape.in_lanes(op):
                self._access(op, mask)
            elif isinstance(op, lw.AbandonOp):
                self.b.insert(lw.AbandonOp([self._any(self._and(mask, self.vector(op.condition)))]))
            elif any(map(self._shape.varies, op.results)):
                self._elementwise(op, mask)
            else:
                copy = self.b.insert(op.clone({v: self._scalar(v) for v in op.operands}))
                self.bind(op.results, copy.results)

    def _loop_block(self, block: Block, mask: Value | None) -> None:
        around, self.present = self.present, mask
        self.block(block, mask)
        self.present = around

    def _elementwise(self, op: Operation, mask: Value | None) -> None:
        operands = [self.vector(operand) for operand in op.operands]
        if isinstance(op, arith.SelectOp) and self._shape.step(op.operands[0]) == 0:
            operands[0] = self._scalar(op.operands[0])
        if mask and op.effects().traps:
            operands[1] = self.b.select(mask, operands[1], 1)
        attributes = {k: v for k, v in op.attributes.items() if k != "overflowFlags"}
        self.bind(
            op.results, [self.b.value(op.name, operands, self._type(op.result.type), attributes)]
        )

    def _access(self, op: memref.LoadOp | memref.StoreOp, mask: Value | None) -> None:
        indices = self._like(op.indices, op.indices)
        stored = self.vector(op.value) if isinstance(op, memref.StoreOp) else None
        if mask and mask is not self.present and scf.HARMLESS in op.attributes:
            if stored:
                stored = self.b.select(mask, stored, *self._lane_access(op, indices, self.present))
            mask = self.present
        if stored and mask and mask is not self.present:
            self._masked_store(op, indices, mask, stored)
        elif mask or not (isinstance(op, memref.LoadOp) and self._creeping_load(op)):
            self.bind(op.results, self._lane_access(op, indices, mask, stored))

    def _masked_store(
        self, op: memref.LoadOp | memref.StoreOp, indices: list[Value], mask: Value, stored: Value
    ) -> None:
        """Such a store is slow on many processors, and mostly all the lanes agree."""
        b, store = self.b, partial(self._lane_access, op, indices, stored=stored)

        def some() -> None:
            b.if_(self._any(mask), lambda: store(mask))

        b.if_(self._any(b.negate(mask)), some, lambda: store(None))

    def _lane_access(
        self,
        op: memref.LoadOp | memref.StoreOp,
        indices: list[Value],
        mask: Value | None,
        stored: Value | None = None,
        creeps: int = -1,
    ) -> list[Value]:
        """A load, unless something is `stored`. The index of axis `creeps` counts as linear."""
        steps = [1 if at == creeps else self._shape.step(v) or 0 for at, v in enumerate(op.indices)]
        attributes = op.attributes | {"steps": DenseArray(I64, tuple(steps))}
        operands = [self._scalar(op.array), *indices, *([mask] if mask else [])]
        if stored:
            self.b.insert(lanes.StoreLanesOp([stored, *operands], (), attributes))
            return []
        type_ = self._type(memref.type_of(op.array).element)
        return [self.b.value("lw.load_lanes", operands, type_, attributes)]

    def _creeping_load(self, op: memref.LoadOp) -> bool:
        """An index that is clamped or wraps round is mostly linear, as its two ends can tell."""
        varying = [at for at, index in enumerate(op.indices) if self._shape.varies(index)]
        chain = self._shape.recipe(op.indices[varying[0]]) if len(varying) == 1 else None
        if scf.CREEPS not in op.attributes or chain is None:
            return False
        b, axis = self.b, varying[0]

        def in_lane(lane: int) -> Value:
            known: dict[Value, Value] = {}
            for step in chain:
                for v in step.operands:
                    if v not in known:
                        shift = lane * (self._shape.step(v) or 0)
                        known[v] = b.add(self._scalar(v), shift) if shift else self._scalar(v)
                b.insert(step.clone(known))
            return known[op.indices[axis]]

        def gathered() -> list[Value]:
            again = _Widener(b, self._shape, self._count)
            again.scalars = self.scalars
            for step in chain:
                again._elementwise(step, None)
            return self._lane_access(op, again._like(op.indices, op.indices), None)

        first = in_lane(0)
        indices = [first if at == axis else self._scalar(v) for at, v in enumerate(op.indices)]
        jumps = b.compare("ne", b.sub(in_lane(self._count - 1), first), self._count - 1)
        choice = b.if_(jumps, gathered, lambda: self._lane_access(op, indices, None, creeps=axis))
        choice.attributes[scf.UNLIKELY] = UNIT
        self.bind(op.results, choice.results)
        return True

    def _side(self, op: scf.IfOp, block: Block | None, mask: Value | None) -> list[Value]:
        if block is None:
            return []
        self.block(block, mask)
        return self._like(op.results, block.terminator.operands)

    def _branch(self, op: scf.IfOp, mask: Value | None) -> None:
        b = self.b
        if not self._shape.varies(op.condition):
            sides = [partial(self._side, op, s, mask) for s in (op.then_block, op.else_block)]
            choice = b.if_(self._scalar(op.condition), *sides)
            choice.attributes = dict(op.attributes)
            self.bind(op.results, choice.results)
            return
        condition, results = self.vector(op.condition), []
        for block, taken in ((op.then_block, condition), (op.else_block, b.negate(condition))):
            inner = self._and(mask, taken)
            if block and self._needs_a_lane(block):
                choice = b.if_(
                    self._any(inner),
                    partial(self._side, op, block, inner),
                    lambda: [b.constant(0, self._type(result.type)) for result in op.results],
                )
                results.append(choice.results)
            else:
                results.append(self._side(op, block, inner))
        self.bind(op.results, [b.select(condition, *pair) for pair in zip(*results, strict=False)])

    def _needs_a_lane(self, block: Block) -> bool:
        ops = block.without_terminator()
        return len(ops) > _WORTH_SKIPPING or any(
            op.regions
            or (
                op.effects().traps
                and not (self._shape.in_lanes(op) or scf.HARMLESS in op.attributes)
            )
            for op in ops
        )

    def _counted(self, loop: scf.ForOp, mask: Value | None) -> None:
        b, inits = self.b, self._like(loop.carried, loop.inits)

        def iteration(
            index: Value, carried: list[Value], active: Value | None = mask
        ) -> list[Value]:
            self.bind(loop.body.arguments, [index, *carried])
            self._loop_block(loop.body, active)
            return self._like(loop.carried, loop.yielded)

        if not self._shape.diverges(loop):
            lower, upper, step = map(self._scalar, loop.operands[:3])
            new = b.for_(lower, upper, iteration, inits, step)
            new.attributes = loop.attributes | {scf.PLAIN: UNIT}
            self.bind(loop.results, new.results)
            return
        upper, is_shared = self.vector(loop.upper), not self._shape.varies(loop.induction_variable)

        def active(index: Value) -> Value:
            return self._and(
                mask, b.compare("slt", self.splat(index) if is_shared else index, upper)
            )

        def step_all(state: list[Value]) -> list[Value]:
            on = active(state[0])
            news = iteration(state[0], state[1:], on)
            kept = [b.select(on, new, old) for new, old in zip(news, state[1:], strict=True)]
            return [b.add(state[0], self._like([loop.induction_variable], [loop.step])[0]), *kept]

        first = self._like([loop.induction_variable], [loop.lower])
        repeat = b.while_([*first, *inits], lambda state: self._any(active(state[0])), step_all)
        repeat.attributes = {scf.FINITE: UNIT, scf.PLAIN: UNIT}
        self.bind(loop.results, repeat.results[1:])

    def _repeated(self, loop: scf.WhileOp, mask: Value | None) -> None:
        """Lanes that have left keep the results with which they did."""
        b, test = self.b, loop.before.terminator
        everyone = mask or b.constant(1, self._type(I1))
        nothing = [b.constant(0, self._type(result.type)) for result in loop.results]
        inits = [everyone, *nothing, *self._like(loop.before.arguments, loop.operands)]
        count, before, after = 1 + len(nothing), Block(v.type for v in inits), Block()
        with b.inside(before):
            active, *results = before.arguments[:count]
            self.bind(loop.before.arguments, before.arguments[count:])
            self._loop_block(loop.before, active)
            passed = self._like(loop.after.arguments, test.operands[1:])
            pairs = zip(test.operands[1:], results, strict=True)
            results = [b.select(active, self.vector(new), old) for new, old in pairs]
            active = b.binary("andi", active, self.vector(test.operands[0]))
            handed = [active, *results, *passed]
            b.insert(scf.ConditionOp([self._any(active), *handed]))
        with b.inside(after):
            state = [after.add_argument(value.type) for value in handed]
            self.bind(loop.after.arguments, state[count:])
            self._loop_block(loop.after, state[0])
            b.yield_(
                [*state[:count], *self._like(loop.before.arguments, loop.after.terminator.operands)]
            )
        regions, types = [Region([before]), Region([after])], [value.type for value in handed]
        new = b.insert(
            scf.WhileOp(inits, types, loop.attributes | {scf.PLAIN: UNIT}, regions=regions)
        )
        self.bind(loop.results, new.results[1:count])


def can_widen(op: Operation) -> bool:
    """Whether the vectoriser can give each lane its own `op`, not counting its regions."""
    types = [value.type for value in (*op.operands, *op.results)]
    if any(isinstance(type_, IntegerType) and type_.width > 64 for type_ in types):
        return False
    structure = scf.IfOp | scf.ForOp | scf.WhileOp | scf.YieldOp | scf.ConditionOp
    simple = arith.Elementwise | arith.ConstantOp | lw.UndefinedOp | lw.CheckOp | lw.AbandonOp
    on_arrays = memref.LoadOp | memref.StoreOp | memref.DimOp | lw.WritableOp
    return isinstance(op, structure | simple | on_arrays)
