"""The key pages: a form that loses nothing, and edits that hit what was meant."""

import random

from playwright.sync_api import expect

from harness.dashboard import agree, charge, go_to, press, sign_in, take_secret

PARTS = ["allow", "caps", "duplicates", "scope", "approval_above", "rate_limit", "breaker"]
PERIODS = ["hour", "day", "week", "month", "lifetime"]
SPANS = ["1s", "90s", "1500ms", "5m", "20h", "400d"]
FRAGMENTS = ["a", "metadata[Order Number]", "none", "any", "é", "😀", *",;\"'[]\\=/ \n\t\r\u00a0"]
ALLOWED = ["*", "reads", "charges.create", "refunds.*", "POST /v1/things/*/ship"]


def random_policy(dice, windows):
    """Any that the server takes for Stripe, with names that are awkward to write in a list."""

    def some(make, most=3):
        return [make() for _ in range(dice.randint(0, most))]

    def maybe(**parts):
        return {name: value for name, value in parts.items() if dice.random() < 0.5}

    def name():
        return "".join(some(lambda: dice.choice(FRAGMENTS), 4))

    def ids():
        return some(lambda: "".join(name().split()) or "cus_1")

    def money():
        currency, amount = dice.choice([("usd", "10.50"), ("jpy", "7"), ("kwd", "12.345")])
        return {"amount": dice.choice([amount, "0", "9007199254740993"]), "currency": currency}

    def count():
        return dice.choice([0, 1, 50, 2**32 - 1])

    def cap():
        terms = maybe(
            time_zone="Asia/Tokyo",
            direction=dice.choice(["in", "out"]),
            per_counterparty=True,
            counts="paid",
        )
        limit = dice.choice([money(), {"count": count()}])
        return limit | terms | {"per": dice.choice(["call", *PERIODS])}

    def flow(kind):
        same = {"same_within": "1s"} | maybe(even_if_changed=True)
        answer = dice.choice([same, {}]) | maybe(
            separate_after=dice.choice(SPANS),
            reference_recurs_after=dice.choice(SPANS),
            apart_from_other_flows=True,
            asks_nothing=True,
        )
        words = some(lambda: dice.choice(["seat", "none", "Été"]))
        return {"kind": kind, "words": words, "parameters": some(name), "answer": answer}

    identity = some(name)
    duplicates = {
        "mode": dice.choice(["enforce", "observe"]),
        "identity": identity,
        "per": dice.choice([None, *PERIODS]) if identity else None,
        "trust_client_keys": dice.random() < 0.5,
        "windows": maybe(**{window: dice.choice(["0s", *SPANS]) for window in windows}),
        "flows": [flow(kind) for kind in dice.sample(["charge", "intent"], dice.randint(0, 2))],
    }
    breaker = {dice.choice(["refusals", "duplicates"]): count()} | maybe(refusals=count())
    return {"caps": some(cap), "duplicates": duplicates} | maybe(
        allow=dice.sample(ALLOWED, dice.randint(0, 3)),
        scope=maybe(customers=ids(), connected_accounts=ids(), destinations=ids()),
        approval_above=some(money),
        rate_limit={"count": count(), "per": dice.choice(SPANS)},
        breaker=breaker | {"per": dice.choice(SPANS)},
    )


def test_any_policy_survives_the_form(page, proxy):
    windows = proxy.admin("GET", f"/keys/{proxy.create_key().id}")["duplicates"]["windows"]
    for seed in range(100):
        proxy.create_key(**random_policy(random.Random(seed), windows))
    keys = proxy.admin("GET", "/keys")["data"]
    sign_in(page, proxy)
    go_to(page, "Keys")
    # Every control is read back, as if each had been touched.
    read_back = """async (keys) => {
        const { editForm, policyForm } = await import("/assets/pages/key-form.js");
        const windows = await (await import("/assets/pages/duplicates-form.js")).defaultWindows();
        const both = (key) => [policyForm(windows, key).read(), editForm(windows, key).read()];
        return JSON.parse(JSON.stringify(keys.map(both)));
    }"""
    for key, (whole, edit) in zip(keys, page.evaluate(read_back, keys), strict=True):
        copy = proxy.admin("POST", "/keys", whole | {"name": f"of {key['id']}", "account": "shop"})
        assert {part: copy[part] for part in PARTS} == {part: key[part] for part in PARTS}
        assert edit == {}


def test_a_form_takes_the_command_lines_spellings_and_shows_a_mistake_at_its_field(page, proxy):
    sign_in(page, proxy)
    go_to(page, "Keys")
    press(page, "New key")
    page.get_by_label("Name", exact=True).fill("billing")
    page.get_by_label("Cap amount").fill("1")
    page.get_by_text("Approvals, rates and scope").click()
    for label, wrong, said, right in [
        ("Cap amount", "5,000", "5,000 is not an amount", "110eur/day/in/each"),
        ("Operations", "nothing.such", "matches no operation", "charges.create,reads"),
        ("Expires in", "soon", "is not a length of time", "90d"),
        ("Ask for approval above", "5,000usd", "is not an amount", "500usd, 450 EUR"),
        ("Rate limit", "5/often", "is not a length of time", "100/minute"),
        ("Breaker", "50", "Write a breaker as", "refusals=50,per=5m"),
        ("Customers", "cus a", "is not a customer's id", "cus_1,cus_2"),
    ]:
        control = page.get_by_role("textbox", name=label)
        control.fill(wrong)
        agree(page, "Create key")
        expect(control).to_be_focused()
        expect(page.locator(f"#{control.get_attribute('aria-describedby')}")).to_contain_text(said)
        control.fill(right)
    agree(page, "Create key")
    take_secret(page)
    page.get_by_role("link", name="billing").click()
    for text in ["€110.00 in per counterparty per day", "$500.00€450.00", "100 calls in 1m"]:
        expect(page.get_by_role("main")).to_contain_text(text)


def test_a_form_that_was_left_open_does_not_undo_another_admins_edit(page, proxy):
    cap = {"amount": "100", "currency": "usd", "per": "day"}
    key = proxy.create_key(name="billing", caps=[cap])
    sign_in(page, proxy)
    go_to(page, "Keys")
    other = page.context.new_page()
    other.goto(f"/#/keys/{key.id}")
    for tab, amount in [(page, "200"), (other, "5")]:
        press(tab, "Edit billing")
        tab.get_by_label("Cap amount").fill(amount)
    agree(other, "Save")
    expect(other.get_by_text("Saved billing.")).to_be_visible()
    agree(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("caps: $100.00 per day → $5.00 per day")
    assert proxy.admin("GET", "/keys/billing")["caps"] == [cap | {"amount": "5"}]
    press(page, "Start again from that")
    expect(page.get_by_label("Cap amount")).to_have_value("5")


def test_a_new_secret_outlasts_escape_and_enter_and_the_old_one_is_shown(page, proxy):
    proxy.create_key(name="billing")
    sign_in(page, proxy)
    go_to(page, "Keys")
    press(page, "Rotate billing")
    page.keyboard.press("Enter")
    expect(page.locator(".secret")).to_be_visible()
    for key in ["Enter", "Escape", "Escape", "Escape", "Enter"]:
        page.keyboard.press(key)
    assert charge(proxy, take_secret(page)) == "forwarded"
    expect(page.get_by_role("button", name="Rotate billing")).to_be_focused()
    page.get_by_role("link", name="billing").click()
    expect(page.get_by_text("One works until")).to_be_visible()


def test_an_auditor_finds_a_revoked_key_and_reads_its_policy(page, proxy):
    parent = proxy.create_key(name="team", duplicates={"identity": ["metadata[Order Number]"]})
    proxy.create_key(name="agent-1", parent="team", scope={"customers": ["cus_ada"]})
    proxy.create_key(name="agent-2")
    proxy.admin("POST", f"/keys/{parent.id}/revoke")
    token = proxy.admin("POST", "/tokens", {"name": "auditor", "role": "read_only"})
    sign_in(page, proxy, token["secret"])
    go_to(page, "Keys")
    page.get_by_role("searchbox").fill("AGENT")
    page.keyboard.press("Enter")
    expect(page.locator("td.name a")).to_have_text(["agent-2", "agent-1"])
    page.get_by_role("link", name="agent-1").click()
    for text in ["Customers: cus_ada", "metadata[Order Number]", "Revoked"]:
        expect(page.get_by_role("main")).to_contain_text(text)


def test_no_row_moves_under_the_pointer(page, proxy):
    proxy.create_key(name="billing")
    sign_in(page, proxy)
    go_to(page, "Keys")
    page.get_by_role("button", name="Revoke billing").hover()
    proxy.create_key(name="newer")
    expect(page.get_by_text("Paused while you use this page")).to_be_visible()
    expect(page.locator("td.name a")).to_have_text(["billing"])
    page.mouse.move(0, 0)
    expect(page.locator("td.name a")).to_have_text(["newer", "billing"])
