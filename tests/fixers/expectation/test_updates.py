"""The fixer on many shapes of test, with real pytest runs but without the gate.

The files beside this one have the format of `tests/fixers/shapes.py`. Each shape is a folder of
one repository, so that all share a warm interpreter.
"""

from pathlib import Path

import pytest

from fixers.expectation.fixer import Expectation
from tests.fixers.shapes import shapes_in
from tests.repos import make_repo, project
from workers.host import Host
from workers.repair.candidate import Candidate
from workers.repair.report import RepairRequest
from workers.repair.search.lab import TrialLab
from workers.runner.runner import Runner
from workers.trials.budget import Budget
from workers.trials.goal import Goal
from workers.trials.harness import Harness
from workers.trials.related import Related

SHAPES = [
    shape for path in sorted(Path(__file__).parent.glob("*.txt")) for shape in shapes_in(path)
]


def files_of(shape, files):
    return {f"{shape.name}/{path}": text for path, text in files.items()}


@pytest.fixture(scope="module")
def harness(tmp_path_factory):
    files = {p: t.encode() for s in SHAPES for p, t in files_of(s, s.commits[-1]).items()}
    repo = make_repo(tmp_path_factory.mktemp("shapes"), files)
    request = RepairRequest(project=project(repo))
    with Runner(request.project, Host()) as runner:
        yield Harness(request, runner, Host(), Budget(3000))


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.name)
def test_it_writes_the_exact_new_value_or_says_why_not(shape, harness):
    tests = (shape.name,)
    failure = harness.run(harness.trial(tests=tests)).failures[0]
    source = harness.source
    lab = TrialLab(harness, Related(harness), Candidate(source), Goal(failure, tests, 1), None)

    proposals = list(Expectation().propose(failure, source, lab))

    edits = [edit for proposal in proposals for edit in proposal.edits]
    changed = {path: data.decode() for path, data in source.patched(edits).items()}
    assert changed.keys() == files_of(shape, shape.after).keys(), lab.declined
    for path, text in files_of(shape, shape.after).items():
        assert changed[path] == text
    said = "\n".join([*lab.declined, *(proposal.model_dump_json() for proposal in proposals)])
    assert shape.after or shape.says
    for phrase in shape.says:
        assert phrase in said
