"""The dashboard in headless Chromium, in front of a real proxy and the sandbox."""

import os
import re
import shutil
import subprocess
import uuid

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.processes import PATIENCE_SECONDS, binary, environment, http

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
PAGES = ["Overview", "Review", "Flows", "Calls", "Keys", "Reports", "Observe", "Access"]

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert path, "install Chromium, or give its path in CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def page(browser, proxy):
    """Fails its test if a script throws or the page breaks its CSP. It closes before the proxy."""
    faults = []
    with browser.new_context(locale="en-US") as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        yield page
    assert [fault for fault in faults if not re.search("status of 40[01]", fault)] == []


def sign_in(page, proxy, token=None):
    page.goto(proxy.admin_url)
    page.get_by_label("Token").fill(token or proxy.admin_token)
    page.keyboard.press("Enter")


def go_to(page, name):
    page.get_by_label("Pages").get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(name)


def press(page, name):
    page.get_by_role("button", name=name).click()


def agree(page, verb):
    page.get_by_role("dialog").get_by_role("button", name=verb, exact=True).click()


def charge(proxy, secret, order="1001", key=None, **fields):
    """One attempt, under a new idempotency key unless one is given."""
    form = {"amount": 4900, "currency": "usd", "customer": "cus_ada", "metadata[order_id]": order}
    headers = {"Authorization": f"Bearer {secret}", "Idempotency-Key": key or str(uuid.uuid4())}
    with http() as session:
        answer = session.post(
            f"{proxy.url}/v1/charges", data=form | fields, headers=headers, timeout=PATIENCE_SECONDS
        )
    return answer.headers["Onceward-Verdict"]


def charges(sandbox):
    return len(sandbox.journal()["movements"])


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
    secret = page.get_by_text(re.compile("^rk_test_Onceward")).inner_text()
    agree(page, "Done")

    go_to(page, "Calls")
    assert [charge(proxy, secret), charge(proxy, secret)] == ["forwarded", "replayed"]
    expect(page.get_by_role("row").filter(has_text="Replayed")).to_contain_text("$49.00")

    go_to(page, "Review")
    assert charge(proxy, secret, description="again") == "held"
    expect(page.get_by_text("Held as a possible duplicate")).to_be_visible()
    press(page, "Let next attempt through")
    agree(page, "Let next attempt through")
    expect(page.get_by_text("1 item released.")).to_be_visible()
    assert charges(sandbox) == 1
    assert charge(proxy, secret, description="again") == "forwarded"
    assert charges(sandbox) == 2

    page.get_by_role("link", name="See the attempts").last.click()
    expect(page.locator(".timeline > li .badge")).to_have_text(
        ["Forwarded", "Replayed", "Held", "Forwarded"]
    )
    expect(page.get_by_text("The fix for the application")).to_be_visible()
    go_to(page, "Overview")
    expect(page.locator(".figure strong")).to_have_text(["$98.00", "$0.00", "2", "$98.00"])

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


def test_markup_is_text_and_every_page_fits_a_phone(page, proxy):
    key = proxy.create_key(name=MARKUP, duplicates={"mode": "observe"})
    for _ in range(2):
        charge(proxy, key.secret, description=MARKUP)
    page.set_viewport_size({"width": 360, "height": 740})
    sign_in(page, proxy)
    for name in PAGES:
        go_to(page, name)
        if name == "Flows":
            page.get_by_role("link", name="Charges with").click()
        text = page.get_by_role("main").get_by_text("<b>bold</b>").filter(visible=True)
        expect(text.first).to_be_visible()
        expect(page.locator("main img, main b")).to_have_count(0)
        assert page.locator("html").evaluate("html => html.scrollWidth") == 360, name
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
    expect(page.get_by_text("2 requests sent.")).to_be_visible()
    assert charges(sandbox) == 4


def test_an_item_stays_open_until_each_of_its_requests_is_sent(page, proxy, sandbox):
    key = proxy.create_key()
    assert [charge(proxy, key.secret) for _ in range(3)] == ["forwarded", "replayed", "replayed"]
    sign_in(page, proxy)
    go_to(page, "Review")
    press(page, "Send now")
    agree(page, "Send now")
    expect(page.get_by_text("1 request sent. More can be sent from 1 item.")).to_be_visible()
    press(page, "Send now")
    agree(page, "Send now")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert charges(sandbox) == 3
    go_to(page, "Calls")
    page.get_by_role("link", name="charges.create").last.click()
    expect(page.get_by_text("Key at the vendor")).to_have_count(2)


def seat_twice(proxy, key, payer):
    """The verdict on a payer's second equal payment, which has nothing to name it."""
    seat = {"order": None, "customer": f"cus_{payer}", "description": "Team seat"}
    assert charge(proxy, key.secret, **seat) == "forwarded"
    return charge(proxy, key.secret, **seat)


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
    expect(page.get_by_text("Nothing to review")).to_be_visible()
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
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert proxy.admin("GET", f"/keys/{key.id}") == before | {
        "caps": [cap | {"amount": "20.00"}],
        "scope": {"destinations": [], "customers": ["cus_ada", "cus_bo"]},
        "duplicates": before["duplicates"] | {"trust_client_keys": True},
    }


def test_a_reader_has_no_controls_and_leaves_with_the_token(page, proxy):
    proxy.create_key(name="billing")
    token = proxy.admin("POST", "/tokens", {"name": "auditor", "role": "read_only"})
    sign_in(page, proxy, token["secret"])
    for name in ["Overview", "Keys", "Access"]:
        go_to(page, name)
        expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)
    proxy.admin("POST", "/tokens/auditor/revoke")
    expect(page.get_by_label("Token")).to_be_visible()


def test_the_demo_opens_onto_a_filled_dashboard(page):
    command = [binary(), "demo"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment({})) as demo:
        try:
            page.goto(next(line for line in demo.stdout if "/#/sign-in/" in line).strip())
            expect(page.get_by_role("img", name="Money moved")).to_be_visible()
            assert page.url.endswith("/#/overview")
            for name in PAGES[:-1]:
                go_to(page, name)
                expect(page.locator(".empty, [role=alert]")).to_have_count(0)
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
    secret = page.get_by_text(re.compile("^rk_test_Onceward")).inner_text()
    agree(page, "Done")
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
