"""stripe-mock, which holds a request against Stripe's OpenAPI spec, behind a recording front.

A test marks its own calls with the header `WANTED`, which the proxy passes on. Every request that
reaches the front without it is one that the proxy made by itself.
"""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from harness.processes import PATIENCE_SECONDS, built, free_addresses, http, server

# The status that a test wants for its call. With 200, stripe-mock answers it.
WANTED = "Test-Wants-Status"


class Request(NamedTuple):
    method: str
    target: str
    body: bytes


class Answer(NamedTuple):
    status: int
    body: Any


class Front(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, mock_url: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.mock_url = mock_url
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.own: dict[Request, Answer] = {}

    def ask(self, request: Request) -> Answer:
        headers = {
            "Authorization": "Bearer sk_test_mock",
            "Content-Type": "application/x-www-form-urlencoded",
        }
        with http() as session:
            answer = session.request(
                request.method,
                self.mock_url + request.target,
                data=request.body,
                headers=headers,
                timeout=PATIENCE_SECONDS,
            )
        return Answer(answer.status_code, answer.json())

    def rejected(self) -> list[str]:
        return sorted(
            f"{method} {target} {body.decode()}: {answer.body['error']['message']}"
            for (method, target, body), answer in dict(self.own).items()
            if answer.status != 200
        )


class _Handler(BaseHTTPRequestHandler):
    server: Front
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request, wanted = Request(self.command, self.path, body), self.headers[WANTED]
        if wanted is None:
            answer = self._answer_own(request)
        elif wanted == "200":
            answer = self.server.ask(request)
            # The examples have every field, and a voided object would not be followed.
            answer.body.pop("voided_at", None)
        else:
            answer = Answer(int(wanted), {"error": {"type": "api_error"}})
        encoded = json.dumps(answer.body).encode()
        self.send_response_only(answer.status)
        if answer.status == 500:
            # A saved 500 tells the proxy that only a search can settle the payment.
            self.send_header("Idempotent-Replayed", "true")
        self.send_header("Content-Length", str(len(encoded)))
        self.end_headers()
        self.wfile.write(encoded)

    def do_GET(self) -> None:
        self.do_POST()

    def do_DELETE(self) -> None:
        self.do_POST()

    def _answer_own(self, request: Request) -> Answer:
        if request not in self.server.own:
            self.server.own[request] = self.server.ask(request)
        status, body = self.server.own[request]
        if request.target == "/v1/account":
            # Each secret is an account of its own.
            body = {**body, "id": "acct_" + self.headers["Authorization"].rpartition("_")[2]}
        if "has_more" in body:
            # Each list has a second page, and is recent enough for a search to go on to it.
            recent = [{**entry, "created": int(time.time())} for entry in body["data"]]
            body = {**body, "data": recent, "has_more": "starting_after" not in request.target}
        return Answer(status, body)


@contextmanager
def start_stripe_mock() -> Iterator[Front]:
    plain, secure = free_addresses(2)
    # Without both addresses it would listen on every interface.
    program = str(built("tests/sdk/go/target/stripe-mock"))
    command = [program, "-http-addr", plain, "-https-addr", secure]
    # It refuses any request that has no key, and a refusal shows that it is up.
    ready = f"http://{plain}/v1/balance"
    with server(command, ready, {}, status=401), Front(f"http://{plain}") as front:
        threading.Thread(target=front.serve_forever, args=(0.02,)).start()
        try:
            yield front
        finally:
            front.shutdown()
