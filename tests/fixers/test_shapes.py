"""Fixers on many shapes of their kind of bug, and on lookalikes that they must leave alone.

`make test` runs the shapes on `QuickLab`, a stand-in for the lab, WITHOUT the gate but for its
checks of names. Only `make test-full` puts them through the whole repair. In `make test`, it is
`test_examples.py` that takes every fixer through the real gate.
"""

from pathlib import Path

import pytest

from fixers.registry import installed
from fixers.source import Source
from tests.fixers.quick_lab import TEST, QuickLab
from tests.fixers.shapes import shapes_in
from tests.repos import commit, make_repo, project
from workers.git import Change
from workers.repair.repair import repair
from workers.repair.report import RepairRequest
from workers.trials.options import RepairOptions
from workers.verify.checks import duplicates, unresolved
from workers.verify.context import StaticContext
from workers.verify.diff import Diff

SHAPES = [
    pytest.param(path.parent.name.replace("_", "-"), shape, id=f"{path.parent.name}-{shape.name}")
    for path in sorted(Path(__file__).parent.glob("*/shapes.txt"))
    for shape in shapes_in(path)
]


def patches(fixer, lab, said, steps=3):
    """The sources in which the failing test passes, however many steps each takes."""
    found = []
    (failure,) = lab.trial().failures
    for proposal in fixer.propose(failure, lab.source, lab):
        if found and proposal.fallback:
            break
        said.append(proposal.model_dump_json())
        onward = QuickLab(lab.trees, lab.source.after(proposal.edits), lab.subject)
        failures = onward.trial().failures
        if not failures:
            found.append(onward.source)
        elif steps and failures[0].signature != failure.signature:
            found += patches(fixer, onward, said, steps - 1)
    said += lab.declined
    return found


def broken_names(shape, patched):
    first, today = Source.of(shape.commits[0]), Source.of(shape.commits[-1])
    changed = [path for path in today.paths if patched.read(path) != today.read(path)]
    diff = Diff(today, [Change(path=path, content=patched.read(path)) for path in changed])
    context = StaticContext(diff, last_good=first)
    return [found.text for module in (unresolved, duplicates) for found in module.check(context)]


@pytest.mark.parametrize(("name", "shape"), SHAPES)
def test_without_the_gate_the_fixer_offers_the_right_patch_and_no_other(name, shape):
    fixer = next(entry for entry in installed() if entry.name == name).load()()
    today, said = shape.commits[-1], []

    found = patches(fixer, QuickLab(shape.commits, subject=shape.subject), said)
    said += [text for patched in found for text in broken_names(shape, patched)]
    found = [patched for patched in found if not broken_names(shape, patched)]

    changed = [{p: s[p].text for p in today if s[p].text != today[p]} for s in found]
    assert changed == ([shape.after] if shape.after else []), said
    for phrase in shape.says:
        assert phrase in "\n".join(said)


@pytest.mark.full
@pytest.mark.parametrize(("name", "shape"), SHAPES)
def test_the_whole_repair_with_the_gate_agrees(name, shape, tmp_path):
    repo = make_repo(tmp_path / "repo", {p: t.encode() for p, t in shape.commits[0].items()})
    for before, tree in zip(shape.commits, shape.commits[1:], strict=False):
        commit(
            repo,
            dict.fromkeys(before) | {path: text.encode() for path, text in tree.items()},
            shape.subject,
        )

    request = RepairRequest(
        project=project(repo),
        tests=(f"{TEST}::test_it",),
        intent="unintended" if name == "revert" else None,
        options=RepairOptions(fixers=(name,)),
    )
    report = repair(request)

    changes = report.patch.changes if report.patch else ()
    why = (report.summary, report.rejected)
    assert {change.path: change.content.decode() for change in changes} == shape.after, why
