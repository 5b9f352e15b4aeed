"""Prints the charges that each of the nine bugs makes without and with Onceward."""

import io
import sys
from contextlib import redirect_stdout

from harness.examples import BUGS, ROUTES, Outcomes, run_all

_ROW = "{:<4} {:<12} {:<38} {:>7} {:>13}"


def print_table(outcomes: Outcomes) -> bool:
    """Returns whether every row is 2 and 1."""
    print(_ROW.format("Bug", "Framework", "Cause", "Without", "With Onceward"))
    expected = True
    for bug in BUGS:
        charges = [len(outcomes[bug, "buggy", route].charged) for route in ROUTES]
        print(_ROW.format(bug.number, bug.application, bug.title, *charges))
        expected &= charges == [2, 1]
    return expected


def main() -> None:
    logs = io.StringIO()
    try:
        with redirect_stdout(logs):
            outcomes = run_all()
    except Exception:
        print(logs.getvalue(), file=sys.stderr)
        raise
    if not print_table(outcomes):
        sys.exit(f"{logs.getvalue()}Every row should be 2 and 1.")


if __name__ == "__main__":
    main()
