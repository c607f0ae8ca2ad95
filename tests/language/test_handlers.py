"""`try`, and `match`."""

import enum
import math
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pytest

from tests.support.oracle import assert_agrees, compiled


class Stalled(ArithmeticError):
    pass


def skips_bad_items(a):
    total, bad = 0, []
    for at, x in enumerate(a.tolist()):
        try:
            total += 1
            total += math.log(x) / (x - 3)
        except ZeroDivisionError:
            continue
        except (ValueError, KeyError):
            bad.append(at)
        else:
            total *= 2
    return total, bad


def sees_the_arrays_as_they_were_left(a):
    out, i = np.zeros(len(a) + 9), -1
    try:
        for i in range(len(out)):
            out[i] = 1
            a[i] *= 2
    except LookupError:
        return out, i
    return None


def cleans_up(a):
    log = []
    for x in a:
        try:
            try:
                if x < 0:
                    raise Stalled(int(x))
                if x == 3:
                    continue
                if x > 8:
                    break
            finally:
                log.append(x)
        except ArithmeticError as error:
            log.append(str(error))
    return log


def returns_through_finally(a):
    try:
        return a[int(a[0])]
    except IndexError:
        return "outside"
    finally:
        a[0] = -1
        if a[1] == 3:
            return 0  # noqa: B012


def raises_again(a):
    try:
        a[20] = 1
    except IndexError:
        try:
            _ = 1 // (len(a) - len(a))
        except ZeroDivisionError:
            a[0] = 5
        raise


def raises_another(a):
    try:
        return int(str(a[0]) + "x")
    except ValueError as error:
        raise Stalled(f"no: {error}") from error


def counts_by_asking(a):
    counts = {}
    for word in [f"w{int(x) % 3}" for x in a]:
        try:
            counts[word] += 1
        except KeyError:
            counts[word] = 1
    return counts


def singular(a):
    try:
        return np.linalg.solve(np.ones((2, 2)) + np.eye(2) * (a[0] - 2), a[:2])
    except np.linalg.LinAlgError:
        return None


def forgets_the_name(a):
    try:
        a[99]
    except Exception as error:
        pass
    return error  # noqa: F821


def unbound_after_an_error(a):
    try:
        x = a[int(a[0])]
    except:  # noqa: E722
        a[0] = 0
    return x


def too_large(a):
    try:
        return int(a[0] * np.inf)
    except OverflowError:
        return -1


def countdown(n):
    try:
        return 1 // n and countdown(n - 1) or countdown(n - 1)  # noqa: RUF021
    except ZeroDivisionError:
        if n < 3:
            raise
        return n


@dataclass
class Move:
    step: float
    turns: int = 0


class Mode(enum.Enum):
    FAST = 1


Pair = namedtuple("Pair", "left right")


def described(thing):
    match thing:
        case None | False:
            return "nothing"
        case 0 | 1 as bit:
            return bit
        case int(n) | float(n) if n > 8:
            return -n
        case "stop" | Mode.FAST:
            return "known"
        case Move(step, turns=0) | Pair(step, _):
            return step
        case [first, *middle, (x, y)]:
            return first, middle, x + y
        case [] | [_]:
            return "short"
        case {"size": size}:
            return size
    return "other"


def matches(a):
    things = (None, True, 0, a[0], 12, "stop", "go", Mode.FAST, Move(a[1]), Move(1, 1), Pair(2, 3))
    others = ((1, 2, 3, (4, 5)), [[1], [2, 3]], [a[0]], {"size": 3}, {"other": 1}, a[:0].size)
    return [described(thing) for thing in things + others]


def reads_until(a):
    at = 0
    while (x := a[at]) != 3:
        at += 1
    return at, x


@pytest.mark.parametrize(
    "function",
    [
        *(skips_bad_items, sees_the_arrays_as_they_were_left, cleans_up, returns_through_finally),
        *(raises_again, raises_another, counts_by_asking, singular, forgets_the_name),
        *(unbound_after_an_error, too_large, matches, reads_until),
        lambda a: countdown(len(a)),
    ],
)
def test_the_outcome_is_cpythons(function):
    rows = [[2, 3, -1, 5, 9, 4], [20, 1, 0], [3, 3], range(5000)]
    assert_agrees(function, *[lambda row=row: (np.array(row, float),) for row in rows])


def test_an_error_that_python_would_not_raise_is_not_caught():
    def squared(n):
        try:
            return n * n
        except Exception:
            return 0

    with pytest.raises(OverflowError, match="64-bit"):
        compiled(squared)(2**40)


def test_a_caught_error_is_one_object():
    def kept(errors):
        try:
            raise Stalled(1, 2.5)
        except Stalled as error:
            errors.append(error)
            raise

    errors = []
    with pytest.raises(Stalled) as caught:
        compiled(kept)(errors)
    assert errors == [caught.value]
    assert caught.value.args == (1, 2.5)


def test_no_jump_in_a_finally_swallows_an_overflow():
    def power(n):
        result = 1
        try:
            for _ in range(60):
                result *= n
        finally:
            return result  # noqa: B012

    assert compiled(power)(2) == 2**60
    with pytest.raises(OverflowError):
        compiled(power)(3)
