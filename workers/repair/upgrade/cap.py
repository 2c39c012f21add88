"""Writes a cap on a library into the repository's own requirements."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from fixers.proposal import Edit, Kind, Proposal
from fixers.source import Source, SourceFile
from fixers.wording import listing
from workers.repair.report import CulpritPackage
from workers.repair.stop import Rejected
from workers.repair.upgrade.declared import PYTHON, Declaration

_NAME_AND_EXTRAS = re.compile(r"[\w.-]+( *\[.*?\])?")


def cap(
    package: CulpritPackage, declared: Sequence[Declaration], source: Source
) -> Proposal | None:
    """None if the requirements already keep that release out. Raises `Rejected`."""
    name, good, bad = package.name, package.good, package.bad
    editable = [one for one in declared if not one.is_locked and one.name != PYTHON]
    own = [one for one in editable if one.name == name]
    open_ended = [
        one for one in own if one.requirement.specifier.contains(bad) or _is_pin(one, bad)
    ]
    if Version(bad) < Version(good) or (own and not open_ended):
        return None
    if own:
        edits = [edit for one in open_ended for edit in _capped(one, package, source[one.path])]
    else:
        edits = list(_added(f"{name}<{bad}", editable, source))[:1]
    if not edits:
        raise Rejected(f"No list of requirements was found to add `{name}<{bad}` to.")
    stale = [
        one.path for one in declared if one.is_locked and one.name == name and _is_pin(one, bad)
    ]
    doubts = [f"The code still fails with `{name}` {bad}: this only keeps it from being installed."]
    return Proposal(
        fixer="pin",
        kind=Kind.PIN,
        title=f"Keep `{name}` below {bad}",
        root_cause=f"The code does not work with `{name}` {bad}.",
        fix=f"Cap it in {listing(edit.path for edit in edits)}. The checks ran with {good}.",
        edits=tuple(dict.fromkeys(edits)),
        doubts=(*doubts, *([f"{listing(stale)} must be locked again."] if stale else [])),
    )


def _is_pin(declaration: Declaration, at_least: str) -> bool:
    """Whether it asks for exactly one release, which is that one or a later one."""
    exact = (s.version for s in declaration.requirement.specifier if s.operator == "==")
    return any(Version(version.removesuffix(".*")) >= Version(at_least) for version in exact)


def _capped(declaration: Declaration, package: CulpritPackage, file: SourceFile) -> Iterator[Edit]:
    text = declaration.text
    start = _NAME_AND_EXTRAS.match(text)
    assert start
    clauses = text[start.end() :].partition(";")[0].strip(" ()")
    kept = [part for part in re.split(r" *, *", clauses) if part and not part.startswith("<")]
    if _is_pin(declaration, package.bad):
        new = f"=={package.good}"
    elif SpecifierSet(",".join(kept)).contains(package.good):
        new = (", " if ", " in clauses else ",").join([*kept, f"<{package.bad}"])
    else:
        raise Rejected(f"`{file.path}` rules {package.good} out with `{text}`.")
    offset = text.index(clauses, start.end()) if clauses else start.end()
    for place in _places(text, file):
        yield file.edit(place.start(1) + offset, place.start(1) + offset + len(clauses), new)


def _added(text: str, neighbours: Sequence[Declaration], source: Source) -> Iterator[Edit]:
    """A new requirement, ahead of one that is there and in the same form."""
    for neighbour in neighbours:
        file = source[neighbour.path]
        for place in _places(neighbour.text, file):
            quote = file.text[place.start(1) - 1] if _is_quoted(file) else ""
            start = place.start(1) - len(quote)
            gap = f"\n{file.indent(file.line_of(start))}" if file.starts_line(start) else " "
            yield file.edit(start, start, f"{quote}{text}{quote}{',' * bool(quote)}{gap}")


def _places(text: str, file: SourceFile) -> Iterator[re.Match[str]]:
    """Where a requirement stands as an item of a list, or on a line of its own."""
    spelt = re.escape(text)
    if not _is_quoted(file):
        return re.finditer(rf"^[ \t]*({spelt})[ \t]*(?:#|$)", file.text, re.MULTILINE)
    places = re.finditer(rf"""(?:^|[\[(,])[ \t]*["']({spelt})["'](?!\s*[=:])""", file.text, re.M)
    return (place for place in places if not _is_another_list(file.text[: place.start(1)]))


def _is_another_list(before: str) -> bool:
    """A bare name may also be a keyword, or a module that a tool's settings list."""
    keys = re.findall(r"""([\w-]+)["']?\s*[=:]\s*[\[(]""", before)
    table = "".join(re.findall(r"^\[([\w.-]+)\]", before, re.MULTILINE)[-1:])
    if table:
        is_group = table in ("project.optional-dependencies", "dependency-groups")
        return not (is_group or (table == "project" and keys[-1:] == ["dependencies"]))
    return keys[-1:] in (["keywords"], ["packages"], ["py_modules"])


def _is_quoted(file: SourceFile) -> bool:
    return posixpath.splitext(file.path)[1] in (".toml", ".py")
