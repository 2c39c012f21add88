"""Splits a diff into files and numbered lines, for display.

The text has been redacted, which can join or drop lines, so a strict parser would refuse it.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")


class Line(NamedTuple):
    kind: str
    """`hunk`, `added`, `removed` or `kept`."""
    old: int | None
    new: int | None
    text: str


@dataclass
class ShownFile:
    path: str = ""
    lines: list[Line] = field(default_factory=list)

    def count(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


def diff_files(diff: str) -> list[ShownFile]:
    """Code comes first, and waiver lists after it."""
    files = [_file(part) for part in re.split(r"(?m)^diff --git .*\n", diff) if part.strip()]
    return sorted(files, key=lambda file: not file.path.endswith(".py"))


def _file(part: str) -> ShownFile:
    file, old, new = ShownFile(), 0, 0
    for text in part.removesuffix("\n").split("\n"):
        if hunk := _HUNK.match(text):
            old, new = int(hunk[1]), int(hunk[2])
            file.lines.append(Line("hunk", None, None, text))
        elif not file.lines:
            if name := re.match(r'(?:--- |\+\+\+ )("?)[ab]/(.*?)\1\t?$', text):
                file.path = _unescaped(name[2]) if name[1] else name[2]
        elif not text.startswith("\\"):
            in_old, in_new = not text.startswith("+"), not text.startswith("-")
            kind = "kept" if in_old and in_new else "removed" if in_old else "added"
            file.lines.append(Line(kind, old if in_old else None, new if in_new else None, text))
            old, new = old + in_old, new + in_new
    return file


def _unescaped(path: str) -> str:
    """git writes an unusual path as a string of C, with its bytes in octal."""
    return path.encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")
