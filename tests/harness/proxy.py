"""`onceward serve` on an empty data folder, and its admin API."""

import secrets
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.processes import PATIENCE_SECONDS, binary, free_addresses, http, server
from harness.sandbox import SECRET

ACCOUNT = "shop"


@dataclass(frozen=True)
class Key:
    id: str
    secret: str


@dataclass(frozen=True)
class Proxy:
    url: str
    admin_url: str
    admin_token: str
    data_dir: Path
    pid: int

    def admin_settings(self) -> dict[str, str]:
        """The variables with which a command finds this server."""
        return {"ONCEWARD_ADMIN_URL": self.admin_url, "ONCEWARD_ADMIN_TOKEN": self.admin_token}

    def admin(self, method: str, path: str, body: Any = None) -> Any:
        with http() as session:
            answer = session.request(
                method,
                f"{self.admin_url}/api/v1{path}",
                json=body,
                headers={"Authorization": f"Bearer {self.admin_token}"},
                timeout=PATIENCE_SECONDS,
            )
        if not answer.ok:
            raise RuntimeError(f"{method} {path}: {answer.status_code} {answer.text}")
        return answer.json() if answer.content else None

    def add_account(self, base_url: str, name: str = ACCOUNT, secret: str = SECRET) -> None:
        account = {"name": name, "vendor": "stripe", "secret": secret, "base_url": base_url}
        self.admin("POST", "/accounts", account)

    def create_key(self, **policy: object) -> Key:
        """A key with no cap and the default operations, unless `policy` says otherwise."""
        defaults = {"name": f"key-{secrets.token_hex(4)}", "account": ACCOUNT, "caps": []}
        created = self.admin("POST", "/keys", {**defaults, **policy})
        return Key(created["id"], created["secret"])


@contextmanager
def start_proxy(
    vendor_url: str, *flags: str, settings: Mapping[str, str] | None = None
) -> Iterator[Proxy]:
    """A proxy whose one account is at `vendor_url`."""
    listen, admin = free_addresses(2)
    token = secrets.token_hex(24)
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            **(settings or {}),
            "ONCEWARD_LISTEN": listen,
            "ONCEWARD_ADMIN_LISTEN": admin,
            "ONCEWARD_ADMIN_TOKEN": token,
            "ONCEWARD_DATA_DIR": folder,
        }
        with server([binary(), "serve", *flags], f"http://{admin}/healthz", settings) as pid:
            proxy = Proxy(f"http://{listen}", f"http://{admin}", token, Path(folder), pid)
            proxy.add_account(vendor_url)
            yield proxy
