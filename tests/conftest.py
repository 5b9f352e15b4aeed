"""Fixtures for every test file. Each test gets servers of its own."""

from collections.abc import Iterator

import pytest

from harness.proxy import Proxy, start_proxy
from harness.relay import Relay, start_relay
from harness.sandbox import Sandbox, start_sandbox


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
