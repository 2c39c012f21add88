"""Reads what the processes of a run recorded. Tests could have written any of it."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fixers.problem import Lines
from workers.runner.folders import open_regular, tail_of

Event = dict[str, Any]

_MOST_BYTES = 512 * 2**20
_LONGEST_LINE = 32 * 2**20
_STACK_BYTES = 2**16


def merge_lines(parts: Iterable[Mapping[str, Iterable[int]]]) -> Lines:
    merged: dict[str, set[int]] = defaultdict(set)
    for path, lines in (item for part in parts for item in part.items()):
        merged[path].update(lines)
    return {path: tuple(sorted(lines)) for path, lines in merged.items()}


class Records:
    def __init__(self, folder: Path) -> None:
        self._events: dict[str, list[Event]] = defaultdict(list)
        self._by_test: dict[tuple[str, int], list[Event]] = defaultdict(list)
        self._lines: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        self._left = _MOST_BYTES
        self.stacks: dict[str, str] = {}
        """What each process printed on a fatal signal, or when it was asked for its stacks."""
        files = [] if folder.is_symlink() else sorted(folder.glob("*"))
        events = [e for file in files if file.suffix == ".events" for e in self._read_events(file)]
        for event in sorted(events, key=lambda event: event["time"]):
            self._events[event["kind"]].append(event)
            self._by_test[event["kind"], event["test_number"]].append(event)
        for file in files:
            if file.suffix == ".lines":
                self._read_lines(file)
            elif file.suffix == ".stacks" and (text := tail_of(file, _STACK_BYTES)):
                self.stacks[file.stem] = text
        self.processes = {event["process"]: event for event in self.of("process")}
        self.sessions = {event["process"] for event in self.of("session")}
        """pytest's own processes: several under a launcher."""

    def of(self, kind: str, test_number: int | None = None) -> list[Event]:
        """Events in order of time. Tests are numbered from 1; 0 stands for collection."""
        if test_number is None:
            return self._events.get(kind, [])
        return self._by_test.get((kind, test_number), [])

    def executed(self, *test_numbers: int) -> Lines:
        """The lines that ran in these tests, by default in all."""
        return merge_lines(self._lines.get(number, {}) for number in test_numbers or self._lines)

    def _rows(self, file: Path) -> Iterator[bytes]:
        with open_regular(file) as stream:
            while self._left > 0 and (row := stream.readline(_LONGEST_LINE)):
                self._left -= len(row)
                yield row

    def _read_events(self, file: Path) -> Iterator[Event]:
        for row in self._rows(file):
            try:
                event = json.loads(row)
                fixed = {"kind": str(event["kind"]), "test_number": int(event["test_number"])}
                yield {**event, **fixed, "time": float(event["time"]), "process": file.stem}
            except (ValueError, KeyError, TypeError, RecursionError):
                continue  # A process was killed in mid-line.

    def _read_lines(self, file: Path) -> None:
        for row in self._rows(file):
            fields = row.decode(errors="replace").removesuffix("\n").split(" ", 2)
            if len(fields) == 3 and fields[0].isdecimal() and fields[1].isdecimal():
                self._lines[int(fields[0])][fields[2]].append(int(fields[1]))


class Ending(NamedTuple):
    status: int | None
    """Negative for a signal; None if the run was stopped."""
    exceeded: str | None
    """The limit that stopped it: `time`, one test's `hang`, or a field of `Limits`."""
    peak_memory: int


class Exit(NamedTuple):
    """All that a process tree left behind."""

    ending: Ending
    records: Records
    output: str
    seconds: float
