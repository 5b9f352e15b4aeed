"""Billing libraries, unmodified, from sign-up to a payment."""

import json
import subprocess

import pytest

from harness.isolation import require_isolation
from harness.processes import PATIENCE_SECONDS, built, environment

pytestmark = pytest.mark.isolated

PRO = {
    "currency": "usd",
    "unit_amount": "1500",
    "recurring[interval]": "month",
    "lookup_key": "pro",
}
ALLOW = [
    "accounts.retrieve_current",
    "balance_transactions.retrieve",
    "charges.*",
    "checkout.sessions.*",
    "customers.*",
    "invoices.retrieve",
    "invoices.line_items.list",
    "payment_methods.*",
    "prices.*",
    "products.features.list",
    "products.retrieve",
    "subscriptions.*",
]


def run_shop(proxy, *command):
    require_isolation()
    key = proxy.create_key(
        allow=ALLOW, caps=[{"amount": "100", "currency": "usd", "per": "lifetime"}]
    )
    finished = subprocess.run(
        command,
        env=environment({"STRIPE_SECRET_KEY": key.secret, "STRIPE_API_BASE": proxy.url}),
        stdout=subprocess.PIPE,
        timeout=PATIENCE_SECONDS,
    )
    calls = proxy.admin("GET", "/calls?limit=1000")["data"]
    assert [call for call in calls if call["verdict"] == "refused" or call["status"] >= 400] == []
    assert finished.returncode == 0
    return json.loads(finished.stdout)


def test_dj_stripe_charges_once_and_subscribes(proxy, sandbox):
    price = sandbox.create("prices", PRO)
    venv = built("tests/sdk/dj-stripe/.venv")
    shop = run_shop(proxy, venv / "bin/python", venv.with_name("shop.py"), price)

    charge, first_invoice = sandbox.journal()["movements"]
    assert (charge["amount"], first_invoice["amount"]) == (1234, 1500)
    assert shop == {
        "customer": charge["customer"],
        "charges": [charge["id"]],
        "status": "active",
        "prices": [price],
    }


def test_better_auth_sells_a_plan_in_checkout(proxy, sandbox):
    sandbox.create("prices", PRO)
    shop = built("tests/sdk/better-auth/node_modules").with_name("shop.js")
    (subscription,) = run_shop(proxy, "node", shop)

    (charge,) = sandbox.journal()["movements"]
    assert (charge["amount"], charge["customer"]) == (3000, subscription["stripeCustomerId"])
    assert [subscription[name] for name in ("plan", "status", "seats")] == ["pro", "active", 2]
