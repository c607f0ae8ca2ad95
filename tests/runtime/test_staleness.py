"""Whatever compiled code relies on may change, and the next call gives the new answer."""

import enum
import types
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pytest

from loopwright import UnsupportedError, jit
from tests.support.calls import imported
from tests.support.oracle import assert_same_outcome, compiled, outcome_of
from tests.support.processes import output_of, write


def agrees(fast, *arguments):
    """Compare with CPython twice: the first call after a change takes another path."""
    for _ in range(2):
        assert_same_outcome(outcome_of(fast, arguments), outcome_of(fast.py_func, arguments))


OFFSET = 1


def doubled(x):
    return x * 2


def test_a_global_a_helper_and_a_cell_are_rebound(monkeypatch):
    def shifted(x):
        return doubled(x) + OFFSET + captured

    captured, fast = 100, jit(shifted)
    assert fast(5) == 111
    for value in (2, 3, 4, 2.5):
        monkeypatch.setitem(globals(), "OFFSET", value)
        assert fast(5) == 110 + value
    monkeypatch.setitem(globals(), "doubled", lambda x: x * 3)
    captured = 200
    assert fast(5) == 217.5


class Settings:
    rate = 2.0


@pytest.mark.parametrize(
    "make", [object, Settings, lambda: lambda: 0, lambda: type("T", (), {}), lambda: "-".join("ab")]
)
def test_identity_follows_a_rebinding(make):
    first = chosen = make()
    fast = compiled(lambda x: x + 1 if chosen is first else x - 1)
    agrees(fast, 0)
    chosen = make()
    agrees(fast, 0)
    chosen = first
    agrees(fast, 0)


def test_identity_of_an_argument():
    name = "-".join("ab")
    fast = compiled(lambda given: given is name)
    for given in (name, "-".join("ab"), name, "c"):
        agrees(fast, given)


def test_two_names_for_one_object_come_to_name_two():
    left = right = Settings()

    def rate(of):
        return of.rate

    fast = compiled(lambda: rate(left) * 10 + rate(right))
    agrees(fast)
    right = Settings()
    right.rate = 5.0
    agrees(fast)


Point = namedtuple("Point", "x y")
Spin = enum.Enum("Spin", "UP DOWN")


@pytest.mark.parametrize("items", [[Point(1.0, 2.0)], list(Spin)])
def test_a_list_outlives_the_name_of_its_items_class(items, monkeypatch):
    def first(items):
        return items[0]

    def check():
        result = jit(first, nopython=True)(items)
        assert (type(result), result) == (type(items[0]), items[0])

    check()
    monkeypatch.setitem(globals(), "Point", namedtuple("Point", "x y"))
    monkeypatch.setitem(globals(), "Spin", enum.Enum("Spin", "UP DOWN"))
    check()
    monkeypatch.delitem(globals(), type(items[0]).__name__)
    check()


def test_two_classes_of_one_name():
    kind = type("Kind", (), {})
    thing = kind()
    fast = compiled(lambda: isinstance(thing, kind))
    agrees(fast)
    kind = type("Kind", (), {})
    agrees(fast)
    thing.__class__ = kind
    agrees(fast)


@pytest.mark.parametrize("decorate", [lambda function: function, jit])
def test_defaults_are_replaced(decorate):
    @decorate
    def scaled(x, factor=2.0, *, shift=1.0):
        return x * factor + shift

    fast = compiled(lambda x: scaled(x))
    agrees(fast, 1.0)
    for defaults in [(3.0,), (7.0, 4.0), (5,), (np.arange(2.0),), None, (), (6.0,)]:
        scaled.__defaults__ = defaults
        agrees(fast, 1.0)
    scaled.__kwdefaults__["shift"] = 2.0
    agrees(fast, 1.0)
    for keywords in [{"shift": 3.0, "factor": 0.0}, None, {}]:
        scaled.__kwdefaults__ = keywords
        agrees(fast, 1.0)
    scaled.__kwdefaults__["shift"] = 4.0
    assert fast(1.0) == 10.0


def test_the_compiled_functions_own_defaults_and_code_are_replaced():
    fast = compiled(lambda x, y=1: x + y)
    assert fast(1) == 2
    fast.__defaults__ = (5,)
    assert fast(1) == 6
    fast.__code__ = (lambda x, y: x * y).__code__
    assert fast(2) == 10
    fast.__code__ = (lambda x, y, *, z: x - y - z).__code__
    fast.__kwdefaults__ = {"z": 100}
    assert (fast(2, 1), fast(2, z=0)) == (-99, -3)


def test_a_helpers_code_is_replaced():
    helper = lambda x: x + 1
    fast = compiled(lambda x: helper(x))
    agrees(fast, 3)
    helper.__code__ = (lambda x: x * 7).__code__
    agrees(fast, 3)


@pytest.mark.parametrize(
    "reader",
    [
        lambda thing, kind: lambda: kind.rate,
        lambda thing, kind: lambda: thing.rate,
        lambda thing, kind: lambda: type(thing).rate,
    ],
)
def test_class_attributes(reader):
    base = type("Base", (), {"rate": 1.0})
    kind = type("Kind", (base,), {})
    thing = kind()
    fast = compiled(reader(thing, kind))
    agrees(fast)
    for owner, rate in [(base, 2.0), (kind, 0.0), (kind, -0.0), (thing, 4), (kind, np.ones(2))]:
        owner.rate = rate
        agrees(fast)


def test_the_attributes_of_a_named_tuples_class():
    class Point(namedtuple("Point", "x")):
        scale = 1.0

    origin = Point(2.0)
    for function in (lambda: type(origin).scale, lambda: type(Point(1.0)).scale):
        fast = compiled(function)
        agrees(fast)
        Point.scale += 1
        agrees(fast)


def test_a_helpers_cell_and_a_shadowed_builtin():
    def make(k):
        return lambda x: abs(x) * k

    helper = types.FunctionType(make(0).__code__, {}, closure=(types.CellType(2),))
    fast = compiled(lambda x: helper(x))
    agrees(fast, -3)
    helper.__closure__[0].cell_contents = 5
    agrees(fast, -3)
    helper.__globals__["abs"] = float
    agrees(fast, -3)


def test_a_number_keeps_its_type_and_sign():
    number = 1
    fast = compiled(lambda: number)
    for number in (1, True, 1.0, np.float32(1), 0.0, -0.0, float("nan"), 1j, np.int8(1), 1):
        agrees(fast)


def test_the_object_itself_is_returned_and_printed(capsys):
    @dataclass
    class Label:
        text: str

    def show():
        print(label)
        return label

    fast = compiled(show)
    for label in (Label("a"), Label("b"), Label("b")):
        assert fast() is label
        assert capsys.readouterr().out == f"{label}\n"


def test_the_truth_of_an_object_is_not_compiled_in():
    class Queue:
        size = 0

        def __call__(self):
            return self.size

        __len__ = __call__

    queue = Queue()
    fast = compiled(lambda: 1 if queue else 0)
    for queue.size in (0, 1, 2, 0):
        agrees(fast)


SCRIPT = """
    import enum, sys
    import numpy as np
    from loopwright import jit

    second = sys.argv[1] == "second"

    class Box:
        rate = 3.0 if second else 2.0
        def __repr__(self):
            return sys.argv[1]

    class Mode(str, enum.Enum):
        ON = sys.argv[1]

    def scaled(x, factor=Box.rate):
        return x * factor

    A = Box()
    B = Box() if second else A
    FIT = np.poly1d([2.5, 0] if second else [2, 0])

    for function in (
        lambda: FIT(10),
        lambda: A is B,
        lambda: A,
        lambda: type(A).rate,
        lambda: Mode.ON == "first",
        lambda: scaled(1.0),
    ):
        got, expected = jit(function)(), function()
        assert type(got) is type(expected) and got == expected, (got, expected)
"""


def test_another_process_has_other_objects(tmp_path):
    write(tmp_path, "main.py", SCRIPT)
    for run in ("first", "second"):
        output_of(tmp_path, "main.py", run)


HELPER = """\
def helper(x, /):
    s = 0.0
    for i in range(3):
        if x > 0:
            s += 1.0
        s += 10.0
    s += 100.0
    return s + second(x)

first, second = (lambda x: x + 1), (lambda x: x + 2)
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("s += 10.0", "    s += 10.0"),
        ("s += 100.0", "    s += 100.0"),
        ("    s += 10.0", "s += 10.0"),
        ("10.0", "20.00"),
        ("(x, /)", "(*, x) "),
    ],
)
def test_a_helper_edited_after_import_is_compiled_as_it_was_loaded(tmp_path, old, new):
    path = write(tmp_path, "edited.py", HELPER)
    helper = imported(path).helper
    path.write_text(HELPER.replace(old, new))
    agrees(compiled(lambda x: helper(x)), -1.0)


def test_one_that_cannot_be_decompiled_is_refused_until_the_edit_is_undone(tmp_path):
    text = HELPER.replace("s = 0.0", "s = sum([0.0 for _ in range(2)])")
    path = write(tmp_path, "edited.py", text)
    helper = imported(path).helper
    fast = compiled(lambda x: helper(x))
    path.write_text(text.replace("10.0", "20.00"))
    with pytest.raises(UnsupportedError, match="not the code that Python has loaded"):
        fast(-1.0)
    path.write_text(text)
    agrees(fast, -1.0)


def test_edits_that_leave_the_loaded_code_in_the_file(tmp_path):
    path = write(tmp_path, "edited.py", HELPER)
    helper = imported(path).helper
    swapped = HELPER.replace("+ 1), (lambda x: x + 2)", "+ 2), (lambda x: x + 1)")
    path.write_text(swapped.replace("s = 0.0", "s  =  0.0  # a comment"))
    agrees(compiled(lambda x: helper(x)), -1.0)
