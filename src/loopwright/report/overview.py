"""How the time of a whole script divides among its compiled functions."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.report.listing import Listing
from loopwright.report.timing import in_words
from loopwright.runtime.stopwatch import Stopwatch


def overview(listings: Sequence[Listing], stopwatch: Stopwatch) -> str:
    rows = []
    for listing in listings:
        assert listing.profile is not None
        slow = (each for each in listing.profile.leading if each.is_slow)
        note = next((f"; line {each.line[1]} is slow" for each in slow), "")
        rows.append((listing.profile.total, f"{listing.signature}{note}"))
    rest = stopwatch.seconds - stopwatch.paused_seconds - sum(seconds for seconds, _ in rows)
    rows.append(
        (max(rest, 0), "the rest of the script, with its imports and the cost of measuring")
    )
    rows.append((stopwatch.paused_seconds, "compiling, which the cache spares a plain run"))
    return "\n".join(["Where the time went", *(f"{in_words(x):>10}  {what}" for x, what in rows)])
