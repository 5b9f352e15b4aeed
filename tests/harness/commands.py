"""`onceward run` and `onceward drill`, whose commands call the vendors' real host names."""

import subprocess
from collections.abc import Mapping

from harness.isolation import require_isolation
from harness.processes import PATIENCE_SECONDS, Command, binary, environment


def onceward(
    *arguments: str, command: Command, settings: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    require_isolation()
    finished = subprocess.run(
        [binary(), *arguments, "--", *command],
        env=environment(settings or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        # A drill runs its command three times.
        timeout=3 * PATIENCE_SECONDS,
    )
    # pytest shows this only for a test that failed.
    print(finished.stdout, finished.stderr)
    return finished
