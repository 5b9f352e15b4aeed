"""Unmodified programs under `onceward run`, with no base URL."""

import json
import sys

import pytest

from harness.commands import onceward
from harness.examples import application_command
from harness.processes import ROOT, free_addresses
from harness.sandbox import SECRET
from harness.sdks import LANGUAGES, client_command

pytestmark = pytest.mark.isolated

PAY = ("pay", "cus_ada", "1999", "usd")
CAP = ("--cap", "50usd", "--expires", "1h")


def run(proxy, *flags, command):
    settings = {**proxy.admin_settings(), "STRIPE_SECRET_KEY": SECRET}
    return onceward("run", *flags, command=command, settings=settings)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_retry_with_a_fresh_key_charges_once(proxy, sandbox, language):
    twice = ["sh", "-c", '"$@" && "$@"', "sh", *client_command(language), *PAY]
    finished = run(proxy, *CAP, command=twice)

    first, second = map(json.loads, finished.stdout.splitlines())
    assert first == second
    assert sandbox.charged_intents("cus_ada") == [first["id"]]
    assert finished.returncode == 0
    assert "no requests" not in finished.stderr


def test_ruby_and_php_are_redirected_and_keep_their_own_hooks(proxy, sandbox, tmp_path):
    (tmp_path / "own.rb").write_text("warn 'own hook'")
    (tmp_path / "own.php").write_text("<?php fwrite(STDERR, 'own hook');")
    (tmp_path / "own.ini").write_text(f"auto_prepend_file={tmp_path}/own.php")
    (tmp_path / "a b").mkdir()
    settings = {
        **proxy.admin_settings(),
        "RUBYOPT": f"-r{tmp_path}/own",
        "PHP_INI_SCAN_DIR": f":{tmp_path}",
        "TMPDIR": str(tmp_path / "a b"),
    }
    ruby, php = ROOT / "tests/sdk/ruby/client.rb", ROOT / "tests/sdk/php/client.php"
    for number, client in enumerate(
        [["ruby", ruby], ["php", php, "composer"], ["php", php, "init"]]
    ):
        form = f"customer=cus_{number}&amount=1999&currency=usd&confirm=true"
        twice = ["sh", "-c", '"$@" >&2 && "$@"', "sh", *client, form]
        finished = onceward("run", *CAP, command=twice, settings=settings)

        assert sandbox.charged_intents(f"cus_{number}") == [json.loads(finished.stdout)["id"]]
        assert finished.stderr.count("own hook") == 2


def test_spring_bugs_charge_once(proxy, sandbox):
    sandbox.inject("lose_answer")
    command = [*application_command("spring-boot"), "buggy-1a", "buggy-3"]
    reports = list(map(json.loads, run(proxy, *CAP, command=command).stdout.splitlines()))

    assert [report["attempts"] for report in reports] == [2, 2]
    for report in reports:
        assert len(report["stored"]) == 1
        assert sandbox.charged_intents(report["customer"]) == report["stored"]


def test_the_runs_cap_holds(proxy, sandbox):
    finished = run(proxy, "--cap", "10usd", command=[*client_command("node"), *PAY])

    assert json.loads(finished.stdout)["code"] == "spend_cap_exceeded"
    assert sandbox.charged_intents("cus_ada") == []


def test_an_existing_key_needs_no_admin_token(proxy, sandbox):
    finished = onceward(
        *("run", "--proxy-url", proxy.url),
        command=[*client_command("go"), *PAY],
        settings={"STRIPE_SECRET_KEY": proxy.create_key().secret},
    )
    assert sandbox.charged_intents("cus_ada") == [json.loads(finished.stdout)["id"]]


def test_a_proxy_that_is_down_is_a_typed_error():
    (nobody,) = free_addresses(1)
    finished = onceward(
        *("run", "--proxy-url", f"http://{nobody}"),
        command=[*client_command("go"), *PAY],
        settings={"STRIPE_SECRET_KEY": "vault_key_any"},
    )
    assert json.loads(finished.stdout)["code"] == "vendor_unreachable"
    assert "Is `onceward serve` running?" in finished.stderr


IMPATIENT = """
import os, time, requests

def pay(description, timeout):
    form = dict(customer="cus_ada", amount=1999, currency="usd", confirm="true",
                payment_method="pm_card_visa", description=description)
    return requests.post("https://api.stripe.com/v1/payment_intents", form, timeout=timeout,
                         auth=(os.environ["STRIPE_SECRET_KEY"], ""))
try:
    pay("Gold plan", 1.5)
except requests.ReadTimeout:
    time.sleep(2.5)
    print(pay("Gold plan, second try", 60).headers["Onceward-Verdict"])
"""


def test_a_hang_up_reaches_the_proxy(proxy, sandbox):
    """A changed request is held only if the first one's answer was never delivered."""
    sandbox.inject("slow", ms=3000)
    finished = run(proxy, *CAP, command=[sys.executable, "-c", IMPATIENT])

    assert finished.stdout == "held\n"
    assert len(sandbox.charged_intents("cus_ada")) == 1
