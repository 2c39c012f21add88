"""Compares a patch with the culprit's own diff, for signs that its change was meant or a slip.

It compares code token by token, within a function or a top-level statement. It reads no prose.
"""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import cached_property
from keyword import iskeyword
from typing import Literal, NamedTuple

from fixers.lab import Culprit
from fixers.parsing import unparse
from fixers.source import Source, SourceFile
from fixers.syntax.names import Function
from fixers.syntax.words import likeness
from workers.git import Repository
from workers.snapshot import source_at

Extent = Literal["nothing", "detail", "part", "all"]
"""How much of the culprit a patch undoes. A `detail` leaves some of what the same function or
statement gained; a `part` is one of several separate changes, undone whole."""
Place = tuple[str, str]
"""A path, and a function or a statement in it."""

PROSE = (".md", ".rst", ".txt", ".adoc")
# Brackets and quotes come and go with the layout.
_TOKEN = re.compile(r"\w+|[^\w\s()\[\]{},.:'\"]")
FEW_CHANGES = 3
_ALIKE = 0.6
_MOST_BYTES = 2**20


class Tokens(NamedTuple):
    """What an edit takes away and what it adds."""

    removed: Counter[str]
    added: Counter[str]

    @classmethod
    def between(cls, old: str, new: str) -> "Tokens":
        was, now = Counter(_TOKEN.findall(old)), Counter(_TOKEN.findall(new))
        return cls(was - now, now - was)


class CulpritDiff:
    def __init__(self, culprit: Culprit, repository: Repository, head: Source) -> None:
        self._paths, self._head = culprit.paths, head
        self._before = source_at(repository, culprit.commit.parent or culprit.commit.id)
        self._after = source_at(repository, culprit.commit.id)

    @property
    def test_files(self) -> list[str]:
        """The files of tests that the culprit added or changed, and that still exist."""
        return [path for path in self._paths if path in self._head and self._head.is_test(path)]

    @cached_property
    def code(self) -> dict[Place, tuple[str, str]]:
        """The product code that it changed, before and after."""
        return _changed(self._before, self._after, self._product)

    @property
    def replaces_one_token(self) -> bool:
        edits = [Tokens.between(*sides) for sides in self.code.values()]
        return len(edits) == 1 and edits[0].removed.total() == edits[0].added.total() == 1

    def extent_undone(self, patched: Source, paths: Iterable[str]) -> Extent:
        undone = self.undone(patched, paths)
        if not undone:
            return "nothing"
        if all(self._kept(place, *sides) for place, sides in undone.items()):
            return "detail"
        return "part" if self.code.keys() - undone.keys() else "all"

    def undone(self, patched: Source, paths: Iterable[str]) -> dict[Place, tuple[str, str]]:
        """Where a patch moves code back towards the culprit's parent: today's text, and its own."""
        found = {}
        for place, (today, new) in _changed(self._head, patched, paths).items():
            if place in self.code:
                mine, theirs = Tokens.between(today, new), Tokens.between(*self.code[place])
                takes_back = not mine.added and mine.removed & theirs.added
                if takes_back or mine.added & theirs.removed or new == self.code[place][0]:
                    found[place] = (today, new)
        return found

    def confirms(self, old: str, new: str) -> bool:
        """Whether the culprit made each of these changes of words in its code, and also in its
        own tests or docs."""
        was, now = (re.findall(r"\w+", text) for text in (old, new))
        removed, added = self._stated
        # A digit, or a word that the code had anyway, turns up in any diff.
        had = set(_TOKEN.findall(" ".join(old for old, _ in self.code.values())))
        telling = {word for word in added - had if len(word) > 1 and not iskeyword(word)}

        def is_stated(gone: list[str], come: list[str]) -> bool:
            if not come:
                return not removed.isdisjoint(gone)
            is_replaced = not gone or not self._in_code.removed.keys().isdisjoint(gone)
            return is_replaced and not telling.isdisjoint(come)

        opcodes = SequenceMatcher(None, was, now, autojunk=False).get_opcodes()
        changes = [is_stated(was[a:b], now[c:d]) for tag, a, b, c, d in opcodes if tag != "equal"]
        return bool(changes) and all(changes)

    def is_contradicted(self, patched: Source, paths: Iterable[str]) -> bool:
        """Whether a patch removes from the code a word that the culprit also put in its docs, or
        keeps beside the new code a name that it took out of its tests or docs."""
        edits = [Tokens.between(*sides) for sides in self.undone(patched, paths).values()]
        gone = sum((edit.removed for edit in edits), Counter[str]())
        written = self._in_code.added
        back = {word for edit in edits if not edit.removed for word in edit.added}
        return any(map(str.isidentifier, back & self._stated[0])) or any(
            gone[word] >= written[word] > 0 for word in self._in_docs.added if word.isalnum()
        )

    def looks_renamed(self, place: Place, today: str, new: str) -> bool:
        """Whether a patch brings back a name, beside a like one that the culprit put for it."""
        mine, theirs = Tokens.between(today, new), Tokens.between(*self.code[place])
        back = (word for word in mine.added & theirs.removed if word.isidentifier())
        kept = [w for w in theirs.added - mine.removed if w.isidentifier() and not iskeyword(w)]
        return any(likeness(old, other) >= _ALIKE for old in back for other in kept)

    def _kept(self, place: Place, today: str, new: str) -> bool:
        gained = Tokens.between(*self.code[place]).added
        return new != self.code[place][0] and bool(gained - Tokens.between(today, new).removed)

    @cached_property
    def _product(self) -> list[str]:
        return [p for p in self._paths if not (self._head.is_test(p) or p.endswith(PROSE))]

    @cached_property
    def _in_code(self) -> Tokens:
        return Tokens.between(
            *("\n".join(sides[n] for sides in self.code.values()) for n in (0, 1))
        )

    @cached_property
    def _in_docs(self) -> Tokens:
        def docs(source: Source) -> str:
            prose = [p for p in self._paths if p.endswith(PROSE) and not self._head.is_test(p)]
            docstrings = (text for file in _files(source, self._product) for text in _docs(file))
            return "\n".join([*(file.text for file in _files(source, prose)), *docstrings])

        return Tokens.between(docs(self._before), docs(self._after))

    @cached_property
    def _stated(self) -> tuple[set[str], set[str]]:
        """The words that it removed from, and added to, both its code and its tests or docs."""
        sides = (_files(source, self.test_files) for source in (self._before, self._after))
        tests = Tokens.between(*("\n".join(file.text for file in files) for files in sides))
        code, docs = self._in_code, self._in_docs
        return (
            set(code.removed & (tests.removed + docs.removed)),
            set(code.added & (tests.added + docs.added)),
        )


def is_accident(culprit: Culprit, repository: Repository, before: Source, after: Source) -> bool:
    """Whether a patch restores a detail that the culprit lost beside what it set out to do."""
    diff = CulpritDiff(culprit, repository, before)
    paths = [path for path in culprit.paths if path in before and path in after]
    return bool(diff.test_files) and restores_a_detail(diff, after, paths)


def restores_a_detail(diff: CulpritDiff, patched: Source, paths: list[str]) -> bool:
    """It is an accident only if the culprit's own tests show what it set out to do: people drop a
    condition or a term on purpose too."""
    if diff.extent_undone(patched, paths) != "detail" or diff.is_contradicted(patched, paths):
        return False
    undone = diff.undone(patched, paths).items()
    return not any(
        replaces_a_message(*sides) or diff.looks_renamed(at, *sides) for at, sides in undone
    )


def replaces_a_message(old: str, new: str) -> bool:
    """Whether a `raise`, or words of a text, differ. Nobody rewrites those by accident."""

    def raises(code: str) -> list[str]:
        return re.findall(r"(?m)^\s*(?:raise|assert)\b.*", code)

    def texts(code: str) -> str:
        strings = re.findall(r"'(?:[^'\\\n]|\\.)*'|\"(?:[^\"\\\n]|\\.)*\"", code)
        return " ".join(string for string in strings if " " in string)

    words = Tokens.between(texts(old), texts(new)).removed
    return raises(old) != raises(new) or any(word.isalpha() for word in words)


def _changed(old: Source, new: Source, paths: Iterable[str]) -> dict[Place, tuple[str, str]]:
    paths = list(paths)
    was, now = (
        {(file.path, name): code for file in _files(side, paths) for name, code in _units(file)}
        for side in (old, new)
    )
    sides = {place: (was.get(place, ""), now.get(place, "")) for place in was | now}
    return {place: pair for place, pair in sides.items() if pair[0] != pair[1]}


def _files(source: Source, paths: Iterable[str]) -> Iterator[SourceFile]:
    files = (source[path] for path in paths if path in source)
    return (file for file in files if len(file.data) <= _MOST_BYTES)


def _units(file: SourceFile) -> Iterable[tuple[str, str]]:
    """The code of each function and each statement outside one, less layout and docstrings."""
    if not file.path.endswith(".py") or file.tree is None:
        return [("", file.text)]
    units: dict[str, str] = {}
    for name, node in _members(file.tree, ""):
        code = unparse(node)
        if isinstance(node, Function) and ast.get_docstring(node) is not None:
            code = re.sub(r"(?s)\n *(\"{3}|'{3}).*?\1(?=\n|$)", "", code, count=1)
        units[name] = f"{units.get(name, '')}{code}\n"
    return units.items()


def _members(scope: ast.Module | ast.ClassDef, prefix: str) -> Iterator[tuple[str, ast.AST]]:
    for node in scope.body:
        match node:
            case ast.ClassDef(name):
                yield from ((prefix + name, part) for part in (*node.bases, *node.decorator_list))
                yield from _members(node, f"{prefix}{name}.")
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                yield prefix + name, node
            case ast.Assign([target, *_]) | ast.AnnAssign(target):
                yield prefix + unparse(target), node
            case ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant()):
                pass
            case _:
                yield prefix, node


def _docs(file: SourceFile) -> Iterator[str]:
    scopes = (file.tree, *file.parents) if file.path.endswith(".py") else ()
    documented = (n for n in scopes if isinstance(n, ast.Module | ast.ClassDef | Function))
    return filter(None, map(ast.get_docstring, documented))
