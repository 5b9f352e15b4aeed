"""The rows of Stripe's operation table, and requests for them made up from Stripe's spec."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from harness.processes import ROOT, built

TABLE = ROOT / "crates/vendors/src/stripe/operations.txt"
ID = "x_1"

Form = dict[str, str]


@dataclass(frozen=True)
class Row:
    method: str
    path: str
    name: str
    # Its own class, and those that its parameters can give it.
    classes: frozenset[str]
    # The parameters that name an owner.
    ties: tuple[str, ...]
    # The parameters that give it another class.
    ruled: tuple[str, ...]
    schema: Any

    def least(self, *names: str) -> Form:
        """With what is required, and the whole of each of `names` that the operation takes."""
        form = _least("", self.schema)
        for name in self.schema["properties"].keys() & names:
            for variant in _variants(name, self.schema["properties"][name]):
                form |= variant
        return form

    def choices(self) -> Form:
        """A value for each top-level parameter that has a fixed set of them."""
        members = self.schema["properties"].items()
        return {name: _scalar(name, own) for name, own in members if "enum" in own}

    def variants(self) -> Iterator[Form]:
        """Between them, they give every parameter at every depth."""
        return _variants("", self.schema)


def table_lines() -> list[list[str]]:
    lines = (line.partition("#")[0].split() for line in TABLE.read_text().splitlines())
    return [line for line in lines if line]


def spec_paths() -> dict[str, Any]:
    """By path, with `{}` for each id. The spec leaves out v2."""
    spec = json.loads(built("tests/sdk/go/target/spec3.json").read_bytes())
    return {re.sub(r"\{\w+\}", "{}", path): methods for path, methods in spec["paths"].items()}


def rows_in_the_spec() -> list[Row]:
    paths, rows = spec_paths(), []
    for method, path, name, kind, owners, *rules in table_lines():
        if operation := paths.get(path, {}).get(method.lower()):
            ruled = dict(rule.split("=") for cell in rules for rule in cell.split(","))
            ties = re.findall(r"[:,](\w+)", owners)
            classes = frozenset([kind, *ruled.values()])
            schema = _schema(operation)
            rows.append(Row(method, path, name, classes, tuple(ties), tuple(ruled), schema))
    return rows


def _schema(operation: Any) -> Any:
    query = [own for own in operation.get("parameters", []) if own["in"] == "query"]
    body = next(iter(operation["requestBody"]["content"].values()))["schema"]
    members = {own["name"]: own["schema"] for own in query} | body.get("properties", {})
    # Only the names of real fields would be valid.
    members.pop("expand", None)
    required = [own["name"] for own in query if own.get("required")] + body.get("required", [])
    return {"properties": members, "required": required}


def _members(name: str, schema: Any) -> dict[str, tuple[str, Any]]:
    """The form name and the schema of each part of a value. A scalar has none."""
    schema = schema.get("anyOf", [schema])[0]
    if "items" in schema:
        parts = {"0": schema["items"]}
    elif isinstance(schema.get("additionalProperties"), dict):
        parts = {"usd": schema["additionalProperties"]}
    else:
        parts = schema.get("properties", {})
    return {key: (f"{name}[{key}]" if name else key, own) for key, own in parts.items()}


def _least(name: str, schema: Any) -> Form:
    members = _members(name, schema)
    schema = schema.get("anyOf", [schema])[0]
    if name and not members and schema.get("type") != "object":
        return {name: _scalar(name, schema)}
    # A form cannot spell an empty list or object.
    required = schema.get("required") or (list(members)[:1] if name else [])
    form: Form = {}
    for key, member in members.items():
        if key in required:
            form |= _least(*member)
    return form


def _variants(name: str, schema: Any) -> Iterator[Form]:
    members = _members(name, schema)
    if not members:
        yield _least(name, schema)
        return
    required = schema.get("anyOf", [schema])[0].get("required", [])
    least = _least(name, schema) if required else {}
    flat = dict(least)
    for member in members.values():
        for variant in _variants(*member):
            yield least | variant
            if all(own in (member[0], f"{member[0]}[0]") for own in variant):
                flat |= variant
    # Some parameters matter only beside another, as a line's tax rates do beside its price.
    yield flat


def _scalar(name: str, schema: Any) -> str:
    if "enum" in schema:
        return str(schema["enum"][0])
    if name.rstrip("]").endswith("currency"):
        return "usd"
    if schema.get("type") in ("integer", "number") or schema.get("format") == "decimal":
        return "50"
    return "true" if schema.get("type") == "boolean" else ID
