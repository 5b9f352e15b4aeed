"""Stripe's spec accepts every request that the proxy makes by itself.

The calls come from the operation table and the spec, so a new row or look-up needs no case here.
"""

import re
import secrets
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.clock import Clock
from harness.processes import PATIENCE_SECONDS, http
from harness.proxy import start_proxy
from harness.stripe_mock import WANTED, start_stripe_mock
from harness.stripe_spec import ID, rows_in_the_spec

FREE = {"read", "write", "sensitive"}
UNPRICED = {"unpriced_in", "unpriced_out"}
# Optional in the spec, and needed for most calls to move money.
PAYING = ("amount", "currency", "confirm")
LINE = {
    "line_items[0][price_data][currency]": "usd",
    "line_items[0][price_data][unit_amount]": "50",
}


@pytest.fixture(scope="module")
def rows():
    return rows_in_the_spec()


@pytest.fixture
def stripe():
    with start_stripe_mock() as front:
        yield front


@pytest.fixture
def clock(tmp_path):
    return Clock(tmp_path)


@pytest.fixture
def proxy(stripe, clock):
    with start_proxy(stripe.url, settings=clock.settings) as started:
        yield started


def cap(amount):
    return [{"amount": amount, "currency": "usd", "per": "lifetime"}]


def call(proxy, key, row, form, status, **headers):
    headers |= {"Authorization": f"Bearer {key.secret}", WANTED: str(status)}
    where = {"data" if row.method == "POST" else "params": form}
    url = proxy.url + row.path.replace("{}", ID)
    with http() as session:
        return session.request(row.method, url, headers=headers, timeout=PATIENCE_SECONDS, **where)


def each(function, items):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(function, items))


def asked(stripe):
    """The paths of the proxy's own requests, with `{}` for each id."""
    paths = (request.target.partition("?")[0] for request in list(stripe.own))
    return {re.sub(r"/[a-z_]+_\w*[A-Z0-9]\w*", "/{}", path) for path in paths}


def assert_all_were_accepted(stripe, among_them):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while among_them - asked(stripe) and not stripe.rejected() and time.monotonic() < deadline:
        time.sleep(0.1)
    rejected = stripe.rejected()
    assert not rejected, "\n".join(rejected)
    assert among_them - asked(stripe) == set()


def test_what_it_reads_to_price_a_call(rows, stripe, proxy):
    priced = [row for row in rows if row.classes - FREE - UNPRICED]
    key = proxy.create_key(allow=sorted({row.name for row in priced}), caps=cap("0.01"))
    calls = [(row, form) for row in priced for form in row.variants()]
    each(lambda one: call(proxy, key, *one, status=400), calls)
    previews = {"/v1/invoices/create_preview", "/v1/credit_notes/preview"}
    catalogue = {"/v1/prices/{}", "/v1/tax_rates/{}", "/v1/shipping_rates/{}"}
    assert_all_were_accepted(stripe, {"/v1/account", "/v1/charges/{}", *previews, *catalogue})


def test_what_it_reads_to_find_an_owner(rows, stripe, proxy):
    def ask(row):
        key = proxy.create_key(allow=[row.name], scope={"customers": [ID], "destinations": [ID]})
        for tie in ("", *row.ties):
            call(proxy, key, row, row.least(tie), status=400)

    each(ask, [row for row in rows if "{}" in row.path or row.ties])
    assert_all_were_accepted(stripe, {"/v1/subscription_schedules/{}", "/v1/setup_intents/{}"})


def payments(rows):
    """Each priced operation, for each way to name its counterparty."""
    for row in rows:
        if row.classes - FREE - UNPRICED:
            for name in ("", *row.ties, *row.ruled):
                form = row.least(*PAYING, name)
                if "line_items" in row.schema["properties"]:
                    form |= LINE
                yield row, form
                if row.choices() and name in row.ties:
                    yield row, form | row.choices()


def key_on_a_new_account(proxy, stripe, row):
    """An account has a budget of reads, which a test should not wait for."""
    name = f"shop{secrets.token_hex(4)}"
    proxy.add_account(stripe.url, name, f"sk_test_{name}")
    return proxy.create_key(account=name, allow=[row.name], caps=cap("1000000.00"))


def paths_to(verb, rows, made):
    """An operation's own path is its shortest."""
    names = {f"{row.name.rpartition('.')[0]}.{verb}" for row in made}
    longest_first = sorted(rows, key=lambda row: -row.path.count("/"))
    return set({row.name: row.path for row in longest_first if row.name in names}.values())


def test_what_it_reads_to_settle_an_unknown_outcome(rows, stripe, proxy):
    def lose(payment):
        key = key_on_a_new_account(proxy, stripe, payment[0])
        for _ in range(2):
            call(proxy, key, *payment, status=500, **{"Idempotency-Key": "one"})

    each(lose, payments(rows))
    # These are known by their key alone, so no list could show which one a request made.
    unlisted = {"checkout.sessions.create", "climate.orders.create", "customers.create"}
    created = [row for row, _ in payments(rows) if row.name.endswith(".create")]
    lists = paths_to("list", rows, [row for row in created if row.name not in unlisted])
    assert_all_were_accepted(stripe, {"/v1/events", *lists})


@pytest.mark.usefixtures("proxy")
def test_what_it_reads_to_follow_an_account(stripe):
    lists = {"/v1/charges", "/v1/refunds", "/v1/transfers", "/v1/payouts"}
    assert_all_were_accepted(stripe, {"/v1/events", *lists})


def test_what_it_reads_to_reconcile(stripe, proxy):
    proxy.admin("GET", "/reconciliation")
    assert_all_were_accepted(stripe, {"/v1/balance_transactions"})


def test_what_it_reads_to_follow_a_payment(rows, stripe, proxy, clock):
    made = each(lambda one: (key_on_a_new_account(proxy, stripe, one[0]), *one), payments(rows))
    each(lambda one: call(proxy, *one, status=200), made)
    clock.advance(5 * 60)
    each(lambda one: call(proxy, *one, status=200), made)
    # Nothing that becomes of these bears on a repeat or a cap.
    unfollowed = {"/v1/climate/orders/{}", "/v1/customers/{}"}
    assert_all_were_accepted(
        stripe, paths_to("retrieve", rows, [one[1] for one in made]) - unfollowed
    )
