"""Runs the failing tests, and sees what each failing assertion compared."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from fixers.expectation.sites import KEEP, Site, sites_in, watching
from fixers.expectation.values import Operand
from fixers.frozen import Frozen
from fixers.lab import Findings, Lab, Probe
from fixers.problem import Failure, Frame
from fixers.proposal import Edit
from fixers.source import Source
from fixers.syntax.names import last_name
from fixers.syntax.values import probe_code


class _Report(Frozen):
    site: int
    visit: int
    operands: dict[str, Operand]
    locals: dict[str, dict[str, list[str]]]
    folder: str


@dataclass(frozen=True)
class Mismatch:
    """One time that an assertion failed."""

    site: Site
    key: tuple[int, str, int, int]
    """The same for this assertion, in this test and turn of a loop, whatever is edited."""
    stack: tuple[Frame, ...]
    operands: dict[str, Operand]
    locals: dict[str, dict[str, list[str]]]
    """The `repr` of the scalars in each variable, by the name of the function."""
    folder: str
    """Where the tests ran."""


def site_of(failure: Failure, source: Source) -> tuple[Site, Frame] | None:
    """The assertion that a failure comes from, or that it went through."""
    frames = [frame for frame in failure.chain[0].frames if frame.path in source]
    for frame in reversed(frames):
        function = source[frame.path].function_at(frame.line)
        is_compared = is_assertion(failure) and frame is frames[-1]
        for site in sites_in(source[frame.path], function) if function else ():
            if site.spans(frame.line) and (is_compared or site.kind in ("raises", "warns")):
                return site, frame
    return None


def is_assertion(failure: Failure) -> bool:
    return "AssertionError" in (failure.chain[0].type, *failure.chain[0].bases)


def rewrites(base: Source, source: Source, paths: Sequence[str]) -> list[Edit]:
    """The edits that turn these files of `base` into those of `source`."""
    return [base[path].edit(0, len(base[path].text), source[path].text) for path in set(paths)]


@dataclass
class Observer:
    lab: Lab
    base: Source
    _watched: set[tuple[str, str]] = field(default_factory=set)

    def watch(self, failure: Failure, source: Source) -> bool:
        """Watch the function whose assertion failed from now on. False if that is nothing new."""
        count = len(self._watched)
        if found := site_of(failure, source):
            function = found[0].file.function_at(found[1].line)
            self._watched.add((found[1].path, function.name if function else ""))
        return len(self._watched) > count

    def observe(self, source: Source, paths: Sequence[str]) -> tuple[Findings, list[Mismatch]]:
        """Run with `paths` as they are in `source`."""
        sites: list[Site] = []
        probes = [probe for one in sorted(self._watched) for probe in _probes(source, *one, sites)]
        wrapped = source.after([e for n, site in enumerate(sites) for e in watching(site, n)])
        changed = [*paths, *(site.file.path for site in sites)]
        findings = self.lab.trial(rewrites(self.base, wrapped, changed), probes=probes)
        if [failure for failure in findings.failures if self.watch(failure, source)]:
            return self.observe(source, paths)
        return findings, list(self._mismatches(findings, sites, source))

    def _mismatches(
        self, findings: Findings, sites: list[Site], source: Source
    ) -> Iterator[Mismatch]:
        failing = {f.test: site_of(f, source) for f in findings.failures}
        # A row's id may show the value that is updated, but its position stays.
        positions = {result.test: at for at, result in enumerate(findings.results)}
        # An earlier exception at the same place was caught, unless a subtest reported it.
        latest: dict[object, Mismatch] = {}
        for seen in findings.observations:
            if seen.error or not (found := failing.get(seen.test)):
                continue
            report = _Report.model_validate(seen.value)
            site = sites[report.site]
            is_subtest = any(_in_subtest(frame, source) for frame in seen.stack)
            if is_subtest or site.node is found[0].node:
                function = seen.stack[-1].function
                peers = [s for s in sites if s.file is site.file and _owner(s) is _owner(site)]
                key = (positions[seen.test], function, peers.index(site), report.visit)
                latest[key if is_subtest else seen.test] = Mismatch(
                    site, key, seen.stack, report.operands, report.locals, report.folder
                )
        yield from latest.values()


def _owner(site: Site) -> ast.AST:
    scopes = (ast.FunctionDef, ast.AsyncFunctionDef)
    return next(node for node in site.file.ancestors(site.node) if isinstance(node, scopes))


def _probes(source: Source, path: str, name: str, sites: list[Site]) -> Iterator[Probe]:
    """The probes for the functions of this name, whose assertions are added to `sites`."""
    file = source[path]
    for function in file.parents:
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef) and function.name == name:
            own = dict(enumerate(sites_in(file, function), len(sites)))
            sites += own.values()
            spans = {n: (s.kind, s.node.lineno, s.node.end_lineno) for n, s in own.items()}
            code = probe_code("fixers.expectation", "operands", KEEP=KEEP, SITES=spans)
            yield Probe(path=path, line=function.lineno, code=code, when="call")
            yield Probe(path=path, line=function.lineno, code=code, when="exception")


def _in_subtest(frame: Frame, source: Source) -> bool:
    statement = source[frame.path].statement_at(frame.line) if frame.path in source else None
    return any(
        last_name(item.context_expr) in ("subTest", "test")
        for node in (source[frame.path].ancestors(statement) if statement else ())
        if isinstance(node, ast.With)
        for item in node.items
    )
