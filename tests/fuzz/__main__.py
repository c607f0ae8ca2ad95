"""Compare random programs, compiled, with CPython, and save those that differ as scripts."""

import argparse
import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.fuzz.campaign import Tally, numbered_case
from tests.fuzz.shrink import shrink
from tests.fuzz.worker import AGREES, Worker

#: How many failures of one cause are shrunk. The rest are saved as they are.
_SHRUNK_PER_CAUSE = 5


def _parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--programs", type=int, default=200, help="how many to run")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--first", type=int, default=0, help="the number of the first program")
    parser.add_argument("--jobs", type=int, default=1, help="how many run at a time")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop after this long")
    parser.add_argument("--failures", type=Path, default=Path("fuzz-failures"), metavar="FOLDER")
    parser.add_argument("--shrink", type=float, default=20, help="seconds to spend on a failure")
    parser.add_argument("--patience", type=float, default=60, help="seconds until a program hangs")
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--split", action="store_true", help="add a call that cannot be compiled")
    kinds.add_argument("--derivatives", action="store_true", help="compare with dual numbers")
    return parser.parse_args()


def _save(path, case, verdict):
    path.parent.mkdir(parents=True, exist_ok=True)
    story = "".join(f"# {line}\n" for line in verdict.detail.splitlines())
    path.write_text(f"{case.script()}\n{story}", encoding="utf-8")


def _work(settings, numbers, deadline, tally, causes):
    """Take numbers from an iterator that all jobs share."""
    with Worker(settings.patience) as worker:
        for number in numbers:
            if time.monotonic() > deadline:
                break
            case = numbered_case(settings.seed, number, settings.split, settings.derivatives)
            tally.add(verdict := worker.judge(case))
            if verdict.status != AGREES:
                if verdict.failed:
                    causes[verdict.cause] += 1
                    if causes[verdict.cause] <= _SHRUNK_PER_CAUSE:
                        case, verdict = shrink(case, verdict, worker.judge, settings.shrink)
                path = settings.failures / f"{verdict.status}_{settings.seed}_{number}.py"
                _save(path, case, verdict)
                print(f"{path}: {verdict.cause}", flush=True)
            if number % 500 == 499:
                print(dict(tally.statuses), flush=True)


def main():
    settings = _parse_arguments()
    os.environ.setdefault("LOOPWRIGHT_NUM_THREADS", "2")
    os.environ.pop("LOOPWRIGHT_DISABLE_JIT", None)
    deadline = time.monotonic() + settings.seconds
    numbers = iter(range(settings.first, settings.first + settings.programs))
    tally, causes = Tally(), Counter()
    with ThreadPoolExecutor(settings.jobs) as pool:
        shared = settings, numbers, deadline, tally, causes
        for job in [pool.submit(_work, *shared) for _ in range(settings.jobs)]:
            job.result()
    print(tally)
    for cause, number in causes.most_common():
        print(f"{number} failed: {cause}")
    return 1 if causes else 0


if __name__ == "__main__":
    raise SystemExit(main())
