"""What a report says, in forms that are easy to assert on."""

from tests.support.oracle import assert_agrees


def checked_report(function, *makers, tolerance=0.0, **options):
    """The report for the first arguments, once all agree with CPython, also with tiny tiles."""
    assert_agrees(function, *makers, tolerance=tolerance, stress=True, **options)
    return assert_agrees(function, *makers, tolerance=tolerance, **options).explain(*makers[0]())


def said(report, name, applied=True):
    """All messages of one pass, as one text."""
    remarks = report.to_dict()["remarks"]
    return "\n".join(r["message"] for r in remarks if (r["pass"], r["applied"]) == (name, applied))


def verdicts(report, text):
    """The verdicts beside the first source line that holds `text`."""
    return set(next(line for line in report.listing.lines if text in line.text).verdicts)
