"""The main job at full size: the official Python SDK bills 2,000 renewals, each once."""

import json
import subprocess
import sys
from collections import Counter
from itertools import islice

import pytest

from harness.clock import Clock
from harness.processes import ROOT, environment
from harness.proxy import start_proxy
from harness.sandbox import SECRET, start_sandbox

RENEWALS = 2000
MINUTE, DAY = 60, 24 * 3600
GOOD_CARD, BAD_CARD = "pm_card_visa", "pm_card_chargeDeclinedInsufficientFunds"
FAULTS = ["lose_request", "lose_answer", "429", "503", "fail_read"]
FAULTS += ["408_after_commit", "500_after_commit", "503_after_commit"]


@pytest.fixture
def clock(tmp_path):
    return Clock(tmp_path)


@pytest.fixture
def sandbox(clock):
    with start_sandbox(clock.settings) as started:
        faults = [{"kind": kind} for kind in FAULTS]
        started.configure(random_faults={"seed": 1, "rate": 0.03, "faults": faults})
        yield started


@pytest.fixture
def through_proxy(sandbox, clock):
    with start_proxy(sandbox.url, settings=clock.settings) as proxy:
        cap = {"amount": "200000.00", "currency": "usd", "per": "month"}
        key = proxy.create_key(caps=[cap])
        yield {"STRIPE_API_BASE": proxy.url, "STRIPE_SECRET_KEY": key.secret}


class Batch:
    """One card in twenty is declined."""

    def __init__(self, folder, keys):
        self.keys, self.due = keys, folder / "due.json"
        self.renewals = [
            {
                "customer": f"cus_{number}",
                "subscription": f"sub_{number}",
                "amount": (900, 2900, 9900)[number % 3],
                "card": GOOD_CARD if number % 20 else BAD_CARD,
            }
            for number in range(RENEWALS)
        ]
        self.due.write_text(json.dumps(self.renewals))

    def run(self, settings, killed_after=None):
        """Counts the results. A kill finds other renewals in flight."""
        command = [sys.executable, ROOT / "tests/sdk/python/renewals.py", self.keys, self.due]
        with subprocess.Popen(
            command, env=environment(settings), stdout=subprocess.PIPE, text=True
        ) as job:
            results = Counter(line.strip() for line in islice(job.stdout, killed_after))
            if killed_after:
                job.kill()
        print(dict(results))
        assert job.returncode == (-9 if killed_after else 0)
        return results

    def replace_cards(self, customers):
        due = json.loads(self.due.read_text())
        for renewal in due + self.renewals:
            if renewal["customer"] in customers:
                renewal["card"] = GOOD_CARD
        self.due.write_text(json.dumps(due))

    def assert_each_good_card_paid_once(self, sandbox):
        journal = sandbox.journal()
        met = {request["fault"] for request in journal["requests"]}
        assert met >= set(FAULTS) - {"fail_read"}
        owed = Counter(
            (renewal["customer"], renewal["amount"])
            for renewal in self.renewals
            if renewal["card"] == GOOD_CARD
        )
        moved = Counter((charge["customer"], charge["amount"]) for charge in journal["movements"])
        extra, missing = list(moved - owed), list(owed - moved)
        assert (len(extra), len(missing)) == (0, 0), f"twice: {extra[:5]}, unpaid: {missing[:5]}"


def test_fresh_keys_a_crash_and_two_restarts(tmp_path, clock, sandbox, through_proxy):
    batch = Batch(tmp_path, "fresh")
    batch.run(through_proxy, killed_after=RENEWALS // 2)
    clock.advance(11 * MINUTE)
    assert batch.run(through_proxy)["possible_duplicate"] > RENEWALS // 4
    clock.advance(DAY)
    batch.replace_cards({f"cus_{number}" for number in range(0, RENEWALS, 40)})
    batch.run(through_proxy)
    batch.assert_each_good_card_paid_once(sandbox)


def test_stable_keys_onto_the_proxy_and_off_again(tmp_path, clock, sandbox, through_proxy):
    batch = Batch(tmp_path, "stable")
    direct = {"STRIPE_API_BASE": sandbox.url, "STRIPE_SECRET_KEY": SECRET}
    batch.run(direct, killed_after=RENEWALS // 3)
    clock.advance(MINUTE)
    batch.run(through_proxy, killed_after=2 * RENEWALS // 3)
    clock.advance(MINUTE)
    batch.run(direct)
    batch.assert_each_good_card_paid_once(sandbox)
