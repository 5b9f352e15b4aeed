"""A wall clock that a test can move, for the servers that are started with its settings."""

from pathlib import Path


class Clock:
    def __init__(self, folder: Path) -> None:
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        if library is None:
            raise FileNotFoundError("libfaketime: run `apt-get install faketime`")
        self._file = folder / "clock"
        self._ahead = 0
        self.settings = {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_NO_CACHE": "1",
            # Time-outs and rate limits keep real time.
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "NO_FAKE_STAT": "1",
        }
        self.advance(0)

    def advance(self, seconds: int) -> None:
        self._ahead += seconds
        # Renamed into place, since the servers read it all the time.
        draft = self._file.with_suffix(".draft")
        draft.write_text(f"+{self._ahead}\n")
        draft.replace(self._file)
