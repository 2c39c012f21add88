"""Finds jobs by words. Letter case is folded here, as SQLite and PostgreSQL fold differently."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from workers.queue.tables import job_words

_OWN_FIELDS = ("title", "subject", "link", "fixer", "product")
_NAMING_FIELDS = ("id", "bug", "bugs", "test", "tests", "branch", "repository")
_PARTS = ("request", "context", "result", "ticket", "order", "failure", "choice")


def names_of(job: Mapping[str, Any]) -> Iterator[str]:
    """What a person may know a job by, from some or all of its columns."""
    yield from filter(None, map(job.get, _OWN_FIELDS))
    # In a command's request this is a branch. Elsewhere it is a commit, whose digits are noise.
    yield str(job.get("request", {}).get("base", ""))
    yield from _names_in(job)


def _names_in(record: Mapping[str, Any]) -> Iterator[str]:
    for part in map(record.get, _PARTS):
        if isinstance(part, dict):
            for value in map(part.get, _NAMING_FIELDS):
                names = value if isinstance(value, list) else [value]
                yield from (name for name in names if isinstance(name, str))
            yield from _names_in(part)


def words_in(texts: Iterable[str]) -> list[str]:
    folded = unicodedata.normalize("NFKC", " ".join(texts)).casefold()
    return list(dict.fromkeys(folded.split()))


def add_names(db: Connection, job_id: int, names: Iterable[str]) -> None:
    """A job keeps the names that it had, so a retry does not hide an earlier attempt's branch."""
    own = job_words.c.job_id == job_id
    known = db.scalar(select(job_words.c.words).where(own)) or ""
    if (words := " ".join(words_in([known, *names]))) != known:
        db.execute(delete(job_words).where(own))
        db.execute(insert(job_words).values(job_id=job_id, words=words))


def has_words(text: str) -> list[ColumnElement[bool]]:
    """Conditions on `job_words`: each word of the text is part of a name, in any order."""
    # A long word tends to be rare, and spares the test of the others.
    words = sorted(words_in([text]), key=len, reverse=True)
    return [job_words.c.words.contains(word, autoescape=True) for word in words]
