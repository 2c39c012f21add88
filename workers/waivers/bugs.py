"""Finds the bugs that a waiver's reason cites, however their ids are written."""

import re

_KEY = r"[A-Z][A-Z0-9]{1,15}-\d+"
_CITATION = re.compile(
    rf"""
      (?i: (?:(?<!de)bugs?|issues?|tickets?|browse) (?:\.cgi\?id=|[/\s:#_-]{{0,3}})
           (?P<named>\d+|(?<=/){_KEY}) ) (?!\w|\.\d)
    | (?i: //bugs?\.[\w.-]{{1,100}}/ ) (?P<hosted>\d+) (?![\w/]|\.\d)
    | (?<![&\#]) \#(?P<number>\d+) \b
    | (?<![\w/.-]) (?P<key>{_KEY}) (?![\w-]|\.\d)
    """,
    re.VERBOSE,
)
KEY_LOOKALIKES = "UTF|SHA|AES|RSA|CRC|ISO|PEP|RFC|CUDA|GPT|FP|INT"
"""Prose about tests is full of names, such as `UTF-8`, that look like a tracker's key."""
_NOT_A_KEY = re.compile(rf"({KEY_LOOKALIKES}|IEEE|BF|SM|RTX|X86|[A-Z]\d+)-\d+")


def cited_bugs(text: str) -> tuple[str, ...]:
    """The ids in `text`, in order: `123` for a link or `#123`, and `KEY-123` as it is."""
    found = (match[match.lastgroup or 0].upper() for match in _CITATION.finditer(text))
    return tuple(dict.fromkeys(bug for bug in found if not _NOT_A_KEY.fullmatch(bug)))


def bug_id(text: str) -> str:
    """One spelling for a bug that is given as an id, `#id` or a link."""
    cited = cited_bugs(text)
    return cited[0] if cited else text.strip().rstrip("/").rpartition("/")[2].upper()
