"""The error that tells a user what cannot be compiled, and what to write instead."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass

#: How many characters of a long source line are shown on each side of the caret.
_CONTEXT = 70


@dataclass(frozen=True)
class Place:
    """A position in a source file. `text` is the whole line; `column` counts its characters."""

    file: str
    line: int
    text: str = ""
    column: int = 0


class UnsupportedError(TypeError):
    """Raised before anything runs, for code that cannot be compiled.

    Its message has at most six lines: the cause, the place, the source line, a caret, the call
    that led there if the place is in a helper, and a rewrite that works. The same follows for each
    of the `others`, which are the function's further causes.
    """

    def __init__(
        self, cause: str, rewrite: str = "", place: Place | None = None, caller: Place | None = None
    ) -> None:
        super().__init__(cause, rewrite, place, caller)
        self.cause = cause
        self.rewrite = rewrite
        self.place = place
        self.caller = caller
        self.others: list[UnsupportedError] = []

    def __str__(self) -> str:
        lines = [_one_line(self.cause)]
        if self.place:
            lines.append(f'  File "{self.place.file}", line {self.place.line}')
            lines += _excerpt(self.place)
        if self.caller:
            lines.append(f'  called from "{self.caller.file}", line {self.caller.line}')
        if self.rewrite:
            lines.append(f"Instead: {_one_line(self.rewrite)}")
        return "\n\n".join(["\n".join(lines), *map(str, self.others)])

    def without_frames(self) -> UnsupportedError:
        """For raising it to the user, to whom the compiler's own frames say nothing."""
        return self.with_traceback(None)

    def _render_traceback_(self) -> list[str]:
        """What IPython shows. The message has the user's lines, and the frames are only ours."""
        return [f"{UnsupportedError.__name__}: {self}"]


class NeedsInterpreter(UnsupportedError):
    """Code that asks for something which only CPython gives, and so is run by CPython."""

    @classmethod
    def for_float_errors(cls, place: Place, caller: Place | None) -> NeedsInterpreter:
        cause = "Compiled code cannot act on floating-point errors, so this runs in CPython"
        return cls(cause, "test the result with `np.isfinite`", place, caller)


class NotCompilable(UnsupportedError):
    """Valid NumPy code for which the compiler has no rule. It falls back also under `njit`."""


class PerformanceWarning(UserWarning):
    """CPython runs a loop that was meant to be compiled."""


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _excerpt(place: Place) -> list[str]:
    text = place.text.rstrip().replace("\t", " ")
    if not text:
        return []
    before, after = text[: place.column].lstrip(), text[place.column :]
    if not before:
        after = after.lstrip()
    if len(before) > _CONTEXT:
        before = "..." + before[-_CONTEXT:]
    if len(after) > _CONTEXT:
        after = after[:_CONTEXT] + "..."
    return [f"    {before}{after}", f"    {' ' * sum(map(_width, before))}^"]


def _width(character: str) -> int:
    """The cells that a terminal gives to a character."""
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1
