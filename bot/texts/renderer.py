"""Renders the text templates in Jinja2's sandbox, a repository's own in place of the built-in.

Every `{{ value }}` is escaped unless a filter has done so: as Markdown, or in a `.txt.j2`
template as plain text.
"""

import textwrap
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from jinja2 import ChoiceLoader, DictLoader, PackageLoader, StrictUndefined
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

from bot import markdown
from bot.texts.evidence import own_example
from bot.texts.facts import bare_diff
from bot.texts.sentences import SaidSentences
from fixers.errors import BadInput
from fixers.wording import count, shorten

BODY_LIMIT = 60_000
"""GitHub takes 65,536 characters; the rest is room for what a publisher adds."""
_LARGEST_PRODUCT = 100_000


class _Sandbox(ImmutableSandboxedEnvironment):
    """Jinja2's own sandbox would let `"a" * 10**10` take all the memory."""

    intercepted_binops = frozenset({"*", "**"})

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        sizes = [abs(x) if isinstance(x, int | float) else len(x) for x in (left, right)]
        if operator == "**" or sizes[0] * sizes[1] > _LARGEST_PRODUCT:
            raise SecurityError("the result would be too large")
        return super().call_binop(context, operator, left, right)


class Renderer:
    def __init__(self, overrides: Mapping[str, str] | None = None) -> None:
        self._overrides = dict(overrides or {})

    def render(self, name: str, /, **context: object) -> str:
        """The text of a template, within GitHub's limit for a body or a comment."""
        environment = self._environment(markdown.plain if ".txt" in name else markdown.text)
        pieces, size = [], 0
        try:
            for piece in environment.get_template(name).generate(context):
                pieces.append(piece)
                if (size := size + len(piece)) > 2 * BODY_LIMIT:
                    break
        except Exception as error:
            # A repository's template can raise anything, and is its owner's to mend.
            if not self._overrides:
                raise
            raise BadInput(
                f"the repository's templates cannot render {name}: {markdown.plain(error)}."
            ) from error
        return markdown.fit("".join(pieces).strip() + "\n", BODY_LIMIT)

    def _environment(self, escape: Callable[[object], str]) -> _Sandbox:
        environment = _Sandbox(
            loader=ChoiceLoader([DictLoader(self._overrides), PackageLoader("templates", "")]),
            autoescape=True,
            finalize=lambda value: value if isinstance(value, Markup) else Markup(escape(value)),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        escapers = (markdown.text, markdown.prose, markdown.code, markdown.fence, markdown.link)
        for function in (*escapers, markdown.cell, markdown.code_cell, markdown.address, paragraph):
            environment.filters[function.__name__] = _trusted(function)
        environment.filters |= {"count": count, "shorten": shorten, "own_example": own_example}
        environment.filters |= {"bare_diff": bare_diff, "once": SaidSentences().once}
        return environment


def paragraph(value: object) -> str:
    """Plain text, wrapped for a commit message."""
    # Wrapping may bring a slash to the start of a line, so each line is escaped again.
    lines = textwrap.wrap(markdown.plain(value), 72, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(markdown.plain, lines))


def _trusted(escape: Callable[..., str]) -> Callable[..., Markup]:
    @wraps(escape)
    def mark(*args: object, **options: object) -> Markup:
        return Markup(escape(*args, **options))

    return mark
