"""Twilio and Resend accounts in the sandbox, and the clients under tests/sdk/messaging."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import requests

from harness.commands import onceward
from harness.processes import PATIENCE_SECONDS, ROOT, Command, built, environment, http
from harness.proxy import Proxy
from harness.sandbox import Sandbox

LANGUAGES = ("python", "node")
TOKEN = "0123456789abcdef" * 2
SID = f"AC{TOKEN[::-1]}"
# Longer than the default, so that no test depends on how fast a client starts.
WINDOW = "1h"
ACCOUNTS = {
    "twilio": {"secret": TOKEN, "account_sid": SID},
    "resend": {"secret": "re_test_shop"},
}


def client_command(language: str) -> Command:
    if language == "python":
        return [sys.executable, ROOT / "tests/sdk/messaging/messaging_client.py"]
    return ["node", built("tests/sdk/messaging/node_modules").with_name("client.js")]


def eventually(is_so: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_so():
        if time.monotonic() > deadline:
            raise TimeoutError("the proxy's background work never got there")
        time.sleep(0.1)


@dataclass(frozen=True)
class Vendor:
    """One vendor's account on a proxy."""

    name: str
    proxy: Proxy
    sandbox: Sandbox

    def register(self) -> "Vendor":
        account = {"name": self.name, "vendor": self.name, "base_url": self.sandbox.url}
        self.proxy.admin("POST", "/accounts", {**account, **ACCOUNTS[self.name]})
        return self

    def key(self, **policy: object) -> str:
        defaults = {"account": self.name, "duplicates": {"windows": {"replay_message": WINDOW}}}
        return self.proxy.create_key(**{**defaults, **policy}).secret

    def sends(self) -> Any:
        return self.sandbox.journal()["sends"]

    def writes(self) -> Any:
        return self.sandbox.journal()["requests"]

    def spent(self) -> list[str]:
        return [row["spent"] for row in self.proxy.admin("GET", "/spend")["data"] if row["cap"]]

    def configure(self, **settings: int) -> None:
        with http() as session:
            url = f"{self.sandbox.url}/_sandbox/settings"
            session.post(url, json=settings, timeout=PATIENCE_SECONDS).raise_for_status()

    def request(
        self, key: str, line: str, headers: Mapping[str, str] | None = None, **body: Any
    ) -> requests.Response:
        """`line` is a method and a path, in which `~` stands for the Twilio account's."""
        method, path = line.replace("~", f"/2010-04-01/Accounts/{SID}").split(" ")
        is_twilio = self.name == "twilio"
        with http() as session:
            return session.request(
                method,
                self.proxy.url + path,
                auth=(SID, key) if is_twilio else None,
                headers={"Authorization": f"Bearer {key}", **(headers or {})},
                timeout=PATIENCE_SECONDS,
                **body,
            )

    def sdk(self, language: str, key: str, *arguments: str, prefix: str = "") -> Any:
        """Runs a client with the proxy as its base URL."""
        base_url = self.proxy.url + prefix
        names = ("TWILIO_BASE_URL", "RESEND_BASE_URL", "RESEND_API_URL")
        secrets = {"TWILIO_ACCOUNT_SID": SID, "TWILIO_AUTH_TOKEN": key, "RESEND_API_KEY": key}
        finished = subprocess.run(
            [*client_command(language), *arguments],
            env=environment({**secrets, **dict.fromkeys(names, base_url)}),
            stdout=subprocess.PIPE,
            timeout=PATIENCE_SECONDS,
            check=True,
        )
        return json.loads(finished.stdout)

    def under_run(self, language: str, flags: list[str], *calls: str) -> list[Any]:
        """Runs a client with no base URL, once for each call, under one `onceward run`."""
        script = " && ".join(f'"$@" {call}' for call in calls)
        finished = onceward(
            *("run", "--account", self.name, f"--window=replay_message={WINDOW}", *flags),
            command=["sh", "-c", script, "sh", *client_command(language)],
            settings={**self.proxy.admin_settings(), "TWILIO_ACCOUNT_SID": SID},
        )
        finished.check_returncode()
        return [json.loads(line) for line in finished.stdout.splitlines()]
