"""Writes each built-in fixer's page of the manual from its docstring and its examples.

Run `python scripts/fixer_pages.py [NAME…]` after changing either.
"""

import inspect
import sys
from collections.abc import Iterator
from difflib import unified_diff
from importlib.metadata import EntryPoint
from pathlib import Path

from fixers.examples import FixerExample, examples_of
from fixers.registry import installed, is_built_in

PAGES = Path(__file__).parents[1] / "docs" / "fixers"


def page(entry: EntryPoint) -> str:
    package = ".".join(entry.module.split(".")[:2])
    blocks = [
        f"<!-- Written by scripts/fixer_pages.py from {package.replace('.', '/')}/. -->",
        f"# The `{entry.name}` fixer",
        inspect.getdoc(entry.load()) or "",
    ]
    examples = examples_of(package)
    for heading, is_repaired in (("What it repairs", True), ("What it leaves alone", False)):
        if shown := [example for example in examples if bool(example.after) == is_repaired]:
            blocks += [f"## {heading}", *(block for one in shown for block in _example(one))]
    return "\n\n".join(blocks) + "\n"


def _example(example: FixerExample) -> Iterator[str]:
    yield f"### {example.name.replace('-', ' ').capitalize()}"
    yield example.about.strip()
    files = dict(example.before)
    for path, text in files.items():
        yield _fence("python" if path.endswith(".py") else "text", f"# {path}\n{text}")
    for commit in example.history:
        yield f'A later commit, "{commit.subject}":'
        yield _diff(files, commit.files)
        files |= commit.files
    if example.remark:
        yield f"The review says: {example.remark.text}"
    if example.after:
        yield "The patch, as a draft:" if example.draft else "The patch:"
        yield _diff(files, example.after)


def _diff(before: dict[str, str], changed: dict[str, str]) -> str:
    lines = (
        line
        for path, text in changed.items()
        for line in unified_diff(
            before.get(path, "").splitlines(), text.splitlines(), path, path, n=1, lineterm=""
        )
    )
    return _fence("diff", "\n".join(line.rstrip() for line in lines))


def _fence(language: str, text: str) -> str:
    return f"```{language}\n{text.rstrip()}\n```"


def main(names: list[str]) -> None:
    PAGES.mkdir(exist_ok=True)
    for entry in filter(is_built_in, installed()):
        if entry.name in names or not names:
            (PAGES / f"{entry.name}.md").write_text(page(entry), "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
