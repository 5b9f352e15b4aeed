"""The ways past a Resend key's cap or scope. Each is counted or refused."""

import pytest

from harness.messaging import Vendor

ADA, EVE = "ada@customer.test", "eve@elsewhere.test"
EMAIL = {"from": "Shop <hello@shop.test>", "to": ADA, "subject": "Receipt", "text": "Thanks"}
SEND, BATCH = "POST /emails", "POST /emails/batch"
ID = "4ef9a417-02e9-4d39-ad75-9611e0fcc33c"
CAP = [{"count": 2, "per": "day"}]
WILDCARDS = ["emails.*", "batch.*", "broadcasts.*", "domains.*"]


@pytest.fixture
def resend(proxy, sandbox):
    return Vendor("resend", proxy, sandbox).register()


def assert_refused(resend, key, name, table):
    before = resend.writes()
    for line, body in table:
        answer = resend.request(key, line, {"x-batch-validation": "permissive"}, json=body)
        assert answer.json().get("name") == name, (line, body, answer.text)
    assert resend.writes() == before


def test_no_wildcard_reaches_these(resend):
    reads = "/webhooks/@ /logs/@ /emails /emails/@ /emails/receiving /emails/receiving/@ /api-keys"
    writes = (
        "/api-keys /webhooks /webhooks/@/signing-secret/rotate /emails/@/share /broadcasts/@/send "
        "/events/send /automations /inboxes/@/threads/@/emails/@/reply /inboxes/@/drafts/@/send "
        "/inboxes/@/threads/@/emails/@/forward /domains /oauth/grants /suppressions/batch/remove "
        "/templates /contacts"
    )
    table = [
        *((f"GET {path}", None) for path in reads.replace("@", ID).split()),
        *((f"POST {path}", EMAIL) for path in writes.replace("@", ID).split()),
        ("POST /broadcasts", {"segment_id": ID, "send": True}),
    ]
    key = resend.key(caps=CAP, allow=[*WILDCARDS, "broadcasts.create"])
    assert_refused(resend, key, "operation_not_allowed", table)


def test_every_recipient_is_counted(resend):
    table = [
        (SEND, {**EMAIL, "to": [ADA, ADA, EVE]}),
        (SEND, {**EMAIL, "cc": EVE, "bcc": [EVE]}),
        (SEND, {**EMAIL, "bcc": [EVE, EVE], "scheduled_at": "in 1 hour"}),
        (BATCH, [EMAIL, {**EMAIL, "cc": EVE}]),
    ]
    assert_refused(resend, resend.key(caps=CAP), "spend_cap_exceeded", table)


def test_a_recipient_cannot_hide(resend):
    table = [
        (SEND, {**EMAIL, "to": f"{EVE}, {ADA}"}),
        (SEND, {**EMAIL, "cc": [f"{EVE}, Ada <{ADA}>"]}),
        (SEND, {**EMAIL, "Bcc": EVE}),
        (SEND, {**EMAIL, "headers": {"Bcc": EVE}}),
    ]
    assert_refused(resend, resend.key(caps=CAP), "malformed_request", table)


def test_a_broadcast_passes_only_by_name(resend):
    key = resend.key(caps=CAP, allow=["broadcasts.send"])
    assert resend.request(key, "POST /broadcasts", json={"segment_id": ID, "send": True}).ok
    assert [sent["kind"] for sent in resend.sends()] == ["broadcast"]


def test_scope_holds_on_sends_and_reads(resend):
    other = resend.request(resend.key(), SEND, json={**EMAIL, "to": EVE}).json()["id"]
    scope = {"sender_domains": ["shop.test"], "recipient_domains": ["customer.test"]}
    named = ["emails.get", "emails.list", "emails.cancel", "broadcasts.send"]
    key = resend.key(scope=scope, allow=[*named, *WILDCARDS])
    own = resend.request(key, SEND, json=EMAIL).json()["id"]
    assert resend.request(key, f"GET /emails/{own}").ok

    table = [
        (SEND, {**EMAIL, "bcc": EVE}),
        (SEND, {**EMAIL, "to": f"{ADA} <{EVE}>"}),
        (SEND, {**EMAIL, "to": f"{ADA}.elsewhere.test"}),
        (SEND, {**EMAIL, "from": "hello@shop.test <boss@office.test>"}),
        (SEND, {"to": ADA, "template": {"id": ID}}),
        (BATCH, [EMAIL, {**EMAIL, "to": EVE}]),
        (f"POST /broadcasts/{ID}/send", None),
        (f"POST /emails/{other}/cancel", None),
        (f"GET /emails/{other}", None),
        ("GET /emails", None),
    ]
    assert_refused(resend, key, "out_of_scope", table)
