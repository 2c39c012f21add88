"""What no patch may do, however many tests it makes pass."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from fixers.proposal import Kind
from fixers.source import is_test_path
from workers.git import Repository
from workers.repair.candidate import Candidate, Piece
from workers.repair.policy.cheats import cheats
from workers.repair.policy.constants import borrowed_constants
from workers.repair.policy.expectations import changed_expectations, doctests
from workers.repair.report import Patch
from workers.snapshot import source_at
from workers.text import decode

_SETTINGS = re.compile(
    r"(^|/)(\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|noxfile\.py|Makefile"
    r"|Jenkinsfile.*|azure-pipelines\.yml|CODEOWNERS|(site|user)customize\.py|.*\.pth)$"
    r"|(^|/)\.[^/]+|^(ci|jenkins)/"
)


def faults(candidate: Candidate, test_files: Sequence[str] = ()) -> list[str]:
    """How a draft breaks the policy. `test_files` are those of the tests that it must cure."""
    return [
        f"`{path}` {fault}"
        for path in candidate.paths
        for fault in _of_file(path, candidate, test_files)
    ]


def violations(repository: Repository, patch: Patch) -> list[str]:
    """The policy again, for a patch that comes from another process."""
    source = source_at(repository, patch.base)
    if strange := [
        path for path in (*patch.files, *(e.path for e in patch.edits)) if path not in source
    ]:
        return [f"`{strange[0]}` is not a file of the repository"]
    candidate = Candidate(
        source, tuple(Piece(edit, frozenset()) for edit in patch.edits), patch.steps
    )
    try:
        extra = [change for change in patch.changes if change not in candidate.changes]
    except ValueError as error:
        return [str(error)]
    return faults(candidate) + [
        f"`{change.path}` holds a change that no fixer proposed"
        for change in extra
        if not _only_loses_waivers(change.path, source.read(change.path), change.content)
    ]


def _of_file(path: str, candidate: Candidate, test_files: Sequence[str]) -> Iterator[str]:
    old, new = candidate.base[path], candidate.source[path]
    # pytest may be set to collect files of any name. One with doctests is product code too.
    in_tests = is_test_path(path) or (path in test_files and not doctests(old))
    if _SETTINGS.search(path):
        yield "holds settings of pytest, CI or git"
    elif in_tests and not (
        path.endswith(".py") and _editors(path, candidate) <= {Kind.DRIFT, Kind.SEED}
    ):
        yield "belongs to the tests, which only a drift fixer may bring up to date"
    elif not path.endswith(".py"):
        if candidate.kinds != {Kind.REVERT}:
            yield "is not Python source"
    elif doctests(old) - doctests(new) and path in test_files:
        yield "changes what a doctest expects"
    elif old.tree is None:
        if not candidate.kinds <= {Kind.DRIFT, Kind.REVERT}:
            yield "did not parse before, so the change cannot be checked"
    elif new.tree is None:
        if candidate.kinds != {Kind.DRIFT}:
            yield "does not parse"
    else:
        yield from cheats(old.tree, new.tree, candidate.steps)
        if in_tests:
            yield from changed_expectations(old, new, candidate.base)
        else:
            yield from borrowed_constants(old, new, candidate, test_files)


def _editors(path: str, candidate: Candidate) -> set[Kind]:
    return {step.kind for step in candidate.steps if any(edit.path == path for edit in step.edits)}


def _only_loses_waivers(path: str, old: bytes, new: bytes | None) -> bool:
    if new is None or path.endswith(".py") or _SETTINGS.search(posixpath.basename(path)):
        return False
    before, after = (decode(data, path).text.splitlines() for data in (old, new))
    remaining = iter(before)
    gone = set(before) - set(after)
    return all(line in remaining for line in after) and all(
        re.search(r"\s(SKIP|XFAIL|UNSTABLE)\b", line, re.IGNORECASE) for line in gone
    )
