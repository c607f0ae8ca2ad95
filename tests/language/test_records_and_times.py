"""Structured arrays, `datetime64` and `timedelta64`."""

import numpy as np
import pytest

from loopwright import UnsupportedError
from tests.support.oracle import assert_agrees, compiled

FIELDS = [
    ("id", "i1"),
    ("x", "f8", 3),
    ("z", "c16"),
    ("at", "M8[s]"),
    ("in", [("a", "u2"), ("b", "f4")]),
]
POINT = np.dtype([("x", "f8"), ("n", "i4")], align=True)
NOON = np.datetime64("2020-02-28T12")


def records(align=False, step=1):
    table = np.zeros(9, np.dtype(FIELDS, align=align))
    table["id"], table["x"], table["z"] = range(9), np.arange(27).reshape(9, 3), 1j
    table["at"], table["in"]["a"] = np.arange(9) * 999, 7
    return (table[::step],)


def updates_in_place(table):
    for row in table:
        row["x"][0] += row["id"] * row["in"]["a"]
        row["z"] *= row[0]
        row["at"] += np.timedelta64(1, "m")
    table["in"]["b"] += table["x"][:, 1]
    table["id"][1:] = table["id"][:-1]
    return table[-1], table[2]["at"], table["x"].sum(axis=0), table.shape, len(table[0])


def moves_records(table):
    table[0], table[1] = table[1], table[0]
    table[2:4] = table[:2]
    return table[table["id"] > 2], table[::-2], table[np.array([1, 1])], table.copy(), table


def makes_records(table):
    points = np.zeros(len(table), POINT)
    for at, row in enumerate(table):
        points[at] = row["x"][2], row["id"]
    x, n = points[1]
    grid = np.zeros((2, 3), dtype=[("a", np.float32), ("b", "i2")])
    grid[1, 2], grid[0]["b"] = (x, n), 4
    return points, grid, np.zeros_like(table), [p[name] for p in points for name in POINT.names]


@pytest.mark.parametrize(
    "function",
    [
        *(updates_in_place, moves_records, makes_records),
        lambda table: table["missing"],
        lambda table: table[9],
    ],
)
def test_structured_arrays(function):
    assert_agrees(function, records, lambda: records(align=True), lambda: records(step=-2))


def moments(date_unit, span_unit):
    dates = np.array(["2020-03-01T01:02:03", "1969-12-31T23:59:59", "NaT", "2021-01-31"], "M8[s]")
    spans = np.array([90, -7, 0, "NaT"], f"m8[{span_unit}]")
    return dates.astype(f"M8[{date_unit}]"), spans


ON_EITHER = {
    "sums": lambda t, d: (t + d, d + t, t - d, t - t, t - NOON, d + d, d - 1, t + 2, -d, abs(d)),
    "order": lambda t, d: (
        t < NOON,
        t >= t,
        t == t + d,
        t != t,
        d > np.timedelta64(1, "h"),
        d <= 0,
    ),
    "scaling": lambda t, d: (d * 3, 2.5 * d, d / 4, d // -4, d / 0.7, d / 0, d * np.inf),
    "ratios": lambda t, d: ((t - NOON) / d, ((t - NOON) // d).astype(float), (t - NOON) % d),
    "units": lambda t, d: (
        t.astype("M8[D]"),
        t.astype("M8[M]"),
        d.astype("m8[h]"),
        d.astype(np.int64),
    ),
    "nat": lambda t, d: (np.isnat(t), t - np.datetime64("NaT", "s")),
}
UNITS = [lambda units=units: moments(*units) for units in (("ns", "m"), ("D", "ms"))]


@pytest.mark.parametrize("name", ON_EITHER)
def test_arithmetic_on_arrays_and_scalars_of_times(name):
    function = ON_EITHER[name]
    assert_agrees(function, *UNITS)
    assert_agrees(lambda t, d: [function(x, y) for x in t for y in d], *UNITS)


def keeps_times(t, d):
    latest, out = NOON, np.empty(len(t), t.dtype)
    for at, moment in enumerate(t):
        latest = max(latest, moment)
        out[at] = latest + np.timedelta64(at, "D")
    d += d[0]
    t[1] = NOON
    return latest, out, t[t > NOON], list(reversed(d))


def with_numpy(t, d):
    ordered = np.sort(t)
    places = np.searchsorted(ordered, t), ordered[:2].searchsorted(NOON, side="right")
    ends = t.min(), t[:2].max(), np.max(t), d[:3].sum(), d.sum()
    return (
        places,
        ends,
        np.diff(t),
        np.where(d > 0, t, NOON),
        np.concatenate((t, t)).reshape(2, -1).T,
    )


@pytest.mark.parametrize("function", [keeps_times, with_numpy])
def test_times(function):
    assert_agrees(function, *UNITS)


def test_a_scalar_argument_keeps_its_unit():
    spans = [np.timedelta64(1, "h"), np.timedelta64(60, "m"), np.timedelta64(30, "2m")]
    assert_agrees(lambda d: (d, NOON + d), *[lambda d=d: (d,) for d in spans])


@pytest.mark.parametrize(
    "function",
    [lambda t, d: t + t, lambda t, d: np.median(d), lambda t, d: int(d[0]), lambda t, d: {d[0]}],
)
def test_what_is_refused(function):
    with pytest.raises(UnsupportedError):
        compiled(function)(*moments("s", "s"))


def test_a_returned_view_has_the_dtype_of_the_view():
    assert_agrees(lambda t, d: (t.view("i8"), d.view(np.int64)), lambda: moments("s", "s"))
