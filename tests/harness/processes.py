"""Child processes: where the binary is, what they inherit, and when they are ready."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import requests

ROOT = Path(__file__).resolve().parents[2]
# Only ends a hang: nothing in the suite measures speed.
PATIENCE_SECONDS = 120
# These JVMs are too short-lived to repay the optimising compiler.
JAVA = ("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")

Command = Sequence[str | Path]


def binary() -> Path:
    path = Path(os.environ.get("ONCEWARD_BIN", ROOT / "target/release/onceward")).resolve()
    if not path.is_file():
        raise FileNotFoundError(f"{path}: run `cargo build --release`, or set ONCEWARD_BIN")
    return path


def built(path: str) -> Path:
    """Something that setup.sh makes, named from the repository's root."""
    if not (ROOT / path).exists():
        raise FileNotFoundError(f"{path}: run tests/setup.sh")
    return ROOT / path


def environment(settings: Mapping[str, str]) -> dict[str, str]:
    """Leaves out the developer's own keys, servers and proxies."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("ONCEWARD_", "STRIPE_", "TWILIO_", "RESEND_"))
        and not name.upper().endswith("_PROXY")
    }
    return {**inherited, **settings}


def http() -> requests.Session:
    session = requests.Session()
    session.trust_env = False
    return session


def free_addresses(count: int) -> list[str]:
    """Holds all the ports at once, so that they differ."""
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{listener.getsockname()[1]}" for listener in held]


@contextmanager
def server(
    command: Command, ready_url: str, settings: Mapping[str, str], status: int = 200
) -> Iterator[int]:
    """Runs a server for the length of the block, which gets its pid once `ready_url` answers."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            command, env=environment(settings), stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        try:
            _wait_until_ready(process, ready_url, status)
            yield process.pid
        finally:
            process.kill()
            process.wait()
            log.seek(0)
            # pytest shows this only for a test that failed.
            if output := log.read():
                print(f"--- {' '.join(map(str, command))}\n{output}")


def _wait_until_ready(process: subprocess.Popen[bytes], url: str, status: int) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    with http() as session:
        while process.poll() is None and time.monotonic() < deadline:
            try:
                if session.get(url, timeout=PATIENCE_SECONDS).status_code == status:
                    return
            except requests.ConnectionError:
                pass
            time.sleep(0.02)
    raise RuntimeError(f"{url} never became ready (exit status {process.returncode})")
