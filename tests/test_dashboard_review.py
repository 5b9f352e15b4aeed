"""The Review page: what it shows, and that an action hits what was meant, once."""

from playwright.sync_api import expect

from harness.dashboard import agree, charge, charges, go_to, press, sign_in
from harness.processes import PATIENCE_SECONDS, http
from harness.sandbox import SECRET


def item(page, number):
    return page.get_by_role("listitem", name=f"Item {number}", exact=True)


def open_items(proxy):
    return [own["cursor"] for own in proxy.admin("GET", "/reviews")["data"]]


def hold(proxy, key, payer, run=None):
    order = {"order": f"order-10{payer}", "customer": f"cus_{payer}"}
    assert charge(proxy, key.secret, **order) == "forwarded"
    assert charge(proxy, key.secret, run=run, description="again", **order) == "held"


def places(page):
    return page.locator(".item").evaluate_all("all => all.map(own => own.offsetTop)")


def test_an_item_shows_both_requests_and_what_each_button_does(page, proxy, sandbox):
    key = proxy.create_key(name="billing")
    sandbox.inject("lose_request")
    charge(proxy, key.secret)
    assert charge(proxy, key.secret, amount=5900) == "held"
    sign_in(page, proxy)
    go_to(page, "Review")
    expect(item(page, 2).locator(".differs")).to_have_text(["Amount$59.00$49.00"])
    for text in ["Whocus_adacus_ada", "Key billing", "Moves $59.00 as well"]:
        expect(item(page, 2)).to_contain_text(text)
    for text in ["cus_ada", "the vendor's answer never arrived"]:
        expect(item(page, 1)).to_contain_text(text)


def test_a_double_click_and_an_arrival_take_no_other_item(page, proxy):
    key = proxy.create_key(approval_above=[{"amount": "1", "currency": "usd"}])
    for payer in range(3):
        charge(proxy, key.secret, customer=f"cus_{payer}")
    sign_in(page, proxy)
    go_to(page, "Review")
    page.get_by_label("Select item 1").check()
    before = places(page)
    charge(proxy, key.secret, customer="cus_late")
    expect(page.get_by_role("button", name="Show 1 more")).to_be_visible()
    page.get_by_role("button", name="Deny for item 3").hover()
    page.mouse.down()
    page.mouse.up()
    expect(page.get_by_text("Item 3 ($49.00, cus_2): denied.")).to_be_visible()
    expect(item(page, 3)).to_be_focused()
    expect(page.get_by_label("Select item 1")).to_be_checked()
    assert places(page) == before

    # The second half of a double click, on whatever has come under the pointer.
    page.get_by_role("button", name="Deny for item 2").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    press(page, "Undo for item 3")
    expect(page.get_by_text("Item 3 ($49.00, cus_2): open again.")).to_be_visible()
    assert open_items(proxy) == [4, 3, 2, 1]


def test_a_batch_is_one_row_and_acting_on_it_leaves_a_real_payment(page, proxy):
    key = proxy.create_key()
    for payer, run in enumerate(["nightly", "nightly", "nightly", None]):
        hold(proxy, key, payer, run)
    sign_in(page, proxy)
    go_to(page, "Flows")
    expect(page.get_by_text("4 payments")).to_be_visible()
    go_to(page, "Review")
    expect(page.get_by_text("3 items · $147.00")).to_be_visible()
    expect(page.locator(".item")).to_contain_text(["Flow Charges"])
    press(page, "Confirm duplicate for batch")
    agree(page, "Confirm duplicate")
    expect(page.get_by_text("3 of 3 items confirmed.")).to_be_visible()
    assert open_items(proxy) == [4]
    press(page, "Undo for batch")
    agree(page, "Undo")
    expect(page.get_by_text("3 of 3 items open again.")).to_be_visible()

    for label, text, found in [
        ("Run", "nightly", "3 selected"),
        ("Search", "ORDER-101", "1 selected"),
    ]:
        page.get_by_role("search").get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Enter")
        expect(page.locator(".item")).to_have_count(int(found[0]))
        press(page, "Select all")
        expect(page.locator(".bulk")).to_contain_text(found)


def test_a_slow_batch_is_read_once_however_often_it_is_pressed(page, proxy):
    key = proxy.create_key()
    for payer in (1, 2):
        hold(proxy, key, payer, run="nightly")
    sign_in(page, proxy)
    go_to(page, "Review")
    waiting = []
    page.route("**/reviews?batch=*", lambda route: waiting.append(route))
    confirm = page.get_by_role("button", name="Confirm duplicate for batch")
    with page.expect_request("**/reviews?batch=*"):
        confirm.click()
    confirm.click()
    expect(confirm).to_have_attribute("aria-busy", "true")
    (only,) = waiting
    only.continue_()
    expect(page.get_by_role("dialog")).to_contain_text("2 items, $98.00")


def test_a_payments_page_says_what_each_button_does(page, proxy):
    hold(proxy, proxy.create_key(), 1)
    sign_in(page, proxy)
    go_to(page, "Review")
    page.get_by_role("link", name="The earlier one").click()
    expect(page).to_have_title("Payments · Onceward")
    expect(page.locator(".choices")).to_contain_text("Moves $49.00 as well")


def test_of_two_admins_at_once_the_second_is_told_and_sends_nothing(page, proxy, sandbox):
    key = proxy.create_key()
    for _ in range(3):
        charge(proxy, key.secret)
    hold(proxy, key, 7)
    sign_in(page, proxy)
    go_to(page, "Review")
    other = page.context.new_page()
    other.goto("/#/review")
    for first, second, number, refusal in [
        ("Send now", "Send now", 1, "had 2 requests when it was read"),
        ("Confirm duplicate", "Let next attempt through", 2, "already resolved: confirmed"),
    ]:
        press(page, f"{first} for item {number}")
        press(other, f"{second} for item {number}")
        page.get_by_role("dialog").get_by_role("button", name=first).dblclick()
        expect(page.get_by_role("dialog")).to_have_count(0)
        agree(other, second)
        expect(other.get_by_role("alert")).to_contain_text(refusal)
        agree(other, "Cancel")
    assert charges(sandbox) == 3


def test_a_failed_send_says_that_nobody_was_charged(page, proxy, sandbox):
    key = proxy.create_key()
    for _ in range(2):
        charge(proxy, key.secret)
    sign_in(page, proxy)
    go_to(page, "Review")
    press(page, "Send now")
    sandbox.inject("decline")
    agree(page, "Send now")
    expect(page.get_by_role("alert")).to_contain_text("not charged, since the vendor declined it")


def test_a_bulk_action_that_is_cut_short_says_how_many_succeeded(page, proxy):
    key = proxy.create_key(approval_above=[{"amount": "1", "currency": "usd"}])
    for payer in range(25):
        charge(proxy, key.secret, customer=f"cus_{payer}")
    sign_in(page, proxy)
    go_to(page, "Review")
    press(page, "Select all")
    press(page, "Deny for the selected items")

    # The newest twenty go first, so the second lot is the one with item 1.
    def lose_the_second_lot(route):
        # The page also reloads its list from this path.
        if route.request.method == "POST" and 1 in route.request.post_data_json["items"]:
            route.abort()
        else:
            route.fallback()

    page.route("**/reviews", lose_the_second_lot)
    agree(page, "Deny")
    expect(page.get_by_role("alert")).to_contain_text("20 of 25 items denied. It was cut short")
    page.unroute("**/reviews")
    agree(page, "Deny")
    expect(page.get_by_text("5 of 5 items denied.")).to_be_visible()
    assert open_items(proxy) == []


def test_a_duplicate_from_outside_is_refunded_once_after_a_confirmation(page, proxy, sandbox):
    charge(proxy, proxy.create_key().secret)
    form = {"amount": 4900, "currency": "usd", "customer": "cus_ada", "metadata[order_id]": "1001"}
    with http() as session:
        url = f"{sandbox.url}/v1/charges"
        session.post(url, data=form, auth=(SECRET, ""), timeout=PATIENCE_SECONDS)
    proxy.admin("POST", "/accounts/shop/sync")
    sign_in(page, proxy)
    go_to(page, "Review")
    for text in ["Whocus_adacus_ada", "None: made outside Onceward"]:
        expect(item(page, 1)).to_contain_text(text)
    press(page, "Refund for item 1")
    expect(page.get_by_role("dialog")).to_contain_text("Gives $49.00 back to the payer")
    assert charges(sandbox) == 2
    page.get_by_role("dialog").get_by_role("button", name="Refund").dblclick()
    expect(item(page, 1)).to_contain_text("Refunded as a duplicate")
    expect(item(page, 1).get_by_role("button")).to_have_count(0)
    kinds = [movement["kind"] for movement in sandbox.journal()["movements"]]
    assert kinds == ["charge", "charge", "refund"]
