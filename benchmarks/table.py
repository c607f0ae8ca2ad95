"""Markdown tables, printed a row at a time while the kernels are measured."""

from dataclasses import dataclass, field
from statistics import geometric_mean

from benchmarks.timing import MismatchError
from loopwright import UnsupportedError


class Figure(float):
    """Columns of these get a geometric mean and a worst case."""

    worst = max


class Ratio(Figure):
    """A speed-up."""

    worst = min

    def __str__(self):
        return f"{self:.1f}x" if self >= 10 else f"{self:.2f}x"


class Cost(Figure):
    """How many times as long something takes."""

    __str__ = Ratio.__str__


class Seconds(Figure):
    def __str__(self):
        return f"{self:.2f} s"


def milliseconds(seconds):
    return f"{1000 * seconds:.0f}" if seconds >= 0.1 else f"{1000 * seconds:.3g}"


def megabytes(amount):
    return None if amount is None else f"{amount:.1f}"


def _summary(column):
    """The geometric mean and the worst of a column's figures."""
    figures = [cell for cell in column if isinstance(cell, Figure)]
    if not figures:
        return "", ""
    kind = type(figures[0])
    return kind(geometric_mean(figures)), kind.worst(figures)


@dataclass
class Table:
    """The first column names the kernel. A cell that is None was not measured."""

    title: str
    columns: tuple[str, ...]
    rows: dict[str, tuple] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def _print(self, name, cells):
        widths = (max(len(column), 7) for column in self.columns[1:])
        texts = ("-" if cell is None else str(cell) for cell in cells)
        print(f"| {name:18} | {' | '.join(map(str.rjust, texts, widths))} |", flush=True)

    def fill(self, names, cells_of, *, summary=True):
        """Measure and print a row for each name. A kernel that fails does not stop the others."""
        print(f"\n### {self.title}\n")
        self._print(self.columns[0], self.columns[1:])
        self._print("---", ["---:"] * len(self.columns[1:]))
        for name in names:
            try:
                self.rows[name] = cells_of(name)
            except (MismatchError, UnsupportedError) as error:
                self.failures[name] = str(error)
            self._print(name, self.rows.get(name, ["FAILED"] * len(self.columns[1:])))
        if summary and len(self.rows) > 1:
            summaries = map(_summary, zip(*self.rows.values(), strict=True))
            for label, *cells in zip(("geomean", "worst"), *summaries, strict=True):
                self._print(f"**{label} of {len(self.rows)}**", cells)
        for name, reason in self.failures.items():
            print(f"\n{name} failed: {reason}")
        return self

    def ratios(self, column):
        """The column's speed-ups, by kernel."""
        at = self.columns.index(column) - 1
        return {name: row[at] for name, row in self.rows.items() if isinstance(row[at], Ratio)}
