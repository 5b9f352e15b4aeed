"""The nine bugs, judged by the sandbox's journal."""

from dataclasses import replace

import pytest

from harness.examples import BUGS, ROUTES, run_all
from nine_bugs import print_table

each_bug = pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.number)


@pytest.fixture(scope="module")
def outcomes():
    return run_all()


@each_bug
def test_bug_charges_twice_and_stores_only_the_second(outcomes, bug):
    outcome = outcomes[bug, "buggy", "direct"]
    assert len(set(outcome.charged)) == 2
    assert outcome.stored == outcome.charged[1:]
    assert outcome.attempts == bug.attempts


@each_bug
def test_bug_charges_once_through_onceward(outcomes, bug):
    outcome = outcomes[bug, "buggy", "onceward"]
    assert len(outcome.charged) == 1
    assert outcome.stored == outcome.charged
    # One charge would prove nothing if the application had not retried.
    assert outcome.attempts == bug.attempts


@each_bug
@pytest.mark.parametrize("route", ROUTES)
def test_corrected_version_charges_once(outcomes, bug, route):
    outcome = outcomes[bug, "corrected", route]
    assert len(outcome.charged) == 1
    assert outcome.stored == outcome.charged
    assert outcome.attempts == bug.attempts


def test_bug_1_runs_in_both_interceptor_orders(outcomes):
    retry, transaction = "AnnotationAwareRetryOperationsInterceptor", "TransactionInterceptor"
    orders = {bug.number: outcomes[bug, "buggy", "direct"].interceptors for bug in BUGS}
    assert orders["1a"] == [retry, transaction]
    assert orders["1b"] == [transaction, retry]


def test_table_has_2_and_1_in_every_row(outcomes, capsys):
    with capsys.disabled():
        print()
        assert print_table(outcomes)


def test_table_fails_on_a_second_charge_through_onceward(outcomes):
    case = (BUGS[0], "buggy", "onceward")
    assert not print_table({**outcomes, case: replace(outcomes[case], charged=["pi_1", "pi_2"])})
