"""The exceptions behind a failure, each at the repository line that led to it."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass

from fixers.drift.uses import Use, uses_in
from fixers.problem import Failure, Problem, Raised
from fixers.source import Located, Source, SourceFile
from fixers.syntax.names import module_file

_MOST_SWALLOWED = 6
_LOOKUPS = frozenset({"AttributeError", "ImportError", "ModuleNotFoundError", "NameError"})


@dataclass(frozen=True)
class LocatedError:
    raised: Raised
    file: SourceFile
    line: int
    swallowed: bool = False

    @property
    def text(self) -> str:
        return f"{self.raised.type}: {self.raised.message}"

    @property
    def place(self) -> str:
        return f"{self.file.path}:{self.line}"

    @property
    def is_lookup(self) -> bool:
        return self.raised.type in _LOOKUPS

    @property
    def is_warning(self) -> bool:
        return self.raised.type.endswith("Warning") or "Warning" in self.raised.bases

    def mentions(self, word: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", self.raised.message))

    def is_at(self, file: SourceFile, node: Located) -> bool:
        located = file.parents[node] if isinstance(node, ast.alias) else node
        assert isinstance(located, ast.expr | ast.stmt)
        return file is self.file and located.lineno <= self.line <= (located.end_lineno or 0)

    def uses(self, source: Source) -> list[Use]:
        """Its file's uses, with one that only the error explains, such as `self.xp.float`."""
        found = uses_in(source, self.file)
        message = re.sub(
            r"^`np\.(\w+)` was", r"module 'numpy' has no attribute '\1'", self.raised.message
        )
        named = re.match(r"module '([\w.]+)' has no attribute '(\w+)'", message)
        if not named or module_file(source, named[1]):
            return found
        resolved = {use.node for use in found if use.alias}
        return found + [
            Use(self.file, node, f"{named[1]}.{named[2]}", None)
            for node in self.file.parents
            if isinstance(node, ast.Attribute) and node.attr == named[2]
            if node not in resolved and self.is_at(self.file, node)
        ]


def errors_behind(problem: Problem, source: Source) -> list[LocatedError]:
    """The chain from its cause outwards, then what was swallowed, latest first."""
    if not isinstance(problem, Failure):
        return []
    shown = _located(reversed(problem.chain), source, swallowed=False)
    hidden = _located(reversed(problem.swallowed), source, swallowed=True)
    if len({error.file for error in shown}) > 1:
        # A fallback import failed in turn. The error that led to it is expected, so it goes last.
        shown.sort(key=_has_fallback)
    seen = {(error.text, error.place) for error in shown}
    others = [s for s in hidden if (s.text, s.place) not in seen and not _has_fallback(s)]
    return shown + others[:_MOST_SWALLOWED]


def _located(errors: Iterable[Raised], source: Source, swallowed: bool) -> list[LocatedError]:
    found: dict[tuple[str, str], LocatedError] = {}
    for raised in errors:
        frames = [f for f in raised.frames if f.in_repository and f.path in source]
        # A wrapper such as `f(*args, **kwargs)` only passes on what its caller wrote.
        for frame in reversed(frames):
            error = LocatedError(raised, source[frame.path], frame.line, swallowed)
            found.setdefault((error.text, error.place), error)
            if not re.search(r"[(,] ?\*\*\w", "".join(error.file.lines[frame.line - 1 :][:1])):
                break
    return list(found.values())


def _has_fallback(error: LocatedError) -> bool:
    """Whether a handler imports something else instead: that error is expected, and harmless."""
    statement = error.file.statement_at(error.line)
    around = error.file.parents.get(statement) if statement else None
    return isinstance(around, ast.Try) and any(
        isinstance(node, ast.alias) for handler in around.handlers for node in ast.walk(handler)
    )
