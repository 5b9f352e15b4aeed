"""The nine bugs, judged by the sandbox's journal."""

import time
from dataclasses import replace

import pytest

from harness.clock import Clock
from harness.examples import BUGS, ROUTES, run_all, start_application
from harness.processes import PATIENCE_SECONDS
from harness.proxy import start_proxy
from harness.relay import start_relay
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


def test_a_batch_whose_second_pass_is_ten_minutes_later(sandbox, tmp_path):
    clock = Clock(tmp_path)
    with (
        start_proxy(sandbox.url, settings=clock.settings) as proxy,
        start_relay(proxy.url) as relay,
    ):

        def ten_minutes_pass():
            payment = proxy.admin("GET", "/calls?limit=1")["data"][0]["payment"]
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not proxy.admin("GET", f"/payments/{payment}")["seen_at"]:
                assert time.monotonic() < deadline, "the answer's delivery was never recorded"
            clock.advance(600)

        relay.before_answer = ten_minutes_pass
        with start_application("spring-boot", sandbox, relay.url, proxy.create_key().secret) as run:
            cold = run("buggy-2")
            assert relay.verdicts == ["forwarded", "held", "held"]
            assert (len(cold.charged), cold.stored) == (1, [])

            [item] = proxy.admin("GET", "/reviews?kind=held")["data"]
            answer = {"action": "confirm", "remember": True}
            proxy.admin("POST", f"/reviews/{item['cursor']}", answer)
            answered = run("buggy-2")
            assert relay.verdicts[3:] == ["forwarded", "replayed"]
            assert len(answered.charged) == 1
            assert answered.stored == answered.charged != cold.charged
