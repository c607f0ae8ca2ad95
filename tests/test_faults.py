"""Small programs for the ways in which compiled code could silently differ from CPython."""

import pytest

from tests.fault_cases import CASES, MAY_REFUSE, ROUNDED
from tests.support.oracle import assert_same_outcome, compiled, outcome_of


@pytest.mark.parametrize("name", CASES)
def test_a_case_has_cpythons_outcome_and_output(name, capsys):
    function, make_arguments = CASES[name]
    expected, printed = outcome_of(function, make_arguments()), capsys.readouterr().out
    actual = outcome_of(compiled(function), make_arguments())
    if not (name in MAY_REFUSE and isinstance(actual.error, OverflowError)):
        assert_same_outcome(actual, expected, ROUNDED.get(name, 0.0))
        assert capsys.readouterr().out == printed
