"""Random programs that `duals.py` can differentiate too, and that raise no error.

Every vector has `n` elements, at least three, and every matrix `n` by `n`. Any of them may be read,
overwritten, rebound or viewed at any time.
"""

import re

from tests.fuzz.cases import Case
from tests.fuzz.writer import FLOAT, LOCAL, Array, Index, Writer
from tests.support.differences import LATE_PASSES

_VECTOR, _MATRIX, _LIST = ("n",), ("n", "n"), ()
_DEEPEST = 4

#: The arguments, by `n` and by a seed.
_ARGUMENTS = {
    "x": "data(({n},), 'float64', {seed})",
    "y": "data(({n},), 'float64', {seed} + 1)",
    "m": "data(({n}, {n}), 'float64', {seed} + 2)",
    "p": "0.7",
    "at": "positions(({n},), 'int64', {seed}, 0, {n})",
    "steps": "{steps}",
}


def _names(w, axes):
    return [each.name for each in w.locals if each.axes == axes]


def _named(w, axes):
    names = _names(w, axes)
    return w.pick(*names, *names[-2:])


def _declare(w, axes, value):
    w.write(f"{(name := w.name('v'))} = {value}")
    w.locals.append(Array(name, axes, "float64", LOCAL))
    return name


def _scalar(w):
    return w.pick(*w.scalars).name


def _index(w):
    if not w.indices or w.chance(10):
        return w.pick("0", "1", "-1", "n - 2")
    index = w.pick(*w.indices, w.indices[-1])
    if index.extent != "n":
        return f"{index.name} % n"
    name, ahead = index.name, f"{index.name} + 1" if index.above else f"({index.name} + 1) % n"
    return w.pick(
        *[name] * 6, f"{name} - 1", f"{name} - 1", ahead, f"n - 1 - {name}", f"at[{name}]"
    )


def _element(w):
    if _names(w, _LIST) and w.chance(25):
        return f"{_named(w, _LIST)}[{w.pick('0', '-1')}]"
    if _names(w, _MATRIX) and w.chance(35):
        return f"{_named(w, _MATRIX)}[{_index(w)}, {_index(w)}]"
    return f"{_named(w, _VECTOR)}[{_index(w)}]"


def _test(w):
    if w.indices and w.chance(30):
        return f"{w.pick(*w.indices).name} {w.pick('% 2 == 0', '== 1', '> 0', '< steps')}"
    return f"{_number(w, 0)} {w.pick('<', '>')} {w.pick('0.1', '-0.2', _element(w))}"


def _filled(w, form, depth):
    makers = {
        "S": lambda: _number(w, depth - 1),
        "V": lambda: _vector(w, depth - 1),
        "A": lambda: _named(w, _VECTOR),
        "M": lambda: _named(w, _MATRIX),
        "I": lambda: _index(w),
        "T": lambda: _test(w),
    }
    return re.sub(r"\$(\w)", lambda found: makers[found[1]](), form)


def _fitting(w, forms):
    return w.weighted({k: v for k, v in forms.items() if "$M" not in k or _names(w, _MATRIX)})


_NUMBERS = {
    "$S * $S": 10,
    "($S + $S)": 4,
    "($S - $S)": 2,
    "math.sin($S)": 4,
    "math.tanh($S)": 1,
    "$S / (2.0 + ($S) ** 2)": 1,
    "math.sqrt(1.0 + ($S) ** 2)": 1,
    "0.5 * $S": 1,
    "max($S, $S)": 1,
    "abs($S)": 1,
    "($S if $T else $S)": 1,
}
_TOTALS = {"($V).sum()": 3, "($A @ $A)": 1, "$M.sum()": 1}
_VIEWS = {"$A": 3, "$A[::-1]": 2, "$M[$I]": 2, "$M[:, $I]": 1, "($A if $T else $A)": 1}
_VECTORS = {
    "$V * $V": 6,
    "($V + $V)": 2,
    "$V * $S": 4,
    "np.sin($V)": 4,
    "$A.copy()": 2,
    "$A[at]": 1,
    "np.roll($A, 1)": 1,
    "np.cumsum($V)": 1,
    "($M @ $A)": 1,
    "np.sort($V)": 1,
    "np.maximum($V, $V)": 1,
    "np.where($A > 0.1, $V, $V)": 1,
    "$M.sum(axis=0)": 1,
}


def _number(w, depth=2):
    if depth <= 0 or w.chance(15):
        return _scalar(w) if w.chance(30) else _element(w)
    if w.calls[FLOAT] and w.chance(25):
        return _filled(w, w.pick(*w.calls[FLOAT]), 1)
    return _filled(w, _fitting(w, _TOTALS if w.chance(4) else _NUMBERS), depth)


def _vector(w, depth=1):
    if depth <= 0:
        return _filled(w, _fitting(w, _VIEWS) if w.chance(20) else "$A", 0)
    return _filled(w, _fitting(w, _VECTORS), depth + w.chance(20))


# Statements


def _store(w):
    w.write(f"{_element(w)} {w.pick('=', '=', '=', '+=', '+=', '-=', '*=')} {_number(w)}")


def _update(w):
    if w.chance(25):
        w.scalars.append(w.define(FLOAT, _number(w)))
    else:
        w.write(f"{_scalar(w)} {w.pick('=', '+=', '+=', '*=')} {_number(w)}")


def _swap(w):
    first, second = w.shuffled(_names(w, _VECTOR))[:2]
    if w.chance(25):
        first, second = _element(w), _element(w)
    w.write(f"{first}, {second} = {second}, {first}")


def _bind(w):
    value = _filled(w, _fitting(w, _VIEWS), 0) if w.chance(35) else _vector(w)
    if w.chance(55):
        w.write(f"{_named(w, _VECTOR)} = {value}")
    else:
        _declare(w, _VECTOR, value)


_WHOLE = {
    "$A[:] = $V": 3,
    "$A += $V": 3,
    "$A *= $V": 2,
    "$A[:] = 0.0": 1,
    "$A[1:] = $A[:-1]": 1,
    "$A[1:-1] += $A[2:] * $A[:-2]": 2,
    "$M[$I] = $V": 1,
    "$M[:, $I] *= $V": 1,
    "$M *= $M.T": 1,
}


def _whole(w):
    w.write(_filled(w, _fitting(w, _WHOLE), 2))


def _allocate(w):
    match w.pick("zeros", "zeros", "empty", "empty", "matrix", "list"):
        case "zeros":
            _declare(w, _VECTOR, "np.zeros(n)")
        case "matrix":
            _declare(w, _MATRIX, _filled(w, w.pick("np.zeros((n, n))", "np.outer($A, $A)"), 0))
        case "list":
            _declare(w, _LIST, f"[{_number(w, 1)}]")
        case _:
            value = w.name("v")
            w.write(f"{value} = np.empty(n)")
            _fill(w, value)
            w.locals.append(Array(value, _VECTOR, "float64", LOCAL))


def _fill(w, name=None):
    with w.block(f"for {(index := w.name('i'))} in range(n):"):
        w.enter(Index(index, "n"))
        w.write(f"{name or _named(w, _VECTOR)}[{index}] = {_number(w)}")


def _append(w):
    if not _names(w, _LIST):
        _declare(w, _LIST, f"[{_number(w, 0)}]")
    w.write(f"{_named(w, _LIST)}.append({_number(w)})")


def _body(w):
    for _ in range(w.pick(1, 1, 2, 2, 3)):
        is_full = w.indent >= _DEEPEST or len(w.lines) > 6
        w.weighted(_SIMPLE if is_full else _SIMPLE | _COMPOUND)(w)


def _iteration(w):
    if w.chance(12):
        _leave(w)
    _body(w)
    if w.chance(6):
        _leave(w)


def _leave(w):
    with w.block(f"if {_test(w)}:"):
        w.write(w.pick("break", "continue"))


def _for(w):
    ranges = [*["n"] * 5, "1, n - 1", "1, n - 1", "n - 1, -1, -1", "1, n, 2", "3", "n, 2"]
    for outer in [each.name for each in w.indices if each.extent == "n"]:
        ranges += [outer, f"{outer} + 1, n", f"at[{outer}]", f"{outer}, -1, -2"]
    bounds, name = w.pick(*ranges), w.name("i")
    with w.block(f"for {name} in range({bounds}):"):
        w.enter(Index(name, "n", above=bounds == "1, n - 1"))
        _iteration(w)


def _steps(w):
    with w.block(f"for {(name := w.name('t'))} in range({w.pick('steps', 'steps', '1, steps')}):"):
        w.enter(Index(name, "steps"))
        if w.chance(60):
            _fill(w)
        _iteration(w)
        if w.chance(40):
            w.pick(_swap, _swap, _bind)(w)


def _while(w):
    w.write(f"{(name := w.name('k'))} = 0")
    with w.block(f"while {name} < steps{f' and {_test(w)}' if w.chance(40) else ''}:"):
        w.write(f"{name} += 1")
        w.enter(Index(name, "steps"))
        _iteration(w)


def _if(w):
    with w.block(f"if {_test(w)}:"):
        _body(w)
    if w.chance(40):
        with w.block("else:"):
            _body(w)


def _helper(w):
    """A function of the module, perhaps recursive, and a call of it."""
    name, outer = w.name("helper"), (w.lines, w.locals, w.scalars)
    w.lines, w.scalars = [], []
    w.locals = [Array(each, _VECTOR, "float64", LOCAL) for each in "ab"]
    w.scalars.append(w.define(FLOAT, "c"))
    _body(w)
    if w.chance(50):
        with w.block("if depth > 0:"):
            call = _filled(w, f"{name}($A, $A, $S, depth - 1, n, at, steps)", 0)
            w.write(f"{_scalar(w)} {w.pick('+=', '*=')} math.sin({call})")
        w.pick(_store, _update)(w)
    w.write(f"return {_number(w, 1)}")
    w.prelude.append("\n".join([f"def {name}(a, b, c, depth, n, at, steps):", *w.lines]))
    w.lines, w.locals, w.scalars = outer
    w.calls[FLOAT].append(f"{name}($A, $A, $S, 2, n, at, steps)")
    w.write(f"{_scalar(w)} += {_filled(w, w.calls[FLOAT][-1], 0)}")


_SIMPLE = {_store: 8, _update: 5, _swap: 1, _bind: 2, _whole: 1, _append: 1}
_LOOPS = {_for: 5, _steps: 4, _while: 1}
_COMPOUND = {_for: 6, _while: 1, _if: 3, _allocate: 2, _fill: 1}


def _makers(w, names):
    layouts = {name: w.pick(*["{}"] * 8, "strided({})", "backwards({})") for name in "xym"}
    makers = {}
    for maker, n, steps in (("with_large", 6, 5), ("with_small", 3, w.pick(0, 1, 2, 3))):
        seed = w.random.randrange(1000)
        given = (_ARGUMENTS[name].format(n=n, steps=steps, seed=seed) for name in names)
        values = (layouts.get(name, "{}").format(x) for name, x in zip(names, given, strict=True))
        makers[maker] = f"def {maker}():\n    return {', '.join(values)}"
    return makers


def _options(w):
    """Options to compile with. Most skip the loop optimizer, which is slow and fuzzed elsewhere."""
    skipped = w.weighted({LATE_PASSES: 17, (): 2, (*LATE_PASSES, "inline"): 1})
    return {"stress": w.chance(60), "disable": list(skipped), "verify": w.chance(5)}


def generate(random):
    w = Writer(random)
    w.locals = [Array(name, _VECTOR, "float64", LOCAL) for name in "xy"]
    w.locals += [Array("m", _MATRIX, "float64", LOCAL)] * w.chance(35)
    floats = [*(each.name for each in w.locals), "p"]
    w.write("n = len(x)")
    w.scalars.append(w.define(FLOAT, w.pick("p", "p", "0.0")))
    if w.chance(15):
        _helper(w)
    for _ in range(w.pick(0, 0, 1, 1, 2)):
        w.pick(_allocate, _allocate, _allocate, _bind)(w)
    w.weighted(_LOOPS)(w)
    if w.chance(30):
        w.weighted(_SIMPLE | _COMPOUND | _LOOPS)(w)
    mode = w.weighted({"Gradients": 15, "Pullbacks": 4, "SecondDerivatives": 1})
    total = " + ".join([*(each.name for each in w.scalars), _number(w, 1)])
    if mode == "Pullbacks":
        w.write(f"return {total}, {_vector(w, 0)}")
    else:
        with w.block(f"for i in range({w.pick('n', 'n', '1')}):"):
            w.write(f"{w.scalars[0].name} += {_named(w, _VECTOR)}[i] * {_named(w, _VECTOR)}[i - 1]")
        w.write(f"return {total}")
    names = [*floats, "at", "steps"]
    chosen = sorted({0, *w.shuffled(range(len(floats)))[: w.pick(0, 1, 4, 4)]})
    program = "\n".join([f"def program({', '.join(names)}):", *w.lines])
    comparison = f"partial({mode}, positions={tuple(chosen)})"
    return Case(program, _makers(w, names), _options(w), 1e-9, tuple(w.prelude), comparison)
