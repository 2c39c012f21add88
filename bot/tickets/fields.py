"""Reads a ticket that comes as named fields: a JSON file, an issue, a tracker's record."""

import re
from collections.abc import Iterator, Mapping

from bot.tickets import facts
from bot.tickets.limits import MAX_TESTS
from bot.tickets.logs import clean
from bot.tickets.names import checked_test, mentioned_tests
from bot.tickets.prose import ticket_from_text
from bot.tickets.remarks import remark_in
from bot.tickets.ticket import Ticket
from workers.failures.error_lines import error_line

# In order of preference: GitHub's and Jira's `id` is not the one that people know.
_NAMES = {
    "id": ("key", "number", "iid", "bugid", "bug", "ticketid", "issueid", "ticket", "id"),
    "url": ("htmlurl", "weburl", "url", "link"),
    "title": ("title", "summary", "synopsis", "subject"),
    "text": ("description", "body", "text", "details", "comment", "message", "log", "output"),
    "trace": ("traceback", "stacktrace", "logs", "steps", "repro", "command", "comments"),
    "tests": ("tests", "test", "failingtests", "failingtest", "failedtests", "failedtest"),
    "test_ids": ("testids", "testid", "nodeids", "nodeid", "testname", "testcase"),
    "error": ("error", "errormessage", "exception"),
    "gpu": ("gpu", "gputype", "platform", "hardware"),
    "commit": ("commit", "commitid", "commitsha", "sha", "revision"),
    "branch": ("targetbranch", "basebranch", "branch"),
    "path": ("path", "file"),
    "line": ("line", "originalline"),
    "quote": ("quote",),
}
_WRAPPERS = ("fields", "issue", "ticket", "bug", "data", "failure", "environment", "metadata")


class _Fields:
    """A record whose names may be in any case, and inside one wrapper such as Jira's `fields`."""

    def __init__(self, record: Mapping[str, object]) -> None:
        self._values = _folded(record)
        for wrapper in _WRAPPERS:
            if isinstance(inner := self._values.get(wrapper), Mapping):
                del self._values[wrapper]
                self._values = _folded(inner) | self._values

    def all(self, *meanings: str) -> list[str]:
        names = (name for meaning in meanings for name in _NAMES[meaning])
        return [text for name in names for text in _texts(self._values.get(name))]

    def others(self) -> list[str]:
        """The values under unknown names that seem to name a test."""
        known = {name for names in _NAMES.values() for name in names}
        values = (value for name, value in self._values.items() if name not in known)
        texts = (
            text for value in values if isinstance(value, str | list) for text in _texts(value)
        )
        return [text for text in texts if ".py::" in text or "pytest " in text]

    def first(self, meaning: str) -> str:
        return next(iter(self.all(meaning)), "").strip()


def ticket_from_fields(record: Mapping[str, object]) -> Ticket:
    """What the fields state, and for the rest, what their text says."""
    fields = _Fields(record)
    text = "\n\n".join([*fields.all("text", "trace"), *fields.others()])
    read = ticket_from_text(text, fields.first("title"))
    url, gpu = fields.first("url"), fields.first("gpu")
    stated = {
        "id": _bug_id(fields.first("id")),
        "url": url if re.fullmatch(r"https?://\S+", url) else None,
        "tests": _tests(fields.all("tests", "test_ids")),
        "error": error_line(clean(fields.first("error"))[:2000]),
        "gpu": facts.gpu_in(gpu[:200]) or gpu[:60],
        "commit": facts.commit_in(f"commit {fields.first('commit')[:64]}"),
        "branch": facts.branch_in(f"branch: {fields.first('branch')[:250]}"),
    }
    if stated["id"] and not stated["url"]:
        named = facts.bug_in(fields.first("id")[:500], "")
        read = read.model_copy(update={"url": read.url if read.id == stated["id"] else named.url})
    ticket = read.model_copy(update={name: value for name, value in stated.items() if value})
    return _with_place(ticket, fields)


def _with_place(ticket: Ticket, fields: _Fields) -> Ticket:
    """A review comment is attached to its line, and any test in its words is an aside."""
    path, line = fields.first("path"), fields.first("line")
    if not (path and line.isdecimal() and len(line) < 8) or fields.all("tests", "test_ids"):
        remark = ticket.remark and ticket.remark.model_copy(update={"path": path} if path else {})
        return ticket.model_copy(update={"remark": None if ticket.tests else remark})
    remark = ticket.remark or remark_in(ticket.text)
    place = {"path": path, "line": int(line), "quote": fields.first("quote") or remark.quote}
    return ticket.model_copy(update={"tests": (), "remark": remark.model_copy(update=place)})


def _bug_id(value: str) -> str | None:
    plain = re.fullmatch(r"#?(\w[\w.-]{0,63})", value)
    return plain[1] if plain else facts.bug_in(value[:500], "").id


def _tests(values: list[str]) -> tuple[str, ...]:
    """Each value is one name, or several on lines or between commas."""
    lines = [line for value in values for line in clean(value).split("\n") if line.strip()]
    tests: list[str] = []
    for line in map(checked_test, lines[:MAX_TESTS]):
        several = re.search(r"[,\s]", re.sub(r"\[.*\]", "", line))
        tests += (several and mentioned_tests(line)) or [line]
    return tuple(dict.fromkeys(tests))[:MAX_TESTS]


def _folded(record: Mapping[str, object]) -> dict[str, object]:
    return {re.sub(r"[\W_]", "", str(name)).lower(): value for name, value in record.items()}


def _texts(value: object, depth: int = 12) -> Iterator[str]:
    """The text in a value, which may be a list, or a tree as Jira's rich text is."""
    if isinstance(value, float) and value.is_integer():
        yield str(int(value))
    elif isinstance(value, str | int) and not isinstance(value, bool):
        # JSON can spell half of a surrogate pair, which nothing could store or print.
        if text := str(value).encode(errors="replace").decode():
            yield text
    elif depth and isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item, depth - 1)
    elif depth and isinstance(value, Mapping):
        for name in ("text", "body", "content", "name", "value", "nodeid", "test"):
            yield from _texts(value.get(name), depth - 1)
