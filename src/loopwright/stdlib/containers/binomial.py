"""`RandomState`'s binomial distribution, by Kachitvichyanukul and Schmeiser's two algorithms."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from loopwright.stdlib.intrinsics import cold

#: Older versions count the losses in integers, which matters beyond 2**53 trials.
_ARE_LOSSES_REAL = np.lib.NumpyVersion(np.__version__) >= "2.4.0rc1"


@cold
def binomial(source: Any, n: int, chance: float) -> int:
    """It counts the rarer outcome, and draws even if the result is certain."""
    p = chance if chance <= 0.5 else 1 - chance
    count = _by_inversion(source, n, p) if p * n <= 30 else _by_rejection(source, n, p)
    return count if chance <= 0.5 else n - count


def _by_inversion(source: Any, n: int, p: float) -> int:
    """BINV. A search that gets ten deviations past the mean starts again."""
    q = 1 - p
    first = math.exp(n * math.log(q))
    most = min(float(n), n * p + 10 * math.sqrt(abs(n * p * q + 1)))
    while True:
        count, mass, level = 0, first, source._double()
        while level > mass and count <= most:
            count += 1
            level, mass = level - mass, (n - count + 1) * p * mass / (count * q)
        if count <= most:
            return count


def _by_rejection(source: Any, n: int, p: float) -> int:
    """BTPE, whose hat is a triangle, two parallelograms and two exponential tails."""
    q, peak = 1 - p, n * p + p
    mode = math.floor(peak)
    radius = math.floor(2.195 * math.sqrt(n * p * q) - 4.6 * q) + 0.5
    middle, height = mode + 0.5, 0.134 + 20.5 / (15.3 + mode)
    left, right = middle - radius, middle + radius
    left_rate = _rate((peak - left) / (peak - left * p))
    right_rate = _rate((right - peak) / (right * q))
    body = radius * (1 + 2 * height)
    with_left = body + height / left_rate
    area = with_left + height / right_rate
    while True:
        place, level = float(source._double()) * area, float(source._double())
        if place <= radius:
            return math.floor(middle - radius * level + place)
        if place <= body:
            x = left + (place - radius) / height
            level = level * height + 1 - abs(mode - x + 0.5) / radius
            if level > 1:
                continue
        elif not level:
            continue
        elif place <= with_left:
            x, level = left + math.log(level) / left_rate, level * (place - body) * left_rate
        else:
            x, level = (
                right - math.log(level) / right_rate,
                level * (place - with_left) * right_rate,
            )
        count = math.floor(x)
        if 0 <= count <= n and _is_under(level, count, mode, n, p):
            return count


def _rate(slope: float) -> float:
    return slope * (1 + slope / 2)


def _is_under(level: float, count: int, mode: int, n: int, p: float) -> bool:
    """Whether `level` is at most the probability of `count` over that of the mode.

    Its integers wrap, as NumPy's do for the largest `n`.
    """
    q, gap = 1 - p, abs(count - mode)
    variance = n * p * q
    if not 20 < gap < variance / 2 - 1:
        odds, ratio = p / q, 1.0
        for at in range(min(count, mode) + 1, max(count, mode) + 1):
            factor = odds * float(np.int64(n) + 1) / at - odds
            ratio = ratio * factor if mode < count else ratio / factor
        return level <= ratio
    if level <= 0:
        return True
    logarithm, estimate = math.log(level), float(-np.int64(gap) * gap) / (2 * variance)
    error = gap / variance * ((gap * (gap / 3 + 0.625) + 1 / 6) / variance + 0.5)
    if not estimate - error <= logarithm <= estimate + error:
        return logarithm < estimate
    trials = float(n) if _ARE_LOSSES_REAL else np.int64(n)
    wins, losses = count + 1.0, float(trials - count + 1)
    usual_wins, usual_losses = mode + 1.0, float(trials + 1 - mode)
    bound = (mode + 0.5) * math.log(usual_wins / wins)
    bound += (n - mode + 0.5) * math.log(usual_losses / losses)
    bound += (count - mode) * math.log(losses * p / (wins * q))
    for x in (usual_wins, usual_losses, wins, losses):
        bound += _stirling_remainder(x)
    return logarithm <= bound


def _stirling_remainder(x: float) -> float:
    """The true series starts with 13860, and two of its uses subtract. The stream has neither."""
    series = 140.0
    for coefficient in (99, 132, 462, 13680):
        series = coefficient - series / (x * x)
    return series / x / 166320
