"""Agents, as the official MCP client speaks for them."""

import json
from contextlib import asynccontextmanager

import anyio
import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from harness.processes import binary, free_addresses

pytestmark = pytest.mark.isolated

CAP = [{"amount": "30.00", "currency": "usd", "per": "lifetime"}]


@asynccontextmanager
async def agent(url, secret, transport, mode="auto"):
    if transport == "stdio":
        arguments = ["mcp", "--proxy-url", url, "--run-id", "run-7"]
        server = StdioServerParameters(
            command=str(binary()), args=arguments, env={"STRIPE_SECRET_KEY": secret}
        )
        async with Client(stdio_client(server), mode=mode) as client:
            yield client
        return
    headers = {"Authorization": f"Bearer {secret}", "X-Agent-Run-Id": "run-7"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


async def use(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    told = json.loads(result.content[0].text)
    assert result.is_error == ("next" in told)
    return told


async def refund_twice_and_then_too_much(proxy, sandbox, transport, mode):
    key = proxy.create_key(allow=["refunds.create", "charges.retrieve"], caps=CAP)
    form = {"amount": "5000", "currency": "usd", "source": "tok_visa"}
    first, second = sandbox.create("charges", form), sandbox.create("charges", form)

    async with agent(proxy.url, key.secret, transport, mode) as client:
        assert (client.protocol_version >= "2026") == (mode == "auto")
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools if not tool.annotations.read_only_hint] == ["write"]
        found = (await use(client, "find_operations", query="create a refund"))["operations"]
        assert [operation["name"] for operation in found] == ["refunds.create"]
        path = found[0]["path"]

        made = await use(client, "write", path=path, params={"charge": first, "amount": 2000})
        again = await use(client, "write", path=path, params={"charge": first, "amount": 2000})
        assert (made["verdict"], again["verdict"]) == ("forwarded", "replayed")
        assert made["body"] == again["body"]
        assert [cap["left"] for cap in (await use(client, "budget"))["caps"]] == ["10.00"]

        over = await use(client, "write", path=path, params={"charge": second, "amount": 2000})
        assert (over["code"], over["next"]) == ("spend_cap_exceeded", "stop")
        assert (await use(client, "read", path=f"/v1/charges/{first}"))["body"][
            "amount_refunded"
        ] == 2000

    movements = sandbox.journal()["movements"]
    assert [own["amount"] for own in movements if own["reverses"] in (first, second)] == [2000]
    calls = proxy.admin("GET", f"/calls?key={key.id}")["data"]
    assert [call["run_id"] for call in calls] == ["run-7"] * 4


def test_a_repeated_refund_moves_money_once_and_then_meets_its_cap(proxy, sandbox):
    for transport in ("http", "stdio"):
        # The protocol with no handshake, and the earlier one.
        for mode in ("auto", "legacy"):
            anyio.run(refund_twice_and_then_too_much, proxy, sandbox, transport, mode)


def test_over_stdio_a_failure_to_reach_the_tools_says_what_to_do(proxy):
    async def next_step(url, secret):
        async with agent(url, secret, "stdio") as client:
            return (await use(client, "budget"))["next"]

    key, (nobody,) = proxy.create_key(), free_addresses(1)
    assert anyio.run(next_step, f"http://{nobody}", key.secret) == "wait"
    proxy.admin("POST", f"/keys/{key.id}/revoke", {})
    assert anyio.run(next_step, proxy.url, key.secret) == "stop"
