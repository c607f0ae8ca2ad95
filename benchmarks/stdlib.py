"""`jit` on pure functions of the standard library: the same results, and how much slower at worst.

Each function gets the first arguments from a pool with which CPython takes at least 10 µs, or else
the slowest ones that it accepts.
"""

import contextlib
import copy
import importlib
import inspect
import itertools
import signal
import statistics
import sys
import time
import warnings
from types import FunctionType

from loopwright import jit

_MODULES = """
base64 calendar colorsys copy difflib email._encoded_words email._header_value_parser
email._parseaddr email.base64mime email.quoprimime email.header encodings.idna encodings.punycode
fnmatch html html.parser json.encoder json.decoder ntpath posixpath pprint quopri re._parser shlex
statistics string stringprep textwrap tomllib._parser urllib.parse xml.sax.saxutils _pydecimal
heapq ipaddress wsgiref.util http.cookies opcode ast
"""
#: These print, read files or change settings.
_IMPURE = """
main test pr pp set clear real abs exist is expand mount same _get_default _joinreal lexists
relpath firstweekday _cached _deco _parse_args _perf _test encode decode _input format
"""
_WORDS = "the quick, brown <fox> jumps/over the-lazy %41dog\n" * 12
_NUMBERS = [(n * 37 % 101) / 7 + 1 for n in range(400)]
POOL = (
    _WORDS,
    _NUMBERS,
    7,
    _WORDS.encode(),
    _WORDS.split(),
    "a",
    0.25,
    "QUJD" * 90,
    2020,
    "x@y.org",
)
_LONG_CALL = 10e-6


def _timed(function, arguments, runs):
    best = float("inf")
    for fresh in [copy.deepcopy(arguments) for _ in range(runs)]:
        start = time.perf_counter()
        result = function(*fresh)
        best = min(best, time.perf_counter() - start)
    return best, repr((list(result) if inspect.isgenerator(result) else result, fresh))


def _give_up(*_):
    raise TimeoutError


def _arguments_for(function):
    count, found = function.__code__.co_argcount - len(function.__defaults__ or ()), []
    for arguments in itertools.product(POOL, repeat=count) if 0 < count <= 3 else ():
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with contextlib.suppress(Exception):
            seconds, result = _timed(function, arguments, 2)
            found += [(seconds, arguments)] * (" at 0x" not in result)
        signal.setitimer(signal.ITIMER_REAL, 0)
        if found and found[-1][0] >= _LONG_CALL:
            break
    return max(found, key=lambda pair: pair[0])[1] if found else None


def _functions():
    for module in map(importlib.import_module, _MODULES.split()):
        for name, function in list(vars(module).items()):
            is_own = isinstance(function, FunctionType) and function.__module__ == module.__name__
            if is_own and not name.startswith(tuple(_IMPURE.split())):
                yield f"{module.__name__}.{name}", function


def main():
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, _give_up)
    ratios, count, whole, wrong = {}, 0, 0, []
    for name, function in _functions():
        if (sys.argv[1:] and name not in sys.argv) or not (arguments := _arguments_for(function)):
            continue
        fast = jit(function, cache=False)
        try:
            is_right = _timed(fast, arguments, 1)[1] == _timed(function, arguments, 1)[1]
        except Exception as error:
            is_right, name = False, f"{name} ({type(error).__name__}: {error})"
        count, whole, wrong = (
            count + 1,
            whole + bool(fast.compilations),
            wrong + [name] * (not is_right),
        )
        if is_right:
            rounds = [[_timed(f, arguments, 20)[0] for f in (fast, function)] for _ in range(4)]
            ours, plain = map(min, zip(*rounds[1:], strict=True))
            ratios |= {name: ours / plain} if plain >= _LONG_CALL else {}
    print(f"{count} functions, of which {whole} compile whole. Different results: {len(wrong)}.")
    print(*wrong, sep="\n")
    mean = statistics.geometric_mean(ratios.values())
    print(
        f"Of the {len(ratios)} calls of at least 10 µs, the time is {mean:.2f} of CPython's. Worst:"
    )
    for name in sorted(ratios, key=ratios.get)[:-11:-1]:
        print(f"| {name} | {ratios[name]:.2f} |")
    return 1 if wrong else 0
