"""`waivers list`: the waivers of a file or a checkout, as they stand in the work tree."""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bot.markdown import printable
from bot.waivers import history
from workers.git import Repository
from workers.waivers.file import WaiverFile
from workers.waivers.marks import LeftMark
from workers.waivers.waiver import Waiver

Row = dict[str, Any]
_COLUMNS = {
    "line": "LINE",
    "age_days": "DAYS",
    "bug": "BUG",
    "platform": "PLATFORM",
    "action": "ACTION",
    "test": "TEST",
}


def row(waiver: Waiver, age_days: int | None) -> Row:
    """A waiver as `--json` shows it."""
    return {
        "path": waiver.path,
        "line": waiver.line,
        "test": waiver.test,
        "platform": waiver.platform,
        "action": waiver.action,
        "reason": waiver.reason,
        "bug": waiver.bug,
        "age_days": age_days,
    }


def rows(root: Path, waivers: Sequence[Waiver]) -> list[Row]:
    written, now = history.origins(Repository(root), None, waivers), time.time()
    origin_of = ((waiver, written.get(waiver)) for waiver in waivers)
    return [
        row(waiver, origin and history.age_days(origin.time, now)) for waiver, origin in origin_of
    ]


def complaints(file: WaiverFile | None) -> list[str]:
    """One line for each line of the file that cannot be read."""
    return [printable(f"{file.path}: line {f.line}: {f.why}") for f in file.flaws] if file else []


def left_marks(left: Sequence[LeftMark]) -> str:
    lines = (printable(f"  {m.path}:{m.line}  {m.test.rpartition('::')[2]}: {m.why}") for m in left)
    return "\n".join(["", "Marks that are no waivers, and are left alone:", *lines])


def json_lines(listed: Sequence[Row]) -> str:
    """An array with one waiver a line. `indent` would turn the encoder's fast path off."""
    return "[" + ",".join(f"\n  {json.dumps(one)}" for one in listed) + "\n]"


def table(listed: Sequence[Row]) -> str:
    """Plain columns: Rich would take seconds to lay out a long file."""
    cells = [list(_COLUMNS.values()), *map(_cells, listed)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)][:-1]
    lines = ("  ".join([*map(str.ljust, line, widths), line[-1]]) for line in cells)
    shown = "\n".join(line if line.isprintable() else printable(line) for line in lines)
    return shown if listed else "No waivers."


def _cells(listed: Row) -> list[str]:
    cells = ["-" if listed[name] is None else str(listed[name]) for name in _COLUMNS]
    if listed["reason"] and not listed["bug"]:
        cells[-1] += f"  ({listed['reason']})"
    if listed["path"].endswith(".py"):
        cells[-1] += "  (a mark in code)"
    return cells
