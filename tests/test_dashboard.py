"""The dashboard in headless Chromium, in front of a real proxy and the sandbox."""

import subprocess
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from harness.dashboard import (
    agree,
    charge,
    charges,
    go_to,
    page_names,
    press,
    seat_twice,
    sign_in,
    take_secret,
)
from harness.processes import PATIENCE_SECONDS, binary, environment, http
from harness.proxy import start_proxy

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
LONG = "W" * 100


def test_from_signing_in_to_stopping_a_key(page, proxy, sandbox):
    sign_in(page, proxy, "not-the-token")
    expect(page.get_by_role("alert")).to_contain_text("not one of this server's tokens")
    sign_in(page, proxy)
    go_to(page, "Keys")
    press(page, "New key")
    page.get_by_label("Name", exact=True).fill("billing")
    page.get_by_label("Cap amount").fill("1,000")
    agree(page, "Create key")
    expect(page.get_by_role("alert")).to_contain_text("is not an amount")
    page.get_by_label("Cap amount").fill("1000")
    agree(page, "Create key")
    secret = take_secret(page)

    go_to(page, "Calls")
    assert [charge(proxy, secret), charge(proxy, secret)] == ["forwarded", "replayed"]
    expect(page.get_by_role("row").filter(has_text="Replayed")).to_contain_text("$49.00")

    go_to(page, "Review")
    assert charge(proxy, secret, description="again") == "held"
    press(page, "Show 1 more")
    expect(page.get_by_text("Held as a possible duplicate")).to_be_visible()
    press(page, "Let next attempt through")
    agree(page, "Let next attempt through")
    expect(page.get_by_text("Item 2 ($49.00, cus_ada): released.")).to_be_visible()
    assert charges(sandbox) == 1
    assert charge(proxy, secret, description="again") == "forwarded"
    assert charges(sandbox) == 2

    page.get_by_role("link", name="The earlier one").last.click()
    expect(page.locator(".timeline > li .badge")).to_have_text(
        ["Forwarded", "Replayed", "Held", "Forwarded"]
    )
    expect(page.get_by_text("The fix for the application")).to_be_visible()
    go_to(page, "Overview")
    expect(page.locator(".figure strong")).to_have_text(["$98.00", "$0.00", "1", "$49.00"])

    go_to(page, "Keys")
    press(page, "Stop billing")
    agree(page, "Stop")
    expect(page.get_by_role("row").filter(has_text="billing")).to_contain_text("Stopped")
    assert charge(proxy, secret, order="1002") == "refused"
    assert charges(sandbox) == 2

    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()
    page.reload()
    expect(page.get_by_label("Token")).to_be_visible()


def test_markup_is_text(page, proxy):
    key = proxy.create_key(name=MARKUP, duplicates={"mode": "observe"})
    for _ in range(2):
        charge(proxy, key.secret, description=MARKUP)
    sign_in(page, proxy)
    for name in ["Overview", "Review", "Flows", "Calls", "Keys", "Reports", "Observe", "Access"]:
        go_to(page, name)
        if name == "Flows":
            page.get_by_role("link", name="Charges with").click()
        text = page.get_by_role("main").get_by_text("<b>bold</b>").filter(visible=True)
        expect(text.first).to_be_visible()
        expect(page.locator("main img, main b")).to_have_count(0)
    go_to(page, "Calls")
    page.get_by_role("link", name="charges.create").first.click()
    expect(page.get_by_role("definition").filter(has_text=MARKUP)).to_have_count(2)
    expect(page.locator("main img, main b")).to_have_count(0)


def test_a_batch_is_sent_only_after_a_confirmation(page, proxy, sandbox):
    key = proxy.create_key()
    for order in ["1001", "1001", "1002", "1002"]:
        charge(proxy, key.secret, order, customer=f"cus_{order}")
    sign_in(page, proxy)
    go_to(page, "Review")
    press(page, "Select all")
    press(page, "Send now for the selected items")
    expect(page.get_by_role("dialog")).to_contain_text("2 items, $98.00")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert charges(sandbox) == 2
    press(page, "Send now for the selected items")
    agree(page, "Send now")
    expect(page.get_by_text("2 of 2 items sent.")).to_be_visible()
    assert charges(sandbox) == 4


def test_an_item_stays_open_until_each_of_its_requests_is_sent(page, proxy, sandbox):
    key = proxy.create_key()
    assert [charge(proxy, key.secret) for _ in range(3)] == ["forwarded", "replayed", "replayed"]
    sign_in(page, proxy)
    go_to(page, "Review")
    press(page, "Send now")
    agree(page, "Send now")
    expect(page.get_by_text("sent. More can be sent from 1 item.")).to_be_visible()
    press(page, "Send now")
    agree(page, "Send now")
    expect(page.get_by_text("Sent as a payment of its own")).to_be_visible()
    assert charges(sandbox) == 3
    go_to(page, "Calls")
    page.get_by_role("link", name="charges.create").last.click()
    expect(page.get_by_text("Key at the vendor")).to_have_count(2)


def test_one_click_answers_a_question_and_the_answer_can_be_changed_and_undone(page, proxy):
    key = proxy.create_key(duplicates={"windows": {"replay_bare": "0s"}})
    assert {seat_twice(proxy, key, payer) for payer in range(10)} == {"held"}
    sign_in(page, proxy)
    for name in ["Observe", "Flows"]:
        go_to(page, name)
        expect(page.get_by_text("Are these separate payments?")).to_be_visible()
    press(page, "Yes, separate payments")
    expect(page.get_by_role("row").filter(has_text="team seat")).to_contain_text("Answered")
    expect(page.get_by_text("Open questions")).to_have_count(0)
    assert seat_twice(proxy, key, 20) == "forwarded"

    page.get_by_role("link", name="team seat").click()
    press(page, "Change answer")
    page.get_by_label("A repeat gets the first answer within").fill("1h")
    agree(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("both one payment and two")
    page.get_by_label("Equal payments are separate after").fill("")
    agree(page, "Save")
    expect(page.locator("pre")).to_contain_text('answer = { same_within = "1h" }')
    assert seat_twice(proxy, key, 21) == "replayed"
    page.get_by_role("link", name="See the payment").click()
    expect(page.get_by_role("definition").filter(has_text="gets the first answer")).to_be_visible()

    page.get_by_role("link", name="team seat").click()
    press(page, "Undo answer")
    agree(page, "Undo")
    expect(page.get_by_text("Open questions")).to_be_visible()
    assert seat_twice(proxy, key, 22) == "held"


def test_remembering_says_how_many_items_it_settles(page, proxy):
    key = proxy.create_key(duplicates={"windows": {"replay_bare": "0s"}})
    assert {seat_twice(proxy, key, payer) for payer in range(3)} == {"held"}
    sign_in(page, proxy)
    go_to(page, "Review")
    press(page, "Let next attempt through for item 1")
    page.get_by_label("Remember this for its whole flow").check()
    expect(page.get_by_role("dialog")).to_contain_text("This also settles 2 other open items")
    agree(page, "Let next attempt through")
    expect(page.get_by_text("This also settled 2 other open items")).to_be_visible()
    expect(page.locator(".item.resolved")).to_have_count(3)
    assert seat_twice(proxy, key, 9) == "forwarded"


def test_a_release_that_could_not_work_is_not_offered(page, proxy, sandbox):
    key = proxy.create_key()
    sandbox.inject("lose_request")
    charge(proxy, key.secret, key="order-1001")
    item = proxy.admin("GET", "/reviews?kind=unknown")["data"][0]["cursor"]
    proxy.admin("POST", f"/reviews/{item}", {"action": "happened"})
    assert charge(proxy, key.secret, key="order-1001") == "held"
    sign_in(page, proxy)
    go_to(page, "Review")
    expect(page.get_by_text("This cannot be released")).to_be_visible()
    expect(page.get_by_role("button", name="Confirm duplicate")).to_have_count(1)
    expect(page.get_by_role("button", name="Let next attempt through")).to_have_count(0)


def test_editing_a_key_keeps_what_was_not_touched(page, proxy):
    cap = {"amount": "10.00", "currency": "usd", "per": "day", "time_zone": "Asia/Tokyo"}
    key = proxy.create_key(
        name="billing",
        caps=[cap],
        expires_in="1h",
        scope={"destinations": []},
        duplicates={
            "identity": ["metadata[Order Number]"],
            "windows": {"replay": "5m"},
            "flows": [{"kind": "charge", "words": ["seat"], "answer": {"separate_after": "1h"}}],
        },
    )
    before = proxy.admin("GET", f"/keys/{key.id}")
    sign_in(page, proxy)
    go_to(page, "Keys")
    press(page, "Edit billing")
    page.get_by_label("Cap amount").fill("20.00")
    page.get_by_label("Different idempotency keys").check()
    page.get_by_text("Approvals, rates and scope").click()
    page.get_by_label("Customers").fill("cus_ada, cus_bo")
    agree(page, "Save")
    expect(page.get_by_text("Saved billing.")).to_be_visible()
    assert proxy.admin("GET", f"/keys/{key.id}") == before | {
        "caps": [cap | {"amount": "20.00"}],
        "scope": {"destinations": [], "customers": ["cus_ada", "cus_bo"]},
        "duplicates": before["duplicates"] | {"trust_client_keys": True},
    }


def test_the_overview_the_list_and_the_reconciliation_agree(page, proxy):
    secret = proxy.create_key(name="billing").secret
    assert charge(proxy, secret, description=MARKUP) == "forwarded"
    assert charge(proxy, secret, order="1002", capture="false") == "forwarded"
    sign_in(page, proxy)
    expect(page.locator(".figure strong").first).to_have_text("$49.00")
    go_to(page, "Payments")
    expect(page.locator(".figure strong")).to_have_text(["$49.00", "None"])
    expect(page.locator("tbody .badge")).to_have_text(["Authorised", "Paid"])
    page.get_by_label("State").select_option("paid")
    expect(page.locator("tbody .badge")).to_have_text(["Paid"])
    with page.expect_download() as download:
        press(page, "Export CSV")
    assert '"paid","in","usd","49.00","49.00"' in download.value.path().read_text()
    page.get_by_label("Month").select_option(index=2)
    expect(page.get_by_text("No payments match")).to_be_visible()

    go_to(page, "Reconcile")
    press(page, "Compare with Stripe")
    expect(page.get_by_text("The books agree.")).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="USD in")).to_contain_text("$49.00 (1)")
    page.set_viewport_size({"width": 1024, "height": 800})
    titles = page.locator("td.titled").evaluate_all(
        "all => all.map(own => getComputedStyle(own, '::before').content)"
    )
    assert titles == ['"At Stripe"', '"Listed"', '"Matched"', '"Outside the proxy"']


def test_the_books_show_times_in_the_zone_of_their_months(page, proxy):
    zone = {"timezoneId": "America/Los_Angeles"}
    page.context.new_cdp_session(page).send("Emulation.setTimezoneOverride", zone)
    charge(proxy, proxy.create_key().secret)
    sign_in(page, proxy)
    go_to(page, "Payments")
    expect(page.locator("tbody time")).to_contain_text("UTC")
    shown = page.evaluate(
        "async () => (await import('/assets/format.js')).when('2026-02-01T03:00:00Z', 'UTC')"
    )
    assert shown.split() == ["Feb", "1,", "2026,", "3:00", "AM", "UTC"]


def test_a_reader_has_no_controls_and_leaves_with_the_token(page, proxy):
    proxy.create_key(name="billing")
    token = proxy.admin("POST", "/tokens", {"name": "auditor", "role": "read_only"})
    sign_in(page, proxy, token["secret"])
    for name in ["Overview", "Keys", "Accounts", "Alerts", "Access"]:
        go_to(page, name)
        buttons = page.get_by_role("main").get_by_role("button")
        expect(buttons.filter(has_not_text="Search")).to_have_count(0)
    proxy.admin("POST", "/tokens/auditor/revoke")
    expect(page.get_by_label("Token")).to_be_visible()


def test_the_demo_opens_onto_a_filled_dashboard(page):
    command = [binary(), "demo"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment({})) as demo:
        try:
            page.goto(next(line for line in demo.stdout if "/#/sign-in/" in line).strip())
            expect(page.get_by_role("img", name="Money moved")).to_be_visible()
            assert page.url.endswith("/#/overview")
            for name in ["Overview", "Review", "Calls", "Keys", "Reports", "Observe", "Flows"]:
                go_to(page, name)
                expect(page.locator(".empty, [role=alert]")).to_have_count(0)
            expect(page.get_by_text("Are these separate payments?")).to_be_visible()
            go_to(page, "Review")
            expect(page.get_by_text("None: made outside Onceward")).to_be_visible()
        finally:
            page.close()
            demo.terminate()


def test_the_observe_page_leads_from_a_suggestion_to_enforcing(page, proxy):
    sign_in(page, proxy)
    go_to(page, "Keys")
    press(page, "New key")
    page.get_by_label("Name", exact=True).fill("billing")
    page.get_by_role("combobox", name="Duplicates").select_option("observe")
    agree(page, "Create key")
    secret = take_secret(page)
    assert charge(proxy, secret) == "forwarded"

    go_to(page, "Observe")
    expect(page.get_by_text("Everything that the vendor's secret can do")).to_be_visible()
    press(page, "Suggest a policy")
    expect(page.get_by_role("dialog")).to_contain_text("Allow 1 operation: charges.create")
    page.get_by_label("Cap amount").first.fill("100")
    agree(page, "Apply")
    press(page, "Enforce billing")
    agree(page, "Enforce")
    expect(page.get_by_text("billing now enforces the rule.")).to_be_visible()
    verdicts = [charge(proxy, secret, order) for order in ("1001", "1002", "1003")]
    assert verdicts == ["replayed", "forwarded", "refused"]


def test_nothing_overflows_on_a_phone_at_1024_or_with_large_text(page, proxy):
    cap = {"amount": "123456789012.50", "currency": "usd", "per": "month"}
    key = proxy.create_key(name=LONG, caps=[cap | {"time_zone": "America/Argentina/Buenos_Aires"}])
    for order, run in [("1", LONG), ("2", LONG), ("3", None)] * 2:
        charge(proxy, key.secret, order, run=run, customer=f"cus_{LONG}", amount=99_999_999)
    proxy.admin("POST", "/webhooks", {"name": LONG, "url": "http://127.0.0.1:9/"})
    proxy.admin("POST", "/stop", {"key": key.id})
    payment = proxy.admin("GET", "/reviews")["data"][0]["payment"]
    sign_in(page, proxy)
    paths = [name.lower() for name in page_names(page)] + [f"keys/{key.id}", f"payments/{payment}"]
    browser = page.context.new_cdp_session(page)
    overflow = """() => [...document.querySelectorAll("html, .card, dialog")]
        .filter((own) => own.scrollWidth > own.clientWidth + 1).map((own) => own.innerText)"""

    def check():
        for width, text in [(360, 16), (1024, 16), (1024, 32), (390, 24), (1440, 16)]:
            browser.send("Page.setFontSizes", {"fontSizes": {"standard": text}})
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(overflow) == [], (page.url, width, text)

    for path in reversed(paths):
        page.goto(f"/#/{path}")
        expect(page).to_have_title(f"{path.split('/')[0].capitalize()} · Onceward")
        check()
    go_to(page, "Keys")
    press(page, "Edit")
    page.get_by_text("Approvals, rates and scope").click()
    check()


def test_money_is_exact_and_a_headline_counts_its_own_currency(page, proxy):
    key = proxy.create_key(approval_above=[{"amount": "1", "currency": "kwd"}])
    charge(proxy, key.secret, amount=12_345, currency="kwd")
    free = proxy.create_key()
    for order, currency in enumerate(["usd", "usd", "eur"]):
        charge(proxy, free.secret, f"order-{order}", currency=currency, customer=f"cus_{order}")
    sign_in(page, proxy)
    go_to(page, "Review")
    press(page, "Select all")
    expect(page.locator(".bulk")).to_contain_text("KWD 12.345")
    page.goto("/#/overview?currency=usd")
    expect(page.locator(".figure").first).to_contain_text(
        "$98.002 payments. Also 1 payment worth €49.00"
    )
    rows = [("9007199254740993", 2), (1, 2), (790, 5)]
    amounts = [{"amount": {"minor": n, "decimals": d, "currency": "usd"}} for n, d in rows]
    total = page.evaluate(
        "async (rows) => (await import('/assets/format.js')).total(rows)", amounts
    )
    assert total == "$90,071,992,547,409.9479"


def test_a_new_user_adds_an_account_and_an_alert_and_a_text_is_no_payment(page, proxy, sandbox):
    sid = "AC" + "0" * 32
    sign_in(page, proxy)
    go_to(page, "Accounts")
    press(page, "Add an account")
    page.get_by_label("Name").fill("texts")
    page.get_by_role("combobox", name="Vendor").select_option("twilio")
    page.get_by_label("The vendor's secret").fill("0" * 32)
    page.get_by_label("Account SID").fill(sid)
    page.get_by_text("For a stand-in").click()
    page.get_by_label("Base URL").fill(sandbox.url)
    agree(page, "Add account")
    press(page, "Caps of texts")
    press(page, "Add a count cap")
    page.get_by_label("Cap count").fill("50/hour")
    agree(page, "Save")
    expect(page.get_by_role("row").filter(has_text="texts")).to_contain_text("50 per hour")

    go_to(page, "Alerts")
    press(page, "Add a webhook")
    page.get_by_label("Name").fill("on-call")
    page.get_by_label("URL").fill("not a URL")
    agree(page, "Add webhook")
    expect(page.get_by_label("URL")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("URL").fill("http://127.0.0.1:9/")
    agree(page, "Add webhook")
    assert take_secret(page).startswith("whsec_")
    press(page, "Remove on-call")
    agree(page, "Remove")
    expect(page.get_by_text("Alerts go nowhere yet")).to_be_visible()

    key = proxy.create_key(account="texts")
    text = {"To": "+14155550100", "From": "+14155550101", "Body": "Your table is ready"}
    with http() as session:
        for _ in range(2):
            url = f"{proxy.url}/2010-04-01/Accounts/{sid}/Messages.json"
            session.post(url, data=text, auth=(sid, key.secret), timeout=PATIENCE_SECONDS)
    go_to(page, "Review")
    expect(page.locator(".item")).to_contain_text("Sends the message as well")
    expect(page.locator(".item")).not_to_contain_text("payment", ignore_case=True)
    go_to(page, "Overview")
    expect(page.locator(".figures")).to_contain_text("1 message")


def test_a_stop_shows_on_every_page_and_a_resume_lifts_only_its_own(page, proxy):
    key = proxy.create_key(name="billing")
    proxy.create_key(name="other")
    for target in [{"key": key.id}, {"account": "shop"}, {"all": True}]:
        proxy.admin("POST", "/stop", target)
    sign_in(page, proxy)
    go_to(page, "Keys")
    expect(page.locator(".strip")).to_have_text("Stopped: all traffic, account shop, key billing")
    expect(page.get_by_role("button", name="Resume other")).to_have_count(0)
    press(page, "Resume billing")
    expect(page.get_by_role("dialog")).to_contain_text("stays stopped with account shop and all")
    agree(page, "Cancel")
    go_to(page, "Overview")
    press(page, "Resume all traffic")
    agree(page, "Resume")
    expect(page.get_by_text("Still stopped: account shop, key billing.")).to_be_visible()
    expect(page.get_by_role("link", name="Account shop Stopped")).to_be_visible()


def test_the_record_says_what_changed_and_what_did_not(page, proxy):
    rate = {"count": 5, "per": "1m"}
    key = proxy.create_key(name="café 1", rate_limit=rate)
    proxy.admin("PATCH", "/keys/caf%C3%A9%201", {"rate_limit": None})
    proxy.admin("POST", f"/keys/{key.id}/rotate", {})
    proxy.admin("POST", "/reviews", {"items": [7, 8], "action": {"action": "confirm"}})
    token = proxy.admin("POST", "/tokens", {"name": "auditor", "role": "read_only"})["secret"]
    with pytest.raises(RuntimeError, match="read-only"):
        replace(proxy, admin_token=token).admin("POST", f"/keys/{key.id}/revoke")
    sign_in(page, proxy, token)
    go_to(page, "Access")
    rows = page.get_by_role("row")
    changed = rows.filter(has_text="Change a key: café 1")
    expect(changed).to_contain_text("rate_limit: count: 5, per: 1m → none")
    expect(rows.filter(has_text="Rotate a key")).to_contain_text("grace_ends_at: none →")
    expect(rows.filter(has_text="Act on review items")).to_contain_text("0 of 2 succeeded")
    expect(rows.filter(has_text="Revoke a key: café 1")).to_contain_text("Refused")


def test_an_expired_session_keeps_the_form_and_the_name_follows_the_session(page, proxy):
    dana = proxy.admin("POST", "/tokens", {"name": "dana", "role": "admin"})["secret"]
    sign_in(page, proxy)
    go_to(page, "Keys")
    press(page, "New key")
    page.get_by_label("Name", exact=True).fill("billing")
    page.get_by_label("Cap amount").fill("10")
    page.context.clear_cookies()
    expect(page.get_by_role("dialog", name="Your session has ended")).to_be_visible()
    sign_in(page.context.new_page(), proxy, dana)
    expect(page.locator(".who")).to_contain_text("dana")
    agree(page, "Create key")
    take_secret(page)
    action = proxy.admin("GET", "/actions")["data"][0]
    assert (action["who"], action["subject"]) == ("dana", "billing")


def test_two_dashboards_on_one_host_do_not_sign_each_other_out(page, proxy, sandbox):
    with start_proxy(sandbox.url) as second, page.context.new_page() as other:
        for tab, server in [(page, proxy), (other, second)]:
            sign_in(tab, server)
            go_to(tab, "Keys")
        press(other, "Sign out")
        expect(other.get_by_label("Token")).to_be_visible()
    go_to(page, "Overview")
    press(page, "Stop all traffic")
    agree(page, "Stop everything")
    expect(page.locator(".strip")).to_have_text("Stopped: all traffic")
