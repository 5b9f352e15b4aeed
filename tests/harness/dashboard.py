"""What the dashboard's tests do as an operator, and as the application behind the proxy."""

import re
import uuid

from playwright.sync_api import Page, expect

from harness.processes import PATIENCE_SECONDS, http
from harness.proxy import Key, Proxy
from harness.sandbox import Sandbox

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


def sign_in(page: Page, proxy: Proxy, token: str | None = None) -> None:
    page.goto(proxy.admin_url)
    page.get_by_label("Token").fill(token or proxy.admin_token)
    page.keyboard.press("Enter")


def go_to(page: Page, name: str) -> None:
    page.get_by_label("Pages").get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(name)


def page_names(page: Page) -> list[str]:
    links = page.get_by_label("Pages").get_by_role("link")
    expect(links.first).to_be_visible()
    return [re.sub(r"[\s\d+]+$", "", text) for text in links.all_inner_texts()]


def press(page: Page, name: str) -> None:
    page.get_by_role("button", name=name).click()


def agree(page: Page, verb: str) -> None:
    page.get_by_role("dialog").get_by_role("button", name=verb, exact=True).click()


def take_secret(page: Page) -> str:
    secret = page.locator(".secret").inner_text()
    page.get_by_label("I have stored it").check()
    agree(page, "Done")
    return secret


def charge(
    proxy: Proxy,
    secret: str,
    order: str | None = "1001",
    key: str | None = None,
    run: str | None = None,
    **fields: str | int,
) -> str:
    """One attempt's verdict, under a new idempotency key unless one is given."""
    form = {"amount": 4900, "currency": "usd", "customer": "cus_ada", "metadata[order_id]": order}
    headers = {"Authorization": f"Bearer {secret}", "Idempotency-Key": key or str(uuid.uuid4())}
    headers |= {"X-Agent-Run-Id": run} if run else {}
    with http() as session:
        answer = session.post(
            f"{proxy.url}/v1/charges", data=form | fields, headers=headers, timeout=PATIENCE_SECONDS
        )
    return answer.headers["Onceward-Verdict"]


def seat_twice(proxy: Proxy, key: Key, payer: int) -> str:
    """The verdict on a payer's second equal payment, which has nothing to name it."""
    first, second = (
        charge(proxy, key.secret, None, customer=f"cus_{payer}", description="Team seat")
        for _ in range(2)
    )
    assert first == "forwarded"
    return second


def charges(sandbox: Sandbox) -> int:
    return len(sandbox.journal()["movements"])
