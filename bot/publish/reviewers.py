"""Who should look at a patch: the owners of its files, and the author of the culprit."""

from collections.abc import Iterable

import structlog
from pathspec import GitIgnoreSpec

from bot.forge.errors import Refused
from bot.forge.mirror import Mirror
from bot.forge.records import Pull
from fixers.errors import BadInput
from workers.text import decode

log = structlog.get_logger()

_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
_MOST = 10


def owners(codeowners: str, paths: Iterable[str]) -> list[str]:
    """Logins and `org/team`s. For each path the last rule that matches counts."""
    lines = (line.replace("\\ ", "?").split() for line in codeowners.splitlines())
    rules = [words for words in lines if words and not words[0].startswith("#")]
    found: list[str] = []
    for path in paths:
        rule = next((rule for rule in reversed(rules) if _matches(rule[0], path)), [""])
        named = " ".join(rule[1:]).partition("#")[0].split()
        found += [name[1:] for name in named if name.startswith("@")]
    return list(dict.fromkeys(found))


def _matches(pattern: str, path: str) -> bool:
    # Unlike in .gitignore, `docs/*` stops at that folder's own files.
    is_flat = pattern.endswith("/*") and "**" not in pattern
    if is_flat and path.count("/") != pattern.lstrip("/").count("/"):
        return False
    try:
        return GitIgnoreSpec.from_lines([pattern]).match_file(path)
    except ValueError:  # GitHub skips a line that it cannot read.
        return False


def suggest_reviewers(
    mirror: Mirror, pull: Pull, parent: str, tree: str, culprit: str | None = None
) -> None:
    """Ask for reviews of a change. A reviewer who cannot be asked is only logged."""
    forge, repository = mirror.forge, mirror.repository
    data = next(filter(None, (repository.read(parent, place) for place in _PLACES)), b"")
    names = []
    try:
        names += owners(decode(data, "CODEOWNERS").text, repository.changed_paths(parent, tree))
    except BadInput as error:
        log.warning("no code owners", why=str(error))
    try:
        if culprit and (author := forge.author_of(culprit)):
            names.insert(0, author)
    except Refused as error:
        log.warning("no author for the culprit", why=str(error))
    wanted = dict.fromkeys(name.lower() for name in names if name.lower() != pull.author.lower())
    if refused := forge.request_reviews(pull.number, list(wanted)[:_MOST]):
        needs = "Each needs access, and to ask a team an App needs `Members: read`."
        log.warning("reviewers that the forge would not ask", names=refused, needs=needs)
