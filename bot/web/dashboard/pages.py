"""Renders a page. Every value is escaped; text from outside also passes `clean` or `prose`."""

import re
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Annotated

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bot.markdown import printable
from bot.settings.service import ServiceSettings
from bot.texts.evidence import own_example, unsaid_examples
from bot.web.dashboard.diff import diff_files
from bot.web.dashboard.labels import in_words, label
from bot.web.dashboard.plot import error_plot
from bot.web.dashboard.standing import news_of, word_of
from workers.queue.reader import Reader
from workers.queue.store import Store
from workers.redaction import redact
from workers.repair.report import Report
from workers.verify.evidence import Finding

_UNITS = (("d", 86400), ("h", 3600), ("min", 60))
_SHORTEST_SECRET = 8
"""A shorter one may be a word that the code has by chance."""


class Pages:
    def __init__(self, store: Store, settings: ServiceSettings) -> None:
        self.store = store
        self.settings = settings
        self._secrets = settings.secrets
        self.templates = Environment(
            loader=PackageLoader("templates", "pages"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self.templates.filters.update(
            clean=self.clean,
            prose=self.prose,
            label=label,
            in_words=in_words,
            word=word_of,
            news=news_of,
            span=span,
            clock=clock,
            utc=utc,
            diff_files=diff_files,
            error_plot=error_plot,
            own_example=own_example,
            other_doubts=_other_doubts,
            other_examples=_other_examples,
        )
        self.templates.tests["web_url"] = lambda url: bool(re.match(r"https?://", str(url)))

    def clean(self, text: object) -> str:
        """Without secrets and control codes."""
        return printable(redact(str(text), self._secrets))

    def holds_secret(self, text: str) -> bool:
        return any(len(secret) >= _SHORTEST_SECRET and secret in text for secret in self._secrets)

    def prose(self, text: object) -> Markup:
        """Sets what stands in `backticks` as code."""
        pieces = re.split(r"`([^`\n]+)`", self.clean(text))
        code = Markup("<code>{}</code>")
        return Markup().join(code.format(p) if n % 2 else p for n, p in enumerate(pieces))


def pages_of(request: Request) -> Pages:
    pages: Pages = request.app.state.pages
    return pages


def render(request: Request, template: str, **context: object) -> HTMLResponse:
    page = pages_of(request).templates.get_template(template)
    return HTMLResponse(page.render(request=request, now=time.time(), **context))


def _reader(request: Request) -> Iterator[Reader]:
    with pages_of(request).store.reading() as reader:
        yield reader


Reading = Annotated[Reader, Depends(_reader)]
"""A route's parameter of this type reads the job store."""


def span(seconds: float) -> str:
    for unit, size in _UNITS:
        if seconds >= size * 1.5:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 0):.{1 if seconds < 10 else 0}f} s"


def clock(seconds: float) -> str:
    return str(timedelta(seconds=max(round(seconds), 0)))


def utc(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)


def _other_doubts(doubts: Sequence[str], findings: Sequence[Finding]) -> list[str]:
    """A finding is among the doubts too."""
    return [doubt for doubt in doubts if not any(one.text in doubt for one in findings)]


def _other_examples(report: Report) -> list[str]:
    shown = filter(None, map(own_example, report.findings))
    return unsaid_examples(report.examples, [*report.doubts, *shown])
