"""Fixtures for every test file. Each test gets servers of its own."""

import os
import re
import shutil
from collections.abc import Iterator

import pytest
from playwright.sync_api import Browser, BrowserContext, Page, sync_playwright

from harness.isolation import is_inside, run_inside
from harness.processes import PATIENCE_SECONDS
from harness.proxy import Proxy, start_proxy
from harness.relay import Relay, start_relay
from harness.sandbox import Sandbox, start_sandbox


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    if pyfuncitem.get_closest_marker("isolated") is None or is_inside():
        return None
    run_inside(pyfuncitem)
    return True


@pytest.fixture
def sandbox() -> Iterator[Sandbox]:
    with start_sandbox() as started:
        yield started


@pytest.fixture
def proxy(sandbox: Sandbox) -> Iterator[Proxy]:
    with start_proxy(sandbox.url) as started:
        yield started


@pytest.fixture
def relay(proxy: Proxy) -> Iterator[Relay]:
    with start_relay(proxy.url) as started:
        yield started


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert path, "install Chromium, or give its path in CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def context(browser: Browser, proxy: Proxy) -> Iterator[BrowserContext]:
    """Fails its test if a script throws or a page breaks its CSP. It closes before the proxy."""
    faults: list[str] = []
    with browser.new_context(locale="en-US", base_url=proxy.admin_url) as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        context.on("weberror", lambda thrown: faults.append(str(thrown.error)))
        context.on("console", lambda said: faults.extend([said.text] * (said.type == "error")))
        yield context
    assert [fault for fault in faults if not re.search("status of 40[019]|ERR_FAILED", fault)] == []


@pytest.fixture
def page(context: BrowserContext) -> Page:
    return context.new_page()
