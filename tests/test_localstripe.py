"""The proxy in front of a Stripe fake from another project, which ignores idempotency keys."""

import sys
import uuid

import pytest
import stripe

from harness.processes import ROOT, free_addresses, http, server
from harness.proxy import start_proxy
from harness.sandbox import SECRET


@pytest.fixture
def localstripe():
    (address,) = free_addresses(1)
    command = [sys.executable, ROOT / "tests/harness/localstripe_server.py", address]
    with server(command, f"http://{address}/_config/ready", {}):
        yield f"http://{address}"


def connect(secret, url):
    http_client = stripe.RequestsClient(session=http())
    return stripe.StripeClient(secret, base_addresses={"api": url}, http_client=http_client).v1


def test_a_retry_charges_once_where_the_vendor_has_no_idempotency(localstripe):
    vendor = connect(SECRET, localstripe)

    def pay_under(client, keys):
        """Counts the intents that the client got and the charges that the vendor made."""
        customer = vendor.customers.create().id
        card = vendor.payment_methods.attach("pm_card_visa", {"customer": customer}).id
        payment = {
            "customer": customer,
            "payment_method": card,
            "amount": 1999,
            "currency": "usd",
            "confirm": True,
        }
        intents = {
            client.payment_intents.create(payment, {"idempotency_key": key}).id for key in keys
        }
        return len(intents), len(vendor.charges.list({"customer": customer}).data)

    first, fresh = str(uuid.uuid4()), str(uuid.uuid4())
    assert pay_under(vendor, [first, first]) == (2, 2)
    with start_proxy(localstripe) as proxy:
        client = connect(proxy.create_key().secret, proxy.url)
        assert pay_under(client, [first, first, fresh]) == (1, 1)
