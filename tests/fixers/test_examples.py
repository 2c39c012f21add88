"""Every fixer's own examples, through the whole repair."""

import pytest

from fixers.examples import examples_of
from fixers.registry import installed, is_built_in
from tests.repos import commit, make_repo, project
from workers.repair.repair import repair
from workers.repair.report import RepairRequest
from workers.trials.options import RepairOptions

EXAMPLES = [
    pytest.param(entry.name, example, id=f"{entry.name}-{example.name}")
    for entry in filter(is_built_in, installed())
    for example in examples_of(".".join(entry.module.split(".")[:2]))
]


@pytest.mark.parametrize(("fixer", "example"), EXAMPLES)
def test_example(fixer, example, tmp_path):
    repo = make_repo(tmp_path / "repo", example.before)
    for later in example.history:
        commit(repo, later.files, later.subject)

    report = repair(
        RepairRequest(
            project=project(repo),
            tests=example.tests,
            remark=example.remark,
            options=RepairOptions(fixers=(fixer,), max_repeats=3),
        )
    )

    changes = report.patch.changes if report.patch else ()
    why = (report.summary, report.rejected, report.notes)
    assert {change.path: change.content.decode() for change in changes} == example.after, why
    assert report.outcome == ("fixed" if example.after else "no_fix"), why
    assert not any("crashed" in rejection.why for rejection in report.rejected), why
    assert (report.verdict == "needs follow-up") == example.draft, report.doubts
    for phrase in example.says:
        assert phrase in report.model_dump_json()
