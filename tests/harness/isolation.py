"""Runs a test again in namespaces of its own, where the only network is loopback."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

_INSIDE = "TESTS_ARE_ISOLATED"


def is_inside() -> bool:
    return _INSIDE in os.environ


def require_isolation() -> None:
    """Guards whatever names a vendor's real host."""
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    if not is_inside() or routes:
        raise RuntimeError("this names a vendor's real host, so mark its test `isolated`")


def run_inside(item: pytest.Item) -> None:
    """Fails the test, and never skips it, if the namespaces cannot be had."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    unshare = ["unshare", "--net", "--mount", *as_root]
    with_loopback = [
        "sh",
        "-c",
        'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"',
        "sh",
    ]
    test = f"{item.path}::{item.name}"
    finished = subprocess.run(
        [*unshare, *with_loopback, sys.executable, "-m", "pytest", "-qpno:cacheprovider", test],
        env={**os.environ, _INSIDE: "1", "PYTEST_ADDOPTS": ""},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if finished.returncode != 0:
        pytest.fail(finished.stdout, pytrace=False)
