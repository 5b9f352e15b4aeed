"""Twilio through the proxy: its official SDKs, lost answers, prices and paging."""

import pytest

from harness.messaging import LANGUAGES, TOKEN, Vendor, eventually

US = "+14155552671"
TEXT = {"To": US, "From": "+15005550006", "Body": "Your order has shipped"}
SEND = "POST ~/Messages.json"
CAP = [{"amount": "1.00", "currency": "usd", "per": "day"}]

each_sdk = pytest.mark.parametrize("language", LANGUAGES)


@pytest.fixture
def twilio(proxy, sandbox):
    return Vendor("twilio", proxy, sandbox).register()


@each_sdk
def test_a_repeat_is_replayed_and_another_text_is_sent(twilio, language):
    key = twilio.key(caps=CAP)
    bodies = ("Code 1234", "Code 1234", "Code 5678")
    first, again, other = (twilio.sdk(language, key, "text", US, body) for body in bodies)

    assert again == first
    assert [sent["id"] for sent in twilio.sends()] == [first["result"], other["result"]]


@each_sdk
def test_a_refusal_is_the_sdks_own_error_and_is_not_retried(twilio, language):
    key = twilio.key(caps=[{**CAP[0], "amount": "0.01"}])

    assert twilio.sdk(language, key, "text", US, "Hi") == {
        "status": 403,
        "code": "spend_cap_exceeded",
    }
    assert len(twilio.proxy.admin("GET", "/calls")["data"]) == 1
    assert twilio.sdk(language, "vault_key_unknown", "text", US, "Hi")["code"] == "invalid_key"
    assert twilio.writes() == []


@each_sdk
def test_a_verification_always_goes_out(twilio, language):
    key = twilio.key(caps=[{"count": 5, "per": "day"}])
    for _ in range(2):
        assert twilio.sdk(language, key, "verify", US) == {"result": "pending"}

    _, second = twilio.sends()
    assert twilio.sdk(language, key, "check", US, second["text"]) == {"result": "approved"}
    assert twilio.spent() == ["2"]


@each_sdk
def test_a_call_under_a_cap_reserves_four_hours_and_is_not_cut_short(twilio, language):
    twilio.configure(price_delay_seconds=3600)
    caps = [{"amount": "5", "currency": "usd", "per": "day"}]
    twilio.sdk(language, twilio.key(caps=caps, allow=["calls.create"]), "call", US)

    assert ["TimeLimit" in write["params"] for write in twilio.writes()] == [False]
    assert twilio.spent() == ["3.36000"]


@each_sdk
def test_paging_stays_on_the_proxy(twilio, language):
    key = twilio.key(allow=["messages.create", "messages.list", "services.list"])
    for body in "ab":
        twilio.request(key, SEND, data={**TEXT, "Body": body})
    # Checked first, since an SDK would follow a link that still named Twilio's host.
    links = twilio.request(key, "GET /twilio/v2/Services?PageSize=1").json()["meta"]
    assert links["next_page_url"].startswith(f"{twilio.proxy.url}/twilio/v2/Services?")

    assert twilio.sdk(language, key, "pages", prefix="/twilio") == {"result": [2, 3]}


@pytest.mark.isolated
@each_sdk
def test_an_unmodified_program_under_run(twilio, language):
    allowed = ("messages.create", "messages.list", "services.list")
    flags = ["--cap", "0.10usd", *(f"--allow={name}" for name in allowed)]
    calls = (f"text {US} Hi", f"text {US} Hi", "text +923012345678 Hi", "pages")
    first, again, dear, pages = twilio.under_run(language, flags, *calls)

    assert [sent["id"] for sent in twilio.sends()] == [first["result"]] == [again["result"]]
    assert dear == {"status": 403, "code": "spend_cap_exceeded"}
    assert pages == {"result": [1, 3]}


def test_the_reservation_settles_to_the_real_price(twilio):
    twilio.configure(price_delay_seconds=3600)
    twilio.request(twilio.key(caps=CAP), SEND, data=TEXT)
    assert twilio.spent() == ["0.01830"]

    twilio.configure(clock_offset_seconds=3600)
    eventually(lambda: twilio.spent() == ["0.01130"])


@pytest.mark.parametrize("fault", ["lose_answer", "500_after_commit", "503_after_commit"])
def test_a_send_whose_answer_was_lost_is_found_and_replayed(twilio, fault):
    key = twilio.key(caps=CAP)
    twilio.sandbox.inject(fault)
    assert twilio.request(key, SEND, data=TEXT).status_code >= 500

    retry = twilio.request(key, SEND, data=TEXT)
    assert retry.headers["Onceward-Verdict"] == "replayed"
    assert [write["object_id"] for write in twilio.writes()] == [retry.json()["sid"]]


def test_an_unknown_send_is_never_resent(twilio):
    key = twilio.key(caps=CAP)
    twilio.sandbox.inject("lose_request")
    answers = [twilio.request(key, SEND, data=TEXT) for _ in range(3)]

    assert not any(answer.ok for answer in answers)
    assert (len(twilio.writes()), twilio.spent()) == (1, ["0.01830"])

    (item,) = [
        own for own in twilio.proxy.admin("GET", "/reviews")["data"] if own["kind"] == "unknown"
    ]
    twilio.proxy.admin("POST", f"/reviews/{item['cursor']}", {"action": "did_not_happen"})
    assert twilio.request(key, SEND, data=TEXT).status_code == 201


def test_a_send_that_twilio_refused_counts_nothing_and_can_be_retried(twilio):
    key = twilio.key(caps=[{"count": 1, "per": "day"}])
    twilio.sandbox.inject("429")

    assert [twilio.request(key, SEND, data=TEXT).status_code for _ in range(2)] == [429, 201]


def test_the_same_text_is_sent_again_after_the_window(twilio):
    key = twilio.key(duplicates={"windows": {"replay_message": "1s"}})
    eventually(lambda: twilio.request(key, SEND, data=TEXT).ok and len(twilio.sends()) == 2)


def test_the_auth_token_never_comes_back(twilio):
    answer = twilio.request(twilio.key(allow=["accounts.fetch"]), "GET ~.json")

    assert (answer.json()["auth_token"], answer.json()["status"]) == (None, "active")
    assert TOKEN not in answer.text
