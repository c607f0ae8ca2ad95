"""Make a failing case smaller while it still fails in the same way."""

import ast
import time
from dataclasses import replace


def _blocks(node):
    """Every list of statements, outermost first. A `while` stays whole, or it might not end."""
    for name in ("body", "orelse"):
        block = getattr(node, name, None)
        if isinstance(block, list) and block and not isinstance(node, ast.While):
            yield block
            for statement in block:
                yield from _blocks(statement)


def _with_fewer_statements(function):
    for block in _blocks(function):
        original = block[:]
        for at, statement in reversed(list(enumerate(original))):
            replacements = [[], statement.body] if isinstance(statement, ast.If) else [[]]
            for replacement in replacements:
                block[at : at + 1] = replacement
                if block:
                    yield ast.unparse(function)
                block[:] = original


def _with_simpler_values(function):
    for block in _blocks(function):
        for statement in block:
            if isinstance(statement, ast.Assign | ast.AugAssign):
                value = statement.value
                for part in _operands(value):
                    statement.value = part
                    yield ast.unparse(function)
                statement.value = value


def _operands(value):
    match value:
        case ast.BinOp(left, operator, right) if not isinstance(operator, ast.BitAnd):
            yield from (left, right)
            yield from (ast.BinOp(part, operator, right) for part in _operands(left))
            yield from (ast.BinOp(left, operator, part) for part in _operands(right))
        case ast.IfExp(_, chosen, otherwise):
            yield from (chosen, otherwise)
        case ast.Call(ast.Name("min" | "max" | "abs"), arguments):
            yield from arguments


def _smaller(case):
    if len(case.makers) > 1:
        yield from (replace(case, makers={name: text}) for name, text in case.makers.items())
    if "np.empty" in case.program:
        # Without the loop that fills it, such an array would differ through no fault of ours.
        yield replace(case, program=case.program.replace("np.empty", "np.zeros"))
        return
    for variants in (_with_fewer_statements, _with_simpler_values):
        for program in variants(ast.parse(case.program).body[0]):
            yield replace(case, program=program)


def shrink(case, verdict, judge, seconds):
    """The smallest case found in `seconds` that fails for the same cause, and its verdict."""
    deadline = time.monotonic() + seconds
    tried = set()
    while True:
        for candidate in _smaller(case):
            if time.monotonic() > deadline:
                return case, verdict
            if (script := candidate.script()) in tried:
                continue
            tried.add(script)
            if (found := judge(candidate)).cause == verdict.cause:
                case, verdict = candidate, found
                break
        else:
            return case, verdict
