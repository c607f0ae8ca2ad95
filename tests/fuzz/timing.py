"""Times random nests with and without the polyhedral passes: `python -m tests.fuzz.timing`."""

import argparse
import io
import math
import random
import runpy
import signal
import statistics
import time
from contextlib import redirect_stdout, suppress
from functools import partial
from pathlib import Path

from loopwright import njit
from tests.fuzz.arguments import argument_makers, timed_calls
from tests.fuzz.cases import NESTS, generate

_SLOWER = 1.25
#: Below this many seconds, a guard or the noise may well be a quarter of the call.
_SHORTEST = 20e-6
#: A call is interrupted after this many seconds, since array code inside loops can take hours.
_LONGEST = 4.0


def _interrupt(*_):
    raise TimeoutError


def _seconds(function, make):
    arguments = make()
    signal.signal(signal.SIGALRM, _interrupt)
    signal.setitimer(signal.ITIMER_REAL, _LONGEST)
    start = time.perf_counter()
    try:
        with suppress(TimeoutError):
            function(*arguments)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return time.perf_counter() - start


def _slowdown(pair, make):
    """The ratio of the pair's best times. A first one that looks slower is timed more often."""
    if _seconds(pair[1], make) >= _LONGEST:
        return None
    pair[0](*make())  # It compiles, which must not be interrupted.
    best = [math.inf, math.inf]
    for turn in range(12):
        best = [min(old, _seconds(each, make)) for old, each in zip(best, pair, strict=True)]
        if turn >= 2 and best[0] <= _SLOWER * best[1]:
            break
    return best[0] / best[1] if best[0] >= _SHORTEST else None


def slowdowns(script):
    """The slowdown for each shape at which the program raises nothing and takes long enough."""
    comparison, found = runpy.run_path(str(script))["comparison"], {}
    pair = [njit(comparison.program, cache=False, disable=names) for names in ([], ["regions"])]
    for make in comparison.makers:
        try:
            with redirect_stdout(io.StringIO()):
                found[make.__name__] = _slowdown(pair, make)
        except (ArithmeticError, AssertionError, LookupError, NameError, TypeError, ValueError):
            continue
    return {shape: ratio for shape, ratio in found.items() if ratio}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--failures", type=Path, default=Path("fuzz-failures"))
    options, ratios, slower = parser.parse_args(), [], 0
    options.failures.mkdir(exist_ok=True)
    for number in range(options.programs):
        choices = random.Random(f"{options.seed} {number}")
        case = generate(choices, NESTS, partial(argument_makers, calls=timed_calls))
        script = options.failures / f"slower_{options.seed}_{number}.py"
        script.write_text(case.script())
        found = slowdowns(script)
        ratios += found.values()
        if worse := {shape: round(x, 2) for shape, x in found.items() if x > _SLOWER}:
            slower += 1
            print(script, worse, flush=True)
        else:
            script.unlink()
    print(f"{slower} of {options.programs} programs are over {_SLOWER} times slower at some shape.")
    print(f"Geomean speed-up of {len(ratios)} calls: {1 / statistics.geometric_mean(ratios):.2f}")
    raise SystemExit(slower > 0)


if __name__ == "__main__":
    main()
