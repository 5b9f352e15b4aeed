"""Billing calls and uploads as the official Python SDK spells them."""

import io

import pytest
import stripe

from harness.proxy import Proxy
from harness.sandbox import Sandbox

BILLING = ["checkout.sessions.*", "credit_notes.*", "customers.*", "files.*", "invoice_items.*"]
BILLING += ["invoices.*", "prices.*", "subscriptions.*"]


@pytest.fixture
def api(proxy: Proxy):
    caps = [{"amount": "100.00", "currency": "usd", "per": "lifetime"}]
    key = proxy.create_key(allow=BILLING, caps=caps)
    return stripe.StripeClient(key.secret, base_addresses={"api": proxy.url, "files": proxy.url}).v1


def test_a_retried_subscription_bills_once_and_the_cap_holds(api, sandbox: Sandbox):
    price = api.prices.create(
        {"currency": "usd", "unit_amount": 3000, "recurring": {"interval": "month"}}
    )
    customer = api.customers.create().id
    seats = [{"price": price.id, "quantity": 2}]
    first, retry = (
        api.subscriptions.create({"customer": customer, "items": seats}) for _ in range(2)
    )
    assert retry.id == first.id
    assert [movement["amount"] for movement in sandbox.journal()["movements"]] == [6000]

    with pytest.raises(stripe.PermissionError, match=r"needs 60\.00 USD"):
        api.checkout.sessions.create({"mode": "subscription", "line_items": seats})
    api.subscriptions.update(first.id, {"cancel_at_period_end": True})
    assert api.subscriptions.cancel(first.id, {"prorate": False}).status == "canceled"


def test_an_invoice_is_paid_and_credited_once(api, sandbox: Sandbox):
    customer = api.customers.create().id
    invoice = api.invoices.create({"customer": customer, "auto_advance": False}).id
    item = {"customer": customer, "invoice": invoice, "amount": 900, "currency": "usd"}
    line = {"type": "invoice_line_item", "invoice_line_item": "il_1", "amount": 400}
    note = {"invoice": invoice, "lines": [line], "refund_amount": 400}
    api.invoice_items.create(item)
    with pytest.raises(stripe.PermissionError, match="possible duplicate"):
        api.invoice_items.create(item)
    for call in (
        lambda: api.invoices.finalize_invoice(invoice),
        lambda: api.invoices.pay(invoice),
        lambda: api.credit_notes.create(note),
    ):
        assert call().id == call().id
    moved = [(movement["kind"], movement["amount"]) for movement in sandbox.journal()["movements"]]
    assert moved == [("charge", 900), ("refund", 400)]


@pytest.mark.parametrize("size", [10, 5 << 20])
def test_an_upload_passes_and_a_public_link_does_not(api, size):
    def upload(**more):
        file = io.BytesIO(b"\xff\r\n--" * (size // 5))
        return api.files.create({"purpose": "dispute_evidence", "file": file, **more})

    assert upload().size == size
    with pytest.raises(stripe.PermissionError, match="file_link_data"):
        upload(file_link_data={"create": True})
