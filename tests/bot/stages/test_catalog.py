import pytest

from bot.settings.stages import StagesOptions
from bot.stages.catalog import read_stages
from fixers.errors import BadInput
from fixers.source import Source

LISTS = """\
version: 0.0.1
nightly:
- condition:
    ranges: {system_gpu_count: {gte: 4, lte: 4}}
    wildcards: {gpu: ['*h100*', 5090], cpu: x86_64}
    terms: {stage: pre_merge, backend: torch}
  tests:
  - unit/ops -k "big"
  # a comment
  - test_run.py::test_one[n:1] TIMEOUT (180) ISOLATION
  - unit/ops --collect-only
- condition:
    terms: {stage: post_merge}
  tests:
- condition:
    terms: {stage: post_merge}
  tests: [gone.py]
"""
TREE = {"qa/e2e/test_run.py": "", "qa/unit/ops/test_add.py": ""}


def stages(lists=LISTS, **options):
    return read_stages(Source.of({**TREE, "qa/test-db/a.yml": lists}), StagesOptions(**options))


def test_each_block_of_the_test_db_is_a_stage():
    first, second, third = stages()
    assert (first.name, first.gpu_types, first.gpus) == ("nightly-4gpu-torch", ("h100", "5090"), 4)
    assert [(t.selection.tests, t.selection.args, t.minutes) for t in first.tests] == [
        (("qa/unit/ops",), ("-k", "big"), None),
        (("qa/e2e/test_run.py::test_one[n:1]",), (), 180),
    ]
    assert "--collect-only" in first.unread[0]
    assert (first.post_merge, second.post_merge, second.tests) == (False, True, ())
    assert third.name == "nightly-post_merge-2"
    assert third.tests[0].selection.missing == ("gone.py",)


def test_settings_name_more_stages():
    smoke = {"tests": ["qa/unit", "qa/e2e TIMEOUT (2)"], "gpu": "A10", "timeout_minutes": 9}
    (stage,) = stages(test_db="elsewhere", named={"smoke": smoke})
    assert (stage.name, stage.gpu_types) == ("smoke", ("A10",))
    assert [(t.selection.tests, t.minutes) for t in stage.tests] == [
        (("qa/unit",), 9),
        (("qa/e2e",), 2),
    ]


@pytest.mark.parametrize(
    ("lists", "cause"),
    [
        ("a: [", "not valid YAML"),
        ("a:\n- tests: {b: c}", r"mend a\.1\.tests"),
        ("[" * 9999, "YAML"),
    ],
    ids=["syntax", "shape", "nesting"],
)
def test_a_broken_list_is_named(lists, cause):
    with pytest.raises(BadInput, match=rf"qa/test-db/a\.yml.*{cause}"):
        stages(lists)
