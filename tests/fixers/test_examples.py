"""Every built-in fixer through the whole repair: real git, pytest runs and the real gate."""

import pytest

from fixers.examples import examples_of
from fixers.registry import installed, is_built_in
from tests.repos import commit, make_repo, project
from tests.tools import ON_A_GPU
from workers.repair.offer import AUTHORS
from workers.repair.repair import repair
from workers.repair.report import RepairRequest
from workers.trials.options import RepairOptions

# What a model or an agent writes is tested in tests/workers/repair/agents.
EXAMPLES = {
    entry.name: examples_of(".".join(entry.module.split(".")[:2]))
    for entry in filter(is_built_in, installed())
    if entry.name not in AUTHORS
}


@pytest.mark.parametrize("fixer", EXAMPLES)
def test_every_fixer_has_an_example_whose_patch_must_pass_the_gate(fixer):
    assert any(example.after for example in EXAMPLES[fixer]), (
        f"add an [[example]] with `after` to the examples.toml of {fixer}"
    )


def marks_of(example, own):
    """`make test` takes each fixer's first patch."""
    if example.needs_gpu:
        return ON_A_GPU
    patches = (one for one in own if one.after and not one.needs_gpu)
    return () if example is next(patches, None) else pytest.mark.full


@pytest.mark.parametrize(
    ("fixer", "example"),
    [
        pytest.param(f, one, id=f"{f}-{one.name}", marks=marks_of(one, own))
        for f, own in EXAMPLES.items()
        for one in own
    ],
)
def test_example(fixer, example, tmp_path):
    repo = make_repo(tmp_path / "repo", example.before)
    for later in example.history:
        commit(repo, later.files, later.subject)

    report = repair(
        RepairRequest(
            project=project(repo),
            tests=example.tests,
            remark=example.remark,
            intent=example.intent,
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
