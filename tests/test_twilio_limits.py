"""The ways past a Twilio key's cap or scope. Each is counted or refused."""

import pytest

from harness.messaging import Vendor

US, TRINIDAD, PAKISTAN = "+14155552671", "+18682911234", "+923012345678"
TEXT = {"To": US, "From": "+15005550006", "Body": "Hi"}
CALL = {"To": US, "From": "+15005550006", "Twiml": "<Response><Dial>+1</Dial></Response>"}
SEND, DIAL = "POST ~/Messages.json", "POST ~/Calls.json"
VERIFY = "POST /v2/Services/VA1/Verifications"
CAP = [{"amount": "0.25", "currency": "usd", "per": "day"}]
WILDCARDS = [f"{name}.*" for name in ("messages", "calls", "verifications", "accounts", "services")]


@pytest.fixture
def twilio(proxy, sandbox):
    return Vendor("twilio", proxy, sandbox).register()


def assert_refused(twilio, key, code, table):
    before = twilio.writes()
    for line, form in table:
        answer = twilio.request(key, line, data=form)
        assert answer.json().get("details", {}).get("code") == code, (line, form, answer.text)
    assert twilio.writes() == before


def test_no_wildcard_reaches_these(twilio):
    reads = (
        "/2010-04-01/Accounts.json ~.json ~/Messages.json ~/Messages/SM1.json ~/Calls.json "
        "~/Recordings.json /v1/Exports/Messages /v2/PhoneNumbers/+1415?Fields=caller_name"
    )
    writes = (
        # Credentials and access.
        "/2010-04-01/Accounts.json ~.json ~/Keys.json ~/SigningKeys.json ~/Tokens.json /v1/Keys "
        "/v1/Account/OAuthApps /v1/AuthTokens/Secondary /v1/AuthTokens/Promote /v1/token "
        "/v2/Services/VA1/AccessTokens /v2/Services/VA1/Entities/a/Factors /v1/Webhooks/SharedKeys "
        "/v1/Services/ZS1/Builds ~/SIP/CredentialLists.json /v1/Trunks "
        # Other spellings, and other ways to send or spend.
        "~/Messages ~/Messages.xml ~/Messages.csv ~/Messages/.json ~/messages.json "
        "~/SMS/Messages.json ~/Conferences/CF1/Participants.json ~/OutgoingCallerIds.json "
        "~/Calls/CA1/Recordings.json ~/Calls/CA1/Transcriptions.json ~/Calls/CA1/Streams.json "
        "~/Calls/CA1/Siprec.json ~/Calls/CA1/Payments.json ~/Calls/CA1.json "
        "~/IncomingPhoneNumbers.json /v1/a2p/BrandRegistrations /v2/Flows/FW1/Executions "
        "/v1/Conversations/CH1/Messages /v1/Services/IS1/Notifications /v1/Messages /v1/Emails "
        "/v2/batch/query /v2/Jobs /v2/Services/VA1/Verifications/VE1 "
        # Safeguards, and where data goes.
        "/v1/Messaging/GeoPermissions /v1/SafeList/Numbers /v1/DialingPermissions/Settings "
        "~/Usage/Triggers.json ~/IncomingPhoneNumbers/PN1.json ~/Applications.json "
        "/v1/Services/MG1 /v2/Services/VA1 /v1/Sinks"
    )
    table = [
        *((f"GET {path}", None) for path in reads.split()),
        *((f"POST {path}", TEXT) for path in writes.split()),
        (DIAL, CALL),
        (SEND, {**TEXT, "RiskCheck": "disable"}),
        (VERIFY, {"To": US, "Channel": "sms", "RiskCheck": "disable"}),
    ]
    assert_refused(twilio, twilio.key(allow=WILDCARDS), "operation_not_allowed", table)


def test_what_has_no_price_does_not_pass_a_money_cap(twilio):
    key = twilio.key(
        caps=CAP, allow=["messages.create", "calls.create", "calls.update", *WILDCARDS]
    )
    extras = [
        {"MediaUrl": "https://shop.test/a.png"},
        {"SendAsMms": "true"},
        {"ContentSid": "HX1"},
        {"ShortenUrls": "true"},
        {"FallbackFrom": "+15005550006"},
        {"To": f"whatsapp:{US}"},
        {"To": "4155552671"},
        # The sandbox lists no price for Nigeria.
        {"To": "+2348021234567"},
    ]
    table = [
        *((SEND, {**TEXT, **extra}) for extra in extras),
        *((DIAL, {**CALL, name: "true"}) for name in ("Record", "MachineDetection", "AsyncAmd")),
        (DIAL, {**CALL, "To": "sip:a@shop.test"}),
        ("POST ~/Calls/CA1.json", {"TimeLimit": "14400"}),
        (VERIFY, {"To": US, "Channel": "sms"}),
    ]
    assert_refused(twilio, key, "operation_not_allowed", table)


def test_dear_sends_are_counted_in_full(twilio):
    table = [
        (SEND, {**TEXT, "To": PAKISTAN, "MaxPrice": "0.01"}),
        (SEND, {**TEXT, "To": TRINIDAD}),
        (SEND, {**TEXT, "Body": "a" * 1599 + "\N{RIGHT SINGLE QUOTATION MARK}"}),
        (SEND, {"To": US, "MessagingServiceSid": "MG1", "Body": "€" * 1600}),
        (SEND, {**TEXT, "To": PAKISTAN, "ScheduleType": "fixed", "SendAt": "2030-01-01T00:00:00Z"}),
        (DIAL, CALL),
        (DIAL, {**CALL, "TimeLimit": "1200"}),
    ]
    key = twilio.key(caps=CAP, allow=["messages.create", "calls.create"])
    assert_refused(twilio, key, "spend_cap_exceeded", table)


def test_a_count_takes_in_every_kind_of_send(twilio):
    key = twilio.key(caps=[{"count": 3, "per": "day"}], allow=["calls.create", *WILDCARDS])
    mms = {**TEXT, "MediaUrl": "https://shop.test/a.png"}
    for line, form in [(SEND, mms), (DIAL, CALL), (VERIFY, {"To": US, "Channel": "sms"})]:
        assert twilio.request(key, line, data=form).status_code == 201
    assert_refused(twilio, key, "spend_cap_exceeded", [(SEND, TEXT)])


def test_a_cap_per_number_holds_in_any_spelling(twilio):
    key = twilio.key(caps=[{"count": 1, "per": "day", "per_counterparty": True}])
    # Numbers that are not in international form all share one allowance.
    for to in (US, "+14155552672", "14155552671"):
        assert twilio.request(key, SEND, data={**TEXT, "To": to}).ok
    for to in ("+1 (415) 555-2671", f"whatsapp:{US}", "4155552671"):
        assert twilio.request(key, SEND, data={**TEXT, "To": to, "Body": "More"}).status_code == 403


def test_scope_holds_on_sends_and_reads(twilio):
    other = twilio.request(twilio.key(), SEND, data={**TEXT, "To": PAKISTAN}).json()["uri"]
    named = ["messages.fetch", "messages.list", "messages.update", "calls.create"]
    key = twilio.key(scope={"countries": ["US"]}, allow=[*named, *WILDCARDS])
    own = twilio.request(key, SEND, data=TEXT).json()["uri"]
    assert twilio.request(key, f"GET {own}").ok
    assert twilio.request(key, "GET ~/Messages.json?To=%2B14155552671").ok

    outside = (
        TRINIDAD,
        "+17872345678",
        f"whatsapp:{PAKISTAN}",
        "011923012345678",
        f"{US},{PAKISTAN}",
    )
    table = [
        *((SEND, {**TEXT, "To": to}) for to in outside),
        (DIAL, {**CALL, "To": "client:anyone"}),
        (VERIFY, {"To": TRINIDAD, "Channel": "sms"}),
        (f"GET {other}", None),
        (f"POST {other}", {"Body": ""}),
        ("GET ~/Messages.json", None),
        (f"POST /2010-04-01/Accounts/AC{'f' * 32}/Messages.json", TEXT),
    ]
    assert_refused(twilio, key, "out_of_scope", table)
