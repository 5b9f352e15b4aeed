"""`onceward sandbox`: the Stripe stand-in, whose journal is the witness of what moved."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from harness.processes import PATIENCE_SECONDS, binary, free_addresses, http, server

SECRET = "sk_test_shop"


@dataclass(frozen=True)
class Sandbox:
    url: str

    def journal(self) -> Any:
        with http() as session:
            answer = session.get(f"{self.url}/_sandbox/journal", timeout=PATIENCE_SECONDS)
        answer.raise_for_status()
        return answer.json()

    def charged_intents(self, customer: str) -> list[str]:
        """The PaymentIntent behind each of the customer's charges, oldest first."""
        return [
            movement["payment_intent"]
            for movement in self.journal()["movements"]
            if movement["kind"] == "charge" and movement["customer"] == customer
        ]

    def create(self, collection: str, form: Mapping[str, str]) -> str:
        """Makes an object without crossing the proxy, as in the Dashboard, and returns its id."""
        with http() as session:
            url = f"{self.url}/v1/{collection}"
            answer = session.post(url, form, auth=(SECRET, ""), timeout=PATIENCE_SECONDS)
        answer.raise_for_status()
        return str(answer.json()["id"])

    def inject(self, *kinds: str, ms: int = 0) -> None:
        """Queues one fault of each kind for the next requests, in order."""
        faults: list[dict[str, str | int]] = [{"kind": kind, "ms": ms} for kind in kinds]
        self._control("faults", {"faults": faults})

    def configure(self, **settings: object) -> None:
        self._control("settings", settings)

    def _control(self, name: str, body: Any) -> None:
        with http() as session:
            session.post(
                f"{self.url}/_sandbox/{name}", json=body, timeout=PATIENCE_SECONDS
            ).raise_for_status()


@contextmanager
def start_sandbox(settings: Mapping[str, str] | None = None) -> Iterator[Sandbox]:
    (address,) = free_addresses(1)
    url = f"http://{address}"
    ready = f"{url}/_sandbox/journal"
    with server([binary(), "sandbox", "--listen", address], ready, settings or {}):
        yield Sandbox(url)
