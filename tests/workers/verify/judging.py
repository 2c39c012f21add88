"""Gives the gate a patch as new file contents."""

from textwrap import dedent

from fixers.source import Source
from tests.repos import project
from workers.git import Change
from workers.trials.options import RepairOptions
from workers.verify.context import StaticContext
from workers.verify.diff import Diff
from workers.verify.evidence import VerifyRequest
from workers.verify.verify import static_findings, verify


def text_of(content):
    return dedent(content).removeprefix("\n")


def changes(files):
    """Text is dedented, and None deletes."""
    return tuple(
        Change(path=path, content=None if content is None else text_of(content).encode())
        for path, content in files.items()
    )


def swapped(repo, path, old, new):
    text = (repo / path).read_text()
    assert old in text
    return {path: text.replace(old, new)}


def judged(repo, files, *tests, budget=240, **fields):
    options = RepairOptions(max_repeats=3, budget=budget)
    request = VerifyRequest(
        project=project(repo), changes=changes(files), tests=tests, options=options, **fields
    )
    return verify(request)


def read(before, files, goal=None):
    """The findings that need no run."""
    source = Source.of({path: text_of(content) for path, content in before.items()})
    return static_findings(StaticContext(Diff(source, changes(files)), goal))


def kinds(findings):
    return {(finding.check, finding.level) for finding in findings}
