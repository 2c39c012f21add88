"""One failure, with the lines that it ran and the changes that its culprit made."""

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from fixers.lab import Commit, Lab
from fixers.node_ids import file_of
from fixers.problem import Failure
from fixers.proposal import OPTIONAL, REQUIRED, Edit, Proposal, Role
from fixers.source import Source, SourceFile, is_test_path
from fixers.syntax.history import Revision, revisions, scope_at, scope_path, version
from fixers.syntax.names import Definition, Function, function_of_test, last_name
from fixers.syntax.words import names_in, title

NAME = "interface-drift"
_DECLARING = ("def ", "async def ", "from ", "import ")
_MOST_FILES = 40
_MOST_CALLEES = 6
_MOST_REVISIONS = 5


class ChangedFunction(NamedTuple):
    definition: Definition
    function: Function
    before: Function
    revision: Revision


@dataclass(frozen=True)
class FailureContext:
    failure: Failure
    source: Source
    lab: Lab
    _versions: dict[tuple[str | None, str], SourceFile | None] = field(default_factory=dict)

    @cached_property
    def nodes(self) -> list[Definition]:
        """The nodes on the traceback's lines, nearest to the cause first."""
        found = []
        for frame in self.failure.frames:
            if frame.path in self.source:
                file = self.source[frame.path]
                nodes = (node for node in file.parents if _spans(node, frame.line))
                found += [Definition(file, node) for node in nodes]
        # `@patch` fails before the test's own frame exists.
        if test := function_of_test(self.source, self.failure.test):
            around = (test.node, *test.file.ancestors(test.node))
            scopes = (node for node in around if isinstance(node, Function | ast.ClassDef))
            marks = (mark for scope in scopes for mark in scope.decorator_list)
            found += [Definition(test.file, node) for mark in marks for node in ast.walk(mark)]
        return found

    @cached_property
    def test_files(self) -> list[SourceFile]:
        """The failing test's file, and the other test code that it ran."""
        frames = (frame.path for frame in self.failure.frames)
        paths = dict.fromkeys([file_of(self.failure.test), *frames, *self.failure.executed])
        return [self.source[p] for p in paths if p in self.source and self.source.is_test(p)]

    @cached_property
    def changes(self) -> list[tuple[Definition, Revision]]:
        """Each module, class and function of the culprit's product files, before and after it."""
        culprit, found = self.lab.culprit(), []
        if culprit is None:
            return []
        for path in culprit.paths:
            if path not in self.source or self.source.is_test(path) or not path.endswith(".py"):
                continue
            file, commit = self.source[path], culprit.commit
            sides = [self.version(side, path) for side in (commit.parent, commit.id)]
            for scope in (file.tree, *file.parents):
                if isinstance(scope, ast.Module | ast.ClassDef | Function):
                    names = scope_path(file, scope)
                    before, after = (side and scope_at(side, names) for side in sides)
                    if before and after:
                        found.append((Definition(file, scope), Revision(commit, before, after)))
        return found

    @cached_property
    def may_guess(self) -> bool:
        """Whether no history can tell a use that lags from one that is ahead of its definition."""
        if self.lab.culprit():
            return False
        frames = [frame for frame in self.failure.frames if frame.path in self.source][:2]
        return not any(c.parent for f in frames for c in self.lab.history(f.path, f.line, f.line))

    def changed_functions(
        self, is_suspect: Callable[[Function], bool]
    ) -> Iterator[ChangedFunction]:
        """The changes to the functions that the failing test used.

        The culprit may only have brought a caller. For its suspect callees, earlier changes count.
        """
        for one, revision in self.changes:
            if isinstance(one.node, Function) and isinstance(revision.before, Function):
                is_changed = ast.dump(revision.before) != ast.dump(revision.after)
                if is_changed and one.node.name in self._used_names(self.failure.executed):
                    yield ChangedFunction(one, one.node, revision.before, revision)
        culprit = self.lab.culprit()
        names = self._used_names(culprit.paths if culprit else ()) & self._written_names
        files = self.product(*(f"def {name}(" for name in names))
        functions = ((f, n) for f in files for n in f.parents if isinstance(n, Function))
        ran = ((f, n) for f, n in functions if n.name in names and f.path in self.failure.executed)
        for file, node in islice(((f, n) for f, n in ran if is_suspect(n)), _MOST_CALLEES):
            for revision in islice(revisions(self.lab, file, node), _MOST_REVISIONS):
                is_earlier = culprit and revision.commit.id != culprit.commit.id
                if is_earlier and isinstance(revision.before, Function):
                    yield ChangedFunction(Definition(file, node), node, revision.before, revision)

    def _used_names(self, paths: Iterable[str]) -> set[str]:
        return {name for path in paths for name in self._names_by_file.get(path, ())}

    @cached_property
    def _written_names(self) -> set[str]:
        """The words on the lines that the culprit wrote."""
        culprit = self.lab.culprit()
        pairs = self.versions(culprit.commit, added=True) if culprit else ()
        return names_in("".join(line for old, new in pairs for line in {*new.lines} - {*old.lines}))

    @cached_property
    def _names_by_file(self) -> dict[str, set[str]]:
        """The words on the lines that ran, but for those that only define or import."""
        found = {}
        for path, numbers in self.failure.executed.items():
            lines = self.source[path].lines if path in self.source else []
            ran = (lines[n - 1] for n in numbers if 0 < n <= len(lines))
            uses = (line for line in ran if not line.lstrip().startswith(_DECLARING))
            found[path] = names_in("".join(uses))
        return found

    def version(self, commit: str | None, path: str) -> SourceFile | None:
        if (commit, path) not in self._versions:
            self._versions[commit, path] = version(self.lab, commit, path)
        return self._versions[commit, path]

    def versions(
        self, commit: Commit, *words: str, added: bool = False
    ) -> Iterator[tuple[SourceFile, SourceFile]]:
        """The Python files that a commit changed, before and after it.

        Only the culprit's are known. Another commit's are sought among those that hold `words`.
        """
        culprit = self.lab.culprit()
        if culprit and culprit.commit.id == commit.id:
            paths = [path for path in culprit.paths if path in self.source and path.endswith(".py")]
        else:
            paths = [file.path for file in islice(self.source.mentioning(*words), _MOST_FILES)]
        for path in paths:
            before, after = (self.version(side, path) for side in (commit.parent, commit.id))
            before = before or (SourceFile(path, b"") if added else None)
            if before and after and before.text != after.text:
                yield before, after

    def predates(self, revision: Revision, file: SourceFile, node: ast.AST) -> bool:
        """Whether the line of a node was in its function before the revision."""
        return self._was_there(revision.commit.parent, file, node)

    def postdates(self, revision: Revision, file: SourceFile, node: ast.AST) -> bool:
        return not self._was_there(revision.commit.id, file, node)

    def _was_there(self, commit: str | None, file: SourceFile, node: ast.AST) -> bool:
        earlier = self.version(commit, file.path)
        scope = earlier and scope_at(earlier, scope_path(file, node))
        if not (earlier and scope and isinstance(node, ast.expr)):
            return False
        first, last = getattr(scope, "lineno", 1), getattr(scope, "end_lineno", None)
        was = {line.strip() for line in earlier.lines[first - 1 : last]}
        return all(line.strip() in was for line in file.lines[node.lineno - 1 : node.end_lineno])

    def ran(self, file: SourceFile, node: ast.AST) -> bool:
        statements = (n for n in (node, *file.ancestors(node)) if isinstance(n, ast.stmt))
        lines = [getattr(one, "lineno", 0) for one in (node, next(statements, None))]
        return not set(lines).isdisjoint(self.failure.executed.get(file.path, ()))

    def role(self, file: SourceFile, node: ast.AST) -> Role:
        is_required = self.ran(file, node) or Definition(file, node) in self.nodes
        return REQUIRED if is_required else OPTIONAL

    def attribute_uses(self, name: str) -> list[ast.Attribute]:
        """The uses of an attribute on the traceback's lines."""
        return [n for _, n in self.nodes if isinstance(n, ast.Attribute) and n.attr == name]

    def product(self, *words: str) -> Iterator[SourceFile]:
        return (file for file in self.source.mentioning(*words) if not file.is_test)


def _spans(node: ast.AST, line: int) -> bool:
    if not isinstance(node, ast.expr | ast.Import | ast.ImportFrom):
        return False
    return node.lineno <= line <= (node.end_lineno or 0)


def expects_error(file: SourceFile, node: ast.AST) -> bool:
    """Whether a test wants this code to fail, as one that uses an old name on purpose does."""
    items = (item for n in file.ancestors(node) if isinstance(n, ast.With) for item in n.items)
    return any("raises" in (last_name(item.context_expr) or "").lower() for item in items)


def is_asserted(file: SourceFile, node: ast.AST) -> bool:
    """Whether a node is part of what a test asserts. A called name there does not count."""
    if not file.is_test or getattr(file.parents[node], "func", None) is node:
        return False
    return any(
        isinstance(outer, ast.Assert) or (last_name(outer) or "").startswith("assert")
        for outer in file.ancestors(node)
        if isinstance(outer, ast.Assert | ast.Call)
    )


def proposal(
    summary: str, root_cause: str, fix: str, edits: Iterable[Edit], doubts: Iterable[str] = ()
) -> Iterator[Proposal]:
    """The proposal, if the failing test runs any of its edits."""
    unique = tuple({(e.path, e.start, e.end, e.text): e for e in edits}.values())
    if any(edit.is_required for edit in unique):
        in_tests = any(is_test_path(edit.path) for edit in unique)
        yield Proposal(
            fixer=NAME,
            title=title(summary, "Follow a change of interface"),
            root_cause=root_cause,
            fix=fix,
            edits=unique,
            doubts=tuple(doubts),
            notes=("Test code follows the real interface; what it asserts is unchanged.",)
            * in_tests,
        )
