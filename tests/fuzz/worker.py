"""Run cases in another process, so that a crash or a hang of compiled code is only a verdict."""

import faulthandler
import multiprocessing
import runpy
import tempfile
import traceback
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from loopwright import UnsupportedError

AGREES, REFUSED, DIFFERS, CRASHES, HANGS = "agrees", "refused", "differs", "crashes", "hangs"


@dataclass(frozen=True)
class Verdict:
    """How a case ended. `cause` is one line, alike for faults of a kind; `detail` is all of it."""

    status: str
    cause: str = ""
    detail: str = ""
    passes: tuple[str, ...] = ()
    begun: tuple[str, ...] = ()
    valid: tuple[str, ...] = ()

    @property
    def failed(self):
        """Whether it breaks the promise. A refusal does not, but a run may have only a few."""
        return self.status not in (AGREES, REFUSED)


def _cause(error):
    if error.__cause__ is None and isinstance(error, AssertionError):
        frames = traceback.extract_tb(error.__traceback__)
        files = {Path(frame.filename).name for frame in frames}
        if "oracle.py" in files:
            return "a different outcome"
        if "differences.py" in files:
            return "a different derivative"
    error = error.__cause__ or error
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {frame.name}"


def _judge(script, log, patience):
    """The verdict on a script. A crash or a hang ends the worker, with a traceback in `log`."""
    with open(log, "w") as file:
        faulthandler.enable(file)
        faulthandler.dump_traceback_later(patience, exit=True, file=file)
        comparison = runpy.run_path(script)["comparison"]
        try:
            passes = tuple(comparison.run())
        except UnsupportedError as error:
            return Verdict(REFUSED, "refused", str(error), begun=tuple(comparison.begun))
        except Exception as error:
            detail = "".join(traceback.format_exception(error))
            return Verdict(DIFFERS, _cause(error), detail, begun=tuple(comparison.begun))
        finally:
            faulthandler.cancel_dump_traceback_later()
            faulthandler.disable()
    return Verdict(AGREES, "", "", passes, tuple(comparison.begun), tuple(comparison.valid))


class Worker:
    """A process that judges cases, restarted if it dies. A case hangs after `patience` seconds."""

    def __init__(self, patience=120.0):
        self._patience = patience
        self._folder = tempfile.TemporaryDirectory(prefix="loopwright-fuzz-")
        self._numbers = count()
        self._process = self._start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._process.shutdown()
        self._folder.cleanup()

    @staticmethod
    def _start():
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=500)

    def judge(self, case):
        script = Path(self._folder.name, f"case_{next(self._numbers)}.py")
        script.write_text(case.script())
        log = script.with_suffix(".log")
        log.touch()
        try:
            return self._process.submit(_judge, str(script), log, self._patience).result()
        except BrokenProcessPool:
            self._process.shutdown()
            self._process = self._start()
            detail = log.read_text()
            status = HANGS if detail.startswith("Timeout") else CRASHES
            return Verdict(status, status, detail)
