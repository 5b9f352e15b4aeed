"""Holds Stripe's operation table against the SDK and the spec, so a new endpoint fails here."""

import ast
import importlib
import inspect
import re
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest
import stripe
from stripe._request_options import RequestOptions

from harness.stripe_spec import spec_paths, table_lines


class Endpoint(NamedTuple):
    method: str
    path: str
    name: str


# Paths that neither the SDK's services nor the spec have.
ELSEWHERE = {
    ("POST", "/oauth/deauthorize"),
    ("POST", "/oauth/token"),
    ("GET", "/v1/subscription_items/{}/usage_record_summaries"),
    ("POST", "/v1/subscription_items/{}/usage_records"),
}

# The SDK sends this request under two names, and the table has one row for a request.
SECOND_NAMES = {Endpoint("DELETE", "/v1/customers/{}/sources/{}", "sources.detach")}

# The table's own marks, and parameters of old API versions.
NOT_IN_THE_SDK = {"", "{}", "*", "account_balance", "plan"}

# A catalogue's price, or a record of what happened elsewhere.
AMOUNTS_THAT_DO_NOT_MOVE = {
    "payment_records.report_refund",
    "plans.create",
    "three_d_secure.authentications.create",
}


def request_made_by(function):
    """The HTTP method and path in a service method's source, or None if it sends nothing."""
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in (
            "self._request",
            "self._request_stream",
        ):
            method, path = node.args[:2]
            template = path.func.value if isinstance(path, ast.Call) else path
            return method.value.upper(), re.sub(r"\{\w+\}", "{}", template.value)
    return None


def service_methods(service, prefix):
    for name, function in inspect.getmembers(type(service), inspect.isfunction):
        if not name.startswith("_") and (request := request_made_by(function)):
            yield Endpoint(*request, prefix + name), function
    for name in getattr(inspect.getmodule(service), "_subservices", ()):
        yield from service_methods(getattr(service, name), f"{prefix}{name}.")


def parameters_of(function):
    """The top-level request parameters of a service method."""
    source = inspect.getsource(inspect.getmodule(function))
    type_name = re.search(r"\w+Params", str(function.__annotations__["params"]))[0]
    module = re.search(rf"from (\S+) import \(?\s*{type_name}\b", source)[1]
    fields = getattr(importlib.import_module(module), type_name).__annotations__
    return fields.keys() - RequestOptions.__annotations__.keys()


@pytest.fixture(scope="module")
def sdk():
    client = stripe.StripeClient("never used")
    return dict([*service_methods(client.v1, ""), *service_methods(client.v2, "v2.")])


@pytest.fixture(scope="module")
def rows():
    return [(Endpoint(*line[:3]), line[3:]) for line in table_lines()]


def test_the_walk_reaches_every_path_in_the_sdk(sdk):
    sources = Path(stripe.__file__).parent.rglob("*_service.py")
    paths = {
        re.sub(r"\{\w+\}", "{}", path)
        for source in sources
        for path in re.findall(r'"(/v[12]/[^"]*)"', source.read_text(encoding="utf-8"))
    }
    assert "/v1/charges" in paths
    assert paths == {endpoint.path for endpoint in sdk}


def test_every_endpoint_has_a_row_under_the_sdks_name(sdk, rows):
    assert sdk.keys() - {endpoint for endpoint, _ in rows} == SECOND_NAMES


def test_the_rows_are_the_requests_of_the_sdk_and_the_spec(sdk, rows):
    spec = {(method.upper(), path) for path, methods in spec_paths().items() for method in methods}
    known = {endpoint[:2] for endpoint in sdk} | spec | ELSEWHERE
    assert {endpoint[:2] for endpoint, _ in rows} == known


def test_a_second_path_is_no_way_around_its_operations_class(sdk, rows):
    own = {endpoint.name: columns[0] for endpoint, columns in rows if endpoint in sdk}
    differing = {e.path for e, (kind, *_) in rows if own.get(e.name, kind) != kind}
    # Its path names the charge, so the dispute's amount cannot be read.
    assert differing == {"/v1/charges/{}/dispute/close"}


def test_rows_are_sorted_and_no_request_has_two(rows):
    requests = [(endpoint.path, endpoint.method) for endpoint, _ in rows]
    assert requests == sorted(set(requests))


def named_parameters(owners, rules=""):
    """The top-level parameters that a row's last two columns name."""
    ties = (tie for owner in owners.split("+") for tie in owner.partition(":")[2].split(","))
    ruled = (rule.partition("=")[0] for rule in rules.split(","))
    return {name.partition("[")[0] for name in (*ties, *ruled)} - NOT_IN_THE_SDK


def test_parameters_that_change_a_class_or_name_an_owner_exist(sdk, rows):
    functions = {endpoint.name: function for endpoint, function in sdk.items()}
    unknown = [
        (endpoint.name, name)
        for endpoint, columns in rows
        for name in named_parameters(*columns[1:])
        if name not in parameters_of(functions[endpoint.name])
    ]
    assert unknown == []


def test_a_write_that_takes_an_amount_is_priced_or_known_to_move_nothing(sdk, rows):
    plain = {
        endpoint.name
        for endpoint, (kind, _, *rules) in rows
        if kind == "write" and endpoint.method == "POST" and endpoint in sdk
        if parameters_of(sdk[endpoint]) & {"amount", "balance"} - named_parameters("", *rules)
    }
    assert plain == AMOUNTS_THAT_DO_NOT_MOVE
