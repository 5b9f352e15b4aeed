"""Stripe's official SDKs, pointed at the proxy by base URL, with their own retries on."""

import time

import pytest

from harness.processes import http
from harness.sandbox import SECRET
from harness.sdks import LANGUAGES, Client

PAY = ("pay", "cus_ada", "1999", "usd")

ERROR_TYPES = {
    "python": {400: "InvalidRequestError", 401: "AuthenticationError", 403: "PermissionError"},
    "node": {
        400: "StripeInvalidRequestError",
        401: "StripeAuthenticationError",
        403: "StripePermissionError",
    },
    "java": {
        400: "InvalidRequestException",
        401: "AuthenticationException",
        403: "PermissionException",
    },
    "go": dict.fromkeys((400, 401, 403), "stripe.Error"),
}


@pytest.fixture(params=LANGUAGES)
def client(request, relay):
    return Client(request.param, relay.url)


def test_retry_with_a_fresh_key_gets_the_same_intent(client, proxy, relay, sandbox):
    key = proxy.create_key()
    first = client.run(key.secret, *PAY)
    second = client.run(key.secret, *PAY)

    assert first["status"] == "succeeded"
    assert second == first
    assert sandbox.charged_intents("cus_ada") == [first["id"]]
    assert relay.verdicts == ["forwarded", "replayed"]
    assert len(set(relay.idempotency_keys)) == 2


def test_the_sdks_own_retry_gets_the_lost_answer(client, proxy, relay, sandbox):
    """Also shows that retries are on, which the refusals below rely on."""
    relay.lose_next_answer = True
    paid = client.run(proxy.create_key().secret, *PAY)

    assert sandbox.charged_intents("cus_ada") == [paid["id"]]
    assert relay.verdicts == ["forwarded", "replayed"]
    assert len(set(relay.idempotency_keys)) == 1


def test_a_list_is_paged(client, proxy, relay, sandbox):
    with http() as session:
        for amount in range(1001, 1006):
            session.post(
                f"{sandbox.url}/v1/payment_intents",
                auth=(SECRET, ""),
                data={
                    "customer": "cus_ada",
                    "amount": amount,
                    "currency": "usd",
                    "payment_method": "pm_card_visa",
                    "confirm": "true",
                },
            ).raise_for_status()

    listed = client.run(proxy.create_key().secret, "list", "cus_ada")

    assert len(listed["ids"]) == 5
    assert listed["ids"] == sandbox.charged_intents("cus_ada")[::-1]
    assert relay.verdicts == ["forwarded"] * 3


# Each of these sets up the refusal that it is named for, and returns the call that meets it.


def spend_cap_exceeded(proxy, _client):
    key = proxy.create_key(caps=[{"amount": "19.98", "currency": "usd", "per": "day"}])
    return key.secret, *PAY


def currency_not_allowed(proxy, _client):
    key = proxy.create_key(caps=[{"amount": "100.00", "currency": "eur", "per": "day"}])
    return key.secret, *PAY


def operation_not_allowed(proxy, _client):
    return proxy.create_key(allow=["customers.*"]).secret, *PAY


def possible_duplicate(proxy, client):
    key = proxy.create_key()
    assert client.run(key.secret, *PAY, "ride:88")["status"] == "succeeded"
    return key.secret, *PAY, "ride:88:tip"


def stopped(proxy, _client):
    key = proxy.create_key()
    proxy.admin("POST", "/stop", {"key": key.id})
    return key.secret, *PAY


def invalid_key(_proxy, _client):
    return "vault_key_unknown", *PAY


def key_revoked(proxy, _client):
    key = proxy.create_key()
    proxy.admin("POST", f"/keys/{key.id}/revoke")
    return key.secret, *PAY


def key_expired(proxy, _client):
    key = proxy.create_key(expires_in="1s")
    time.sleep(1.1)
    return key.secret, *PAY


def malformed_request(proxy, _client):
    return proxy.create_key().secret, "pay", "cus_ada", "-1999", "usd"


@pytest.mark.parametrize(
    ("refusal", "status"),
    [
        (malformed_request, 400),
        (invalid_key, 401),
        (key_revoked, 401),
        (key_expired, 401),
        (spend_cap_exceeded, 403),
        (currency_not_allowed, 403),
        (operation_not_allowed, 403),
        (possible_duplicate, 403),
        (stopped, 403),
    ],
)
def test_refusal_is_a_typed_error_and_is_not_retried(
    client, proxy, relay, sandbox, refusal, status
):
    call = refusal(proxy, client)
    charged = sandbox.charged_intents("cus_ada")
    relay.verdicts.clear()

    answer = client.run(*call)

    error = ERROR_TYPES[client.language][status]
    assert answer == {"error": error, "status": status, "code": refusal.__name__}
    assert relay.verdicts == ["held" if refusal is possible_duplicate else "refused"]
    assert sandbox.charged_intents("cus_ada") == charged
