"""Follows a string that names something: a key, or a name in a registry."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from fixers.analysis.expected import is_expected
from fixers.interface_drift.context import FailureContext, expects_error, is_asserted, proposal
from fixers.interface_drift.successors import is_converted
from fixers.lab import Commit
from fixers.parsing import TemplateStr, unparse
from fixers.proposal import OPTIONAL, REQUIRED, Proposal
from fixers.source import SourceFile
from fixers.syntax.calls import string_like
from fixers.syntax.declining import Decline
from fixers.syntax.history import scope_path
from fixers.syntax.names import Definition, last_name

_NAME = re.compile(r"-{0,2}[A-Za-z_][\w.:/-]+")
_LOOKUPS = ("get", "pop", "setdefault", "getenv", "setenv", "setitem", "delenv")
_MOST_COMMITS = 10
_MOST_TEST_FILES = 5


@dataclass
class StringRename:
    commit: Commit
    old: str
    new: str
    places: list[Definition] = field(default_factory=list)
    """Where the commit made it, in the files as they were."""


def proposals(context: FailureContext) -> Iterator[Proposal]:
    cause = context.failure.cause
    quoted = set() if cause.type == "AssertionError" else set(_NAME.findall(cause.message))
    culprit = context.lab.culprit()
    renames = [*_renames(context, culprit.commit)] if culprit else []
    if not any({one.old, one.new} & quoted for one in renames):
        renames += _earlier_renames(context, quoted)
    for change in sorted(renames, key=lambda one: not {one.old, one.new} & quoted):
        if _is_meant(context, change):
            _check_reader(context, change, quoted)
            yield from _follow(context, change, quoted)


def _earlier_renames(context: FailureContext, quoted: set[str]) -> Iterator[StringRename]:
    """For a use that arrived after the rename: the error quotes one of the two names."""
    culprit, source = context.lab.culprit(), context.source
    written = (source[p] for p in (culprit.paths if culprit else ()) if p in source)
    files = [*written, *(file for file, _ in context.nodes[:1])]
    for word in sorted(quoted & {text for file in files for text, _ in _strings(file)})[:3]:
        ran = [source[p] for p in context.failure.executed if p in source and not source.is_test(p)]
        near = [file for file, _ in context.nodes if not file.is_test]
        for file in list(dict.fromkeys([*near, *ran]))[:3]:
            for commit in context.lab.history(file.path, 1, len(file.lines))[:_MOST_COMMITS]:
                sides = [context.lab.text_at(c, file.path) for c in (commit.parent, commit.id) if c]
                if len({(text or "").count(word) for text in sides}) > 1:
                    # The files that the commit changed now hold the names that it brought.
                    brought = [set(_NAME.findall(text or "")) for text in sides]
                    found = _renames(context, commit, word, *(brought[-1] - brought[0]))
                    yield from (one for one in found if word in (one.old, one.new))


def _strings(file: SourceFile) -> list[tuple[str, ast.Constant]]:
    nodes = (
        [n for n in file.parents if isinstance(n, ast.Constant)] if file.path[-3:] == ".py" else []
    )
    named = [(n.value, n) for n in nodes if isinstance(n.value, str) and _NAME.fullmatch(n.value)]
    plain = (
        pair for pair in named if not isinstance(file.parents[pair[1]], ast.JoinedStr | TemplateStr)
    )
    return sorted(plain, key=lambda pair: (pair[1].lineno, pair[1].col_offset))


def _renames(context: FailureContext, commit: Commit, *words: str) -> Iterator[StringRename]:
    """The strings that a commit replaced, each always by the same one, in code that it kept."""
    found: dict[str, dict[str, StringRename]] = defaultdict(dict)
    for before, after in context.versions(commit, *words):
        old, new = _strings(before), _strings(after)
        was, now = ([text for text, _ in side] for side in (old, new))
        for tag, i, i_end, j, j_end in SequenceMatcher(None, was, now, False).get_opcodes():
            if tag != "replace" or i_end - i != j_end - j:
                continue
            for (text, node), (successor, other) in zip(old[i:i_end], new[j:j_end], strict=True):
                if _place(before, node) == _place(after, other) and successor not in was:
                    own = found[text].setdefault(successor, StringRename(commit, text, successor))
                    own.places.append(Definition(before, node))
    return (change for own in found.values() if len(own) == 1 for change in own.values())


def _is_meant(context: FailureContext, change: StringRename) -> bool:
    """A string that changed in one place only may be a slip, or a value and no name."""
    source, culprit = context.source, context.lab.culprit()
    scopes = {
        (f.path, *(scope_path(f, n) or [str(f.statement_of(n).lineno)])) for f, n in change.places
    }
    in_product = [f.path for f, _ in change.places if not source.is_test(f.path)]
    diff = culprit.diff if culprit and culprit.commit == change.commit else ""
    prose = (part for part in diff.split("diff --git ") if re.match(r"\S+\.(md|rst) ", part))
    is_documented = any(re.search(rf"(?m)^\+.*\W{re.escape(change.new)}\W", p) for p in prose)
    is_kept = any(change.new in source[path].text for path in in_product)
    is_same = not is_converted(change.old, change.new)
    return is_kept and is_same and (len(scopes) > 1 or is_documented)


def _check_reader(context: FailureContext, change: StringRename, quoted: set[str]) -> None:
    """A search and replace may also have hit a reader of outside data, which keeps the old key."""
    readers = [
        (file, node)
        for file, node in context.nodes
        if isinstance(node, ast.Constant) and node.value == change.new and not file.is_test
    ]
    if change.new not in quoted or not readers:
        return
    file, node = readers[0]
    if [_place(*place) for place in change.places].count(_place(file, node)) > 1:
        return
    words = (change.new, *(frame.function.rpartition(".")[2] for frame in context.failure.frames))
    tests = [
        f.path for f in context.source.mentioning(*words) if f.is_test and "def test" in f.text
    ]
    undo = file.replace(node, string_like(file, node, change.old))
    now, undone = (
        {failure.test for failure in context.lab.trial(edits, tests[:_MOST_TEST_FILES]).failures}
        for edits in ([], [undo])
    )
    if undone <= now:
        raise Decline(
            f"No passing test needs `{change.new}` at {file.path}:{node.lineno}, so the rename of "
            f"`{change.old}` may have reached that line by mistake."
        )


def _place(file: SourceFile, node: ast.AST) -> tuple[str, str]:
    """How a string is used, and with what: `("lookup", "row")` for `row["id"]`."""
    outer = file.parents[node]
    match outer:
        case ast.Subscript(holder):
            return "lookup", last_name(holder) or ""
        case ast.Call(ast.Attribute(holder, name), [first, *_]) if name in _LOOKUPS:
            return "lookup" if first is node else "value", last_name(holder) or ""
        case ast.Call():
            return "argument", f"{last_name(outer)} {[*outer.args, node].index(node)}"
        case ast.keyword(name):
            return "argument", f"{last_name(file.parents[outer])} {name}"
        case ast.Dict(keys, values) if node in keys:
            return "key", " ".join(scope_path(file, node))
        case ast.Dict(keys, values):
            key = keys[[*values].index(node)] if isinstance(node, ast.expr) else None
            return "argument", unparse(key) if key else ""
        case ast.Compare(left, _, [right]):
            return "lookup", last_name(right if left is node else left) or ""
        case ast.List() | ast.Tuple() | ast.Set():
            return _place(file, outer)
    return "value", ""


def _follow(context: FailureContext, change: StringRename, quoted: set[str]) -> Iterator[Proposal]:
    """One proposal for each way in which the old string is used: it may have other meanings."""
    old, new, is_named = change.old, change.new, bool({change.old, change.new} & quoted)
    groups: dict[tuple[str, str], list[Definition]] = defaultdict(list)
    for file in context.source.mentioning(old):
        for node in (node for text, node in _strings(file) if text == old):
            if _may_follow(file, node, is_named):
                groups[_place(file, node)].append(Definition(file, node))
    rewritten = {_place(*place) for place in change.places}
    failing = [key for key, uses in groups.items() if set(uses) & set(context.nodes) and is_named]
    reached = [key for key, uses in groups.items() if any(context.ran(*use) for use in uses)]
    is_retired = not any(
        text == old and _place(file, node)[0] in ("key", "value")
        for file in context.product(old)
        for text, node in _strings(file)
    )
    # A file that is only read as text runs no line.
    unseen = [key for key in groups if key in rewritten and old in quoted and is_retired]
    for key in failing or reached or unseen:
        if not (is_named or key in rewritten or (is_retired and key[0] != "argument")):
            continue
        own = [use for use in groups[key] if context.role(*use) == REQUIRED] or groups[key]
        alike = [use for k in groups if k == key or k in rewritten for use in groups[k]]
        edits = [
            file.replace(node, string_like(file, node, new), REQUIRED if use in own else OPTIONAL)
            for use in (alike if is_retired else own)
            for file, node in [use]
            if isinstance(node, ast.Constant)
        ]
        yield from proposal(
            f"Follow the rename of `{old}` to `{new}`",
            f"{change.commit.label.capitalize()} renamed `{old}` to `{new}`, and some code "
            "still uses the old name.",
            f"Use `{new}` there.",
            edits,
            [f"The product still has `{old}` elsewhere."] * (not is_retired),
        )


def _may_follow(file: SourceFile, node: ast.Constant, is_named: bool) -> bool:
    if _place(file, node)[0] == "value":
        return False
    if not file.is_test:
        return True
    is_checked = is_asserted(file, node) and not is_named and _place(file, node)[0] != "key"
    return not (is_checked or expects_error(file, node) or is_expected(file, node))
