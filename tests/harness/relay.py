"""A relay between a client and the proxy, which sees every request that the client makes."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from harness.processes import PATIENCE_SECONDS

_FRAMING = {"connection", "content-length", "transfer-encoding"}


class Relay(ThreadingHTTPServer):
    def __init__(self, target_url: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target = urlsplit(target_url).netloc
        self.url = f"http://127.0.0.1:{self.server_port}"
        # One entry for each request, in order.
        self.idempotency_keys: list[str | None] = []
        self.verdicts: list[str | None] = []
        # Replaces one answer with a bare 502, as a load balancer would.
        self.lose_next_answer = False
        # Runs before the client gets each answer.
        self.before_answer: Callable[[], None] = lambda: None


class _Handler(BaseHTTPRequestHandler):
    server: Relay

    def do_POST(self) -> None:
        relay = self.server
        connection = HTTPConnection(relay.target, timeout=PATIENCE_SECONDS)
        connection.request(self.command, self.path, self._framed_body() or None, dict(self.headers))
        answer = connection.getresponse()
        status, headers, body = answer.status, answer.getheaders(), answer.read()
        connection.close()

        relay.idempotency_keys.append(self.headers["Idempotency-Key"])
        relay.verdicts.append(answer.getheader("Onceward-Verdict"))
        relay.before_answer()
        if relay.lose_next_answer:
            relay.lose_next_answer = False
            status, headers, body = 502, [], b"Bad Gateway"

        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in _FRAMING:
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        self.do_POST()

    def _framed_body(self) -> bytes:
        """The Go SDK sends its bodies in chunks, and the proxy should meet them as they are."""
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        framed, size = b"", None
        while size != 0:
            line = self.rfile.readline()
            size = int(line, 16)
            framed += line + self.rfile.read(size + len(b"\r\n"))
        return framed


@contextmanager
def start_relay(target_url: str) -> Iterator[Relay]:
    with Relay(target_url) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.02,)).start()
        try:
            yield relay
        finally:
            relay.shutdown()
