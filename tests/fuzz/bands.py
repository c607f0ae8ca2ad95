"""Nests that are tiled across their dependences or run in turns, and near misses of those."""

from tests.fuzz.expressions import shifted
from tests.fuzz.idioms import flaw, some_extents, sometimes
from tests.fuzz.statements import loop, loops
from tests.fuzz.writer import FLOAT, INPUT, OUTPUT


def _work_array(w, axes, kind):
    """The name of an array to update in place: an argument, or a copy of one."""
    if w.chance(50):
        return w.array(axes, kind, OUTPUT).name
    w.results.append(w.define(kind, f"{w.array(axes, kind, INPUT).name}.copy()").name)
    return w.results[-1]


def _mixed(w, kind, terms):
    return f"0.3 * ({' + '.join(terms)})" if kind == FLOAT else f"({' + '.join(terms)}) // 4"


def _neighbours(w, array, indices, reach):
    def one():
        return ", ".join(shifted(i.name, w.random.randint(-reach, reach)) for i in indices)

    return [f"{array}[{one()}]" for _ in range(w.pick(1, 2, 3))]


def time_steps(w):
    """Sweeps over buffers that take turns, are copied back, or are updated in place."""
    kind, axes, reach = w.kind(), some_extents(w, 1, 2, 2, 2, 3), w.pick(1, 1, 2)
    first = _work_array(w, axes, kind)
    others = [w.define(kind, f"{first}.copy()").name for _ in range(w.pick(1, 1, 2))]
    buffers, total = [first, *others], w.define(kind, "0").name
    way, step = w.pick("turns", "turns", "sweeps", "sweeps", "copy", "in place"), w.name("t")

    def sweep(target, source):
        with loops(w, axes, margin=reach) as indices:
            at = ", ".join(index.name for index in indices)
            terms = [*_neighbours(w, source, indices, reach), f"{w.pick(*buffers)}[{at}]"]
            with sometimes(w):
                w.write(
                    f"{target}[{at}] = {_mixed(w, kind, terms + [f'{step} % 3'] * w.chance(20))}"
                )
            if w.chance(10):
                w.write(f"{total} = max({total}, abs({target}[{at}]))")
            flaw(w)
        if w.chance(30):
            edge, inside = w.pick((0, 1), (-1, -2), (0, -2))
            w.write(f"{target}[{edge}] = {target}[{inside}]")

    with w.block(
        f"for {step} in range({w.pick('', '1, ')}{w.pick(2, 3)} * steps + {w.pick(0, 1)}):"
    ):
        if way == "copy":
            w.write(f"{others[0]}_old = {first}.copy()")
            sweep(first, f"{others[0]}_old")
        else:
            sweep(first if way == "in place" else others[0], first)
        if way == "sweeps":
            sweep(first, others[0])
        if way == "turns":
            w.write(f"{', '.join(buffers)} = {', '.join([*others, first])}")
    w.results += [*others, total]


def grid_recurrence(w):
    kind, axes = w.kind(), some_extents(w, 2, 2, 2, 3)
    table, best = _work_array(w, axes, kind), w.define(kind, "0").name
    with loops(w, axes, margin=1) as indices:
        *outer, last = (index.name for index in indices)
        here, before = (", ".join([*outer, each]) for each in (last, f"{last} - 1"))
        terms = [f"{table}[{before}]", *_neighbours(w, table, indices, 1)]
        w.write(f"{table}[{here}] = {_mixed(w, kind, terms)}")
        if w.chance(30):
            w.write(f"{best} = {w.pick('max({}, abs({}))', '{} + {}').format(best, terms[0])}")
        flaw(w)
    w.results.append(best)


def triangle(w):
    """A solve or a factorisation, with the sums in a variable or in place."""
    kind, n = w.kind(), w.pick(*w.extents)
    A = _work_array(w, (n, n), kind)

    def reduced(place, ends, left, right):
        total = w.define(kind, place).name if w.chance(50) else place
        with w.block(f"for k in range({ends}):"):
            w.write(f"{total} -= {_mixed(w, kind, [f'{left} * {right}'])}")
        return total

    def divided(total, pivot):
        return f"{total} / (2 + abs({pivot}))" if kind == FLOAT else f"{total} % 5 + {pivot} % 3"

    def near(index):
        return w.pick("i", "j", "k") if w.chance(w.mischief) else index

    way = w.pick("forward", "backward", "cholesky", "lu", "gauss")
    w.deepest = max(w.deepest, 2 if way.endswith("ward") else 3)
    if way.endswith("ward"):
        x, is_forward = _work_array(w, (n,), kind), way == "forward"
        with w.block(f"for i in range({n if is_forward else f'{n} - 1, -1, -1'}):"):
            ends = ("i", "i + 1", "i - 1, -1, -1") if is_forward else (f"{n} - 1, i, -1", f"i, {n}")
            total = reduced(
                f"{x}[i]", w.pick(ends[0], *ends), f"{A}[{w.pick('i, k', 'k, i')}]", f"{x}[k]"
            )
            w.write(f"{x}[i] = {divided(total, f'{A}[i, i]')}")
    elif way == "gauss":
        with w.block(f"for k in range({n}):"), w.block(f"for i in range(k + 1, {n}):"):
            factor = w.define(kind, divided(f"{A}[i, k]", f"{A}[k, k]")).name
            row = near("k")
            with w.block(f"for j in range({w.pick('k', 'k + 1')}, {n}):"):
                w.write(f"{A}[i, j] -= {_mixed(w, kind, [f'{factor} * {A}[{row}, j]'])}")
    else:
        right = f"{A}[{near('k')}, j]" if way == "lu" else f"{A}[j, {near('k')}]"
        with w.block(f"for i in range({n}):"):
            with w.block(f"for j in range({w.pick('i', 'i', 'i + 1')}):"):
                total = reduced(f"{A}[i, j]", "j", f"{A}[{near('i')}, k]", right)
                w.write(f"{A}[i, j] = {divided(total, f'{A}[j, j]')}")
            if way == "lu":
                with w.block(f"for j in range(i, {n}):"):
                    w.write(f"{A}[i, j] = {reduced(f'{A}[i, j]', 'i', f'{A}[i, k]', right)}")
            elif kind == FLOAT:
                w.write(f"{A}[i, i] = math.sqrt({w.pick(1, 9)} + {A}[i, i])")


def two_passes(w):
    """A matrix is read along its rows, and then summed down its columns."""
    kind, axes = w.kind(), some_extents(w, 2)
    A, x = w.array(axes, kind, INPUT).name, w.array(axes[1:], kind, INPUT).name
    y, z = (_work_array(w, (extent,), kind) for extent in axes)
    with loop(w, axes[0]) as i:
        with loop(w, axes[1]) as j:
            w.write(f"{y}[{i.name}] += {A}[{i.name}, {j.name}] * {x}[{j.name}]")
        flaw(w)
    with loops(w, w.pick(axes, axes[::-1]), margin=w.pick(0, 0, 1)) as indices:
        i, j = (each.name for each in indices[:: 1 if indices[0].extent == axes[0] else -1])
        w.write(f"{z}[{j}] += {A}[{i}, {j}] * {y}[{i}{w.pick('', '', ' - 1', ' + 1')}]")


def complex_rows(w):
    axes = some_extents(w, 1, 2)
    source = w.array(axes, w.kind(), INPUT).name
    z = w.define(FLOAT, f"({source} + 0.5j).astype(np.complex{w.pick(64, 128, 128)})").name
    made = w.define(FLOAT, f"{z}.copy(){w.pick('', '', '[::-1]')}").name
    with loops(w, axes, margin=w.pick(0, 1)) as indices:
        at = ", ".join(index.name for index in indices)
        with sometimes(w, 30):
            w.write(f"{made}[{at}] = {z}[{at}] * {w.pick(z, made)}[{at}{w.pick('', ' - 1')}] + 1j")
    test = f"{made}.real {w.pick('<', '>')} {w.pick(-0.9, 0.2, 9)}"
    w.results += [made, f"({test}).{w.pick('any', 'all')}()"]


def sealed_body(w):
    """Each iteration has a recursion or a list of its own."""
    kind, axes, helper = w.kind(), some_extents(w, 2), w.name("walk")
    A, out = w.array(axes, kind, INPUT).name, _work_array(w, axes[:1], kind)
    w.function(f"def {helper}(a, k):", [f"return a[0] if k < 1 else a[k] + {helper}(a, k // 2)"])
    with loop(w, axes[0]) as i:
        if w.chance(50):
            source = w.pick(*[f"{A}[{i.name}]"] * 3, out)
            value = f"{helper}({source}, {w.pick(i.name, f'{axes[1]} - 1')})"
        else:
            kept = w.define(kind, f"sorted(x for x in {A}[{i.name}] if x > {w.pick(0, -99)})").name
            value = f"{kept}[len({kept}) // 2]"
        flaw(w)
        w.write(f"{out}[{i.name}] {w.pick('=', '+=')} {value}")


def unused_results(w):
    """A recursion with two results, of which the caller may use either or both."""
    kind, axes, helper = w.kind(), some_extents(w, 1), w.name("pair")
    A, out = w.array(axes, kind, INPUT).name, _work_array(w, axes, kind)
    ends = [w.pick("a[k]", "c", "a[k - 1] - c", "a[k + 1]", "a[:k + 1].max()") for _ in range(2)]
    steps = [w.pick("x + a[k]", "y + a[k]", "x - y", "x", "y", "c") for _ in range(2)]
    lines = ["if k < 1:", f"    return {', '.join(ends)}", f"x, y = {helper}(a, k // 2, c)"]
    w.function(f"def {helper}(a, k, c):", [*lines, f"return {', '.join(steps)}"])
    with loop(w, axes[0]) as i:
        call = f"{helper}({A}, {i.name}, {A}[0])"
        w.write(f"{out}[{i.name}] = {w.pick(f'{call}[0]', f'{call}[1]', f'max({call})')}")


BANDS = {
    unused_results: 2,
    sealed_body: 3,
    time_steps: 6,
    grid_recurrence: 3,
    triangle: 5,
    two_passes: 2,
    complex_rows: 2,
}
