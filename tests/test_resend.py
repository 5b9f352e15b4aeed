"""Resend through the proxy: its official SDKs, lost answers and large attachments."""

import re
from pathlib import Path

import pytest

from harness.messaging import LANGUAGES, Vendor

ADA = "ada@customer.test"
EMAIL = {"from": "hello@shop.test", "to": ADA, "subject": "Receipt", "text": "Thanks"}
SEND = "POST /emails"
MIB = 1 << 20

each_sdk = pytest.mark.parametrize("language", LANGUAGES)


@pytest.fixture
def resend(proxy, sandbox):
    return Vendor("resend", proxy, sandbox).register()


def per_day(count):
    return [{"count": count, "per": "day"}]


def peak_memory(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) * 1024


@each_sdk
def test_a_retry_after_a_lost_answer_sends_once(resend, language):
    key = resend.key(caps=per_day(5))
    resend.sandbox.inject("lose_answer")
    lost, retry, again = (resend.sdk(language, key, "email", ADA) for _ in range(3))

    assert lost == {"status": 504, "code": "outcome_unknown"}
    assert [sent["id"] for sent in resend.sends()] == [retry["result"]] == [again["result"]]
    assert resend.spent() == ["1"]


@each_sdk
def test_a_batch_counts_its_recipients_and_a_refusal_is_the_sdks_own_error(resend, language):
    key = resend.key(caps=per_day(3))
    batches = [(ADA, "b@customer.test"), (ADA, "b@customer.test"), (ADA, "c@customer.test")]
    first, again, over = (
        resend.sdk(language, key, "batch", *to, prefix="/resend") for to in batches
    )

    assert [sent["id"] for sent in resend.sends()] == first["result"] == again["result"]
    assert over == {"status": 403, "code": "spend_cap_exceeded"}
    assert len(resend.proxy.admin("GET", "/calls")["data"]) == 3
    assert resend.sdk(language, "vault_key_unknown", "email", ADA)["code"] == "invalid_key"


@pytest.mark.isolated
@each_sdk
def test_an_unmodified_program_under_run(resend, language):
    calls = (f"email {ADA}", f"email {ADA}", "email b@customer.test")
    first, again, over = resend.under_run(language, ["--count-cap", "1/day"], *calls)

    assert [sent["id"] for sent in resend.sends()] == [first["result"]] == [again["result"]]
    assert over == {"status": 403, "code": "spend_cap_exceeded"}


def test_a_40_mb_attachment_passes_in_bounded_memory(resend):
    key = resend.key(caps=per_day(5))
    resend.sdk("node", key, "email", ADA)
    before = peak_memory(resend.proxy.pid)

    assert "result" in resend.sdk("node", key, "attach", ADA, str(40 * MIB))
    assert resend.sends()[-1]["attachment_bytes"] == 40 * MIB
    assert peak_memory(resend.proxy.pid) - before < 10 * MIB


def test_a_large_email_whose_answer_was_lost_sends_once(resend):
    key = resend.key()
    resend.sandbox.inject("lose_answer")
    # Python writes this attachment as a list of numbers, which takes over 2 MiB.
    lost, retry = (resend.sdk("python", key, "attach", ADA, str(MIB // 2)) for _ in range(2))

    assert lost["code"] == "outcome_unknown"
    sends = [(sent["id"], sent["attachment_bytes"]) for sent in resend.sends()]
    assert sends == [(retry["result"], MIB // 2)]


def test_the_applications_key_behaves_as_at_resend(resend):
    key, headers = resend.key(), {"Idempotency-Key": "welcome/1"}
    first, again, other = (
        resend.request(key, SEND, headers, json={**EMAIL, "text": text}) for text in "aab"
    )

    assert again.json() == first.json()
    assert (other.status_code, other.json()["name"]) == (409, "invalid_idempotent_request")
    assert len(resend.sends()) == 1


def test_an_email_that_resend_refused_counts_nothing(resend):
    key = resend.key(caps=per_day(1))
    assert resend.request(key, SEND, json={**EMAIL, "to": "a@example.com"}).status_code == 422
    assert resend.request(key, SEND, {"User-Agent": ""}, json=EMAIL).status_code == 200


def test_a_money_cap_is_refused_with_its_cure(resend):
    with pytest.raises(RuntimeError, match="count"):
        resend.key(caps=[{"amount": "5.00", "currency": "usd", "per": "day"}])
