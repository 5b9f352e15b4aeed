"""A connection to the vendor that stops carrying packets, with no reset to say so."""

import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness.isolation import require_isolation
from harness.processes import http
from harness.proxy import start_proxy

VENDOR = "127.0.0.2"


def drop_packets_to_the_vendor():
    require_isolation()
    subprocess.run(
        ["ip", "route", "add", "blackhole", f"{VENDOR}/32", "table", "local"],
        env={"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"},
        check=True,
    )


class Vendor(BaseHTTPRequestHandler):
    """Answers reads. The network fails while it has a write."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = b'{"id": "acct_1"}'
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        drop_packets_to_the_vendor()
        threading.Event().wait()


@pytest.mark.isolated
@pytest.mark.parametrize("when", ["idle", "waiting"])
def test_a_dropped_connection_is_noticed_long_before_the_time_limit(when):
    vendor = ThreadingHTTPServer((VENDOR, 0), Vendor)
    threading.Thread(target=vendor.serve_forever, daemon=True).start()
    with start_proxy(f"http://{VENDOR}:{vendor.server_port}") as proxy, http() as session:
        session.headers["Authorization"] = f"Bearer {proxy.create_key().secret}"
        assert session.get(f"{proxy.url}/v1/customers").ok
        if when == "idle":
            drop_packets_to_the_vendor()
        # The proxy's own limit for an answer is 80 seconds.
        answer = session.post(f"{proxy.url}/v1/customers", data={"name": "Ada"}, timeout=45)
        assert answer.json()["error"]["code"] in ("outcome_unknown", "vendor_unreachable")
