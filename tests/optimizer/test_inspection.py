"""Checks that depend on data are made ahead of the stores, where that is right and cheap."""

import math

import numpy as np
import pytest

from tests.support.data import array, given
from tests.support.oracle import assert_agrees
from tests.support.remarks import checked_report, said

SIZE = 70


def where_valid(out, x, at):
    for i in range(len(at)):
        if at[i] >= 0:
            out[i] += x[0, at[i]]


def relabelled(out, x, at):
    for i in range(len(at)):
        at[i] = int(at[i] * 1.5) + (x[0, at[i]] > 0)


def by_columns(out, x, at):
    for i in range(1, len(x)):
        for j in range(len(at)):
            x[i, j] -= out[at[j]]


def whole_rows(out, x, at):
    for i in range(len(at)):
        if at[i] > 3:
            for j in range(x.shape[1]):
                x[i, j] *= out[at[i]]


def twice_removed(out, x, at):
    for i in range(len(at)):
        out[i] += x[0, at[i]]
    for i in range(len(at)):
        x[1, i] = x[2, at[at[i]]]


def multiples(out, x, at):
    for i in range(len(at)):
        out[i] = x[0, int(at[i]) * 2 - 66]


def through_a_table(out, x, at):
    for i in range(1, len(at)):
        for j in range(x.shape[1]):
            x[i, j] = out[at[i - 1]] + x[i - 1, j]


def chased(out, x, at):
    for i in range(len(at) - 1):
        out[i] = x[0, at[i]]
        at[i + 1] -= 1


def stored_then_read(out, x, at):
    for i in range(len(at)):
        if x[0, i] > 0:
            at[i] -= 1
            x[1, i] = out[at[len(at) - 1]]


def by_a_total(out, x, at):
    for i in range(len(at)):
        total = 9.0 - at[i]
        for j in range(x.shape[1]):
            total += abs(x[i, j])
        out[i] = math.sqrt(total)


def costly(out, x, at):
    for i in range(len(at)):
        out[i] = math.sqrt(math.exp(x[0, i]) + 100 - at[i])


def over_many_terms(out, x, at):
    for i in range(len(at)):
        for j in range(x.shape[1]):
            out[i] += math.sqrt(abs(x[i, j]) + 100 - at[i])


def into_its_own(out, x, at):
    own = np.empty(len(at))
    for i in range(len(at)):
        own[i] = out[at[i]]
    return own


def out_of_range_at(place):
    at = np.arange(SIZE) * 11 % SIZE - 2
    at[place : place + 1] = 999
    return given([SIZE], [SIZE, SIZE], at)


def is_inspected(function):
    report = checked_report(function, *map(out_of_range_at, (SIZE, 0, 33, SIZE - 1)))
    return "made first" in said(report, "inspect")


@pytest.mark.parametrize(
    "function",
    [where_valid, relabelled, by_columns, whole_rows, twice_removed, multiples, through_a_table],
)
def test_a_light_check_of_the_inputs_is_made_first(function):
    assert is_inspected(function)


@pytest.mark.parametrize("function", [chased, stored_then_read, by_a_total])
def test_a_check_of_what_the_loops_compute_stays_in_them(function):
    assert not is_inspected(function)


@pytest.mark.parametrize("function", [costly, over_many_terms, into_its_own])
def test_a_check_stays_where_it_costs_more_than_a_shadow(function):
    assert not is_inspected(function)


def test_an_array_that_only_the_checks_read_is_tested_for_overlap():
    def filled(out, limits):
        for i in range(len(out) - 1):
            math.sqrt(limits[i])
            out[i + 1] = -1.0

    def as_one():
        return (both := np.ones(SIZE)), both

    report = assert_agrees(filled, given([SIZE], abs(array(SIZE))), as_one).explain(*as_one())
    assert "made first" in said(report, "inspect")
