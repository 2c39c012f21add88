"""Keeps text within what a forge accepts, and marks it so that the bot finds it again."""

import re
from urllib.parse import quote

from bot.markdown import fit
from fixers.wording import shorten
from workers.redaction import redact

TITLE_LIMIT = 255
BODY_LIMIT = 65_536
STATUS_LIMIT = 140


def marker(key: str) -> str:
    """Invisible on the page."""
    return f"<!-- repair-bot {quote(key, safe=':/')} -->"


def clip(text: str, limit: int) -> str:
    return shorten(" ".join(redact(text).split()), limit)


def status_description(text: str) -> str:
    """GitHub refuses characters of four bytes there, such as most emoji."""
    return re.sub("[\U00010000-\U0010ffff]", "\ufffd", clip(text, STATUS_LIMIT))


def marked(text: str, mark: str) -> str:
    """A body or a comment that ends in `mark`, however long `text` is."""
    return f"{fit(text, BODY_LIMIT - len(mark) - 2).strip()}\n\n{mark}"
