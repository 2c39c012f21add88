"""Prints results: styled on a terminal, and as plain text into a pipe."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence

from bot.markdown import printable, prose

_FOLDED = re.compile(r"(?ms)^<details><summary>([^\n]*)</summary>$.*?^</details>$")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_fields(fields: Mapping[str, object]) -> None:
    """One line for each value, with the names in a column."""
    width = max(map(len, fields), default=0) + 2
    for name, value in fields.items():
        values = value if isinstance(value, list) else [value]
        lines = [line for item in values if item for line in printable(item).split("\n")]
        print(name.ljust(width) + f"\n{' ' * width}".join(lines or ["-"]))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Into a pipe, each row stays on one line."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*headings, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable("" if cell is None else cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        console.print(table)
    print(*(line.rstrip() for line in captured.get().splitlines()), sep="\n")


def print_markdown(document: str, title: str = "") -> None:
    """`title` is plain text, as a pull request's is."""
    if not sys.stdout.isatty():
        print(f"{title}\n{'=' * len(title)}\n\n{document}" if title else document)
        return
    from rich.console import Console
    from rich.markdown import Markdown

    document = f"# {prose(title)}\n\n{document}" if title else document
    # A terminal cannot unfold.
    document = _FOLDED.sub(r"*\1: send the output to a file or a pager to see it.*", document)
    ticked = document.replace("\n- [x] ", "\n- ✓ ").replace("\n- [ ] ", "\n- ✗ ")
    Console().print(Markdown(ticked, code_theme="ansi_dark"), "")


def print_diff(diff: str) -> None:
    from rich.console import Console

    console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
    colours = {"+": "green", "-": "red", "@": "cyan"}
    for line in printable(diff).split("\n"):
        console.print(line, style=colours.get(line[:1]))
