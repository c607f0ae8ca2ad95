"""Run many seeded cases, and count what they reached."""

from collections import Counter
from dataclasses import dataclass, field
from random import Random

from tests.fuzz import differentiable
from tests.fuzz.cases import PASSES, generate, with_a_foreign_call
from tests.fuzz.worker import AGREES


def numbered_case(seed, number, split=False, derivatives=False):
    random = Random(f"{seed}/{number}")
    case = differentiable.generate(random) if derivatives else generate(random)
    return with_a_foreign_call(case, random) if split else case


@dataclass
class Tally:
    statuses: Counter = field(default_factory=Counter)
    #: For each pass, the programs in which it applied.
    passes: Counter = field(default_factory=lambda: Counter(dict.fromkeys(PASSES, 0)))
    #: For each way of calling, the calls that were compared and those that raised nothing.
    calls: Counter = field(default_factory=Counter)
    valid: Counter = field(default_factory=Counter)

    def add(self, verdict):
        self.statuses[verdict.status] += 1
        if verdict.status == AGREES:
            self.passes.update(verdict.passes)
            self.calls.update(verdict.begun)
            self.valid.update(verdict.valid)

    def __str__(self):
        def listed(counter):
            return ", ".join(f"{name} {number}" for name, number in counter.items())

        valid = {name: f"{self.valid[name]}/{calls}" for name, calls in self.calls.items()}
        return (
            f"{self.statuses.total()} programs: {listed(self.statuses)}\n"
            f"Programs in which a pass applied: {listed(self.passes)}\n"
            f"Calls that raised nothing: {listed(valid)}"
        )
