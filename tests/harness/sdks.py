"""The client programs under tests/sdk, one for each official SDK."""

import json
import subprocess
import sys
from dataclasses import dataclass
from typing import Any

from harness.processes import JAVA, PATIENCE_SECONDS, ROOT, Command, built, environment

LANGUAGES = ("python", "node", "java", "go")


def client_command(language: str) -> Command:
    match language:
        case "python":
            return [sys.executable, ROOT / "tests/sdk/python/client.py"]
        case "node":
            return ["node", built("tests/sdk/node/node_modules").with_name("client.js")]
        case "java":
            return [*JAVA, "-jar", built("tests/sdk/java/target/client.jar")]
        case "go":
            return [built("tests/sdk/go/target/client")]
        case _:
            raise ValueError(f"{language} is not one of {LANGUAGES}")


@dataclass(frozen=True)
class Client:
    language: str
    base_url: str

    def run(self, secret: str, *arguments: str) -> Any:
        # Without a base URL the program would call Stripe's own host.
        if not self.base_url.startswith("http://127.0.0.1:"):
            raise ValueError(f"{self.base_url!r} is not on loopback")
        finished = subprocess.run(
            [*client_command(self.language), *arguments],
            env=environment({"STRIPE_SECRET_KEY": secret, "STRIPE_API_BASE": self.base_url}),
            stdout=subprocess.PIPE,
            timeout=PATIENCE_SECONDS,
            check=True,
        )
        return json.loads(finished.stdout)
