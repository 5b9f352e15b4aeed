"""Fixtures for every test file. Each test gets servers of its own."""

from collections.abc import Iterator

import pytest

from harness.isolation import is_inside, run_inside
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
