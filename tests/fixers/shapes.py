"""Reads `shapes.txt`: many tiny repositories, each with its history and its right patch.

By default they are tested on a stand-in for the lab, without the gate: see `test_shapes.py`.

`=== name` starts a shape, `--- path` a file, and `!!! phrase` is something that the fixer must say.
`### text` is the culprit's subject. Each line of a file has a gutter of two characters. The first
tells which commits hold the line:

    ` ` all    `<` the first    `>` from the culprit on    `|` the culprit    `(` to the culprit
    `)` the commit after the culprit

The second is `-` for a line that the patch removes, and `+` for one that it adds.
"""

import re
from dataclasses import dataclass
from pathlib import Path

_COMMITS = {" ": (0, 1, 2), "<": (0,), ">": (1, 2), "|": (1,), "(": (0, 1), ")": (2,)}


@dataclass(frozen=True)
class Shape:
    name: str
    commits: list[dict[str, str]]
    after: dict[str, str]
    says: list[str]
    subject: str


def _files(lines_by_path, commit, without):
    texts = {
        path: "".join(
            f"{line[2:]}\n"
            for line in lines
            if commit in _COMMITS[line[:1] or " "] and line[1:2] != without
        )
        for path, lines in lines_by_path.items()
    }
    return {path: text for path, text in texts.items() if text or not lines_by_path[path]}


def _shape(name, body):
    says = re.findall(r"(?m)^!!! (.*)", body)
    _, *parts = re.split(r"(?m)^--- (.*)\n", re.sub(r"(?m)^(!!!|###) .*\n", "", body))
    files = {
        path: text.rstrip("\n").splitlines()
        for path, text in zip(parts[::2], parts[1::2], strict=True)
    }
    versions = [_files(files, commit, "+") for commit in range(3)]
    commits = [tree for n, tree in enumerate(versions) if not n or tree != versions[n - 1]]
    after = {
        path: text for path, text in _files(files, 2, "-").items() if text != commits[-1][path]
    }
    return Shape(
        name, commits, after, says, "".join(re.findall(r"(?m)^### (.*)", body)) or "Change"
    )


def shapes_in(path):
    _, *parts = re.split(r"(?m)^=== (.*)\n", Path(path).read_text("utf-8"))
    return [_shape(name, body) for name, body in zip(parts[::2], parts[1::2], strict=True)]
