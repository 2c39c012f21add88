import pytest

from bot.commands.feature import COMMANDS
from bot.commands.parser import parse
from bot.commands.runs.parts import requests_of
from bot.commands.runs.selection import chosen_stages
from bot.settings.repository import parse_settings
from fixers.errors import BadInput
from fixers.source import Source
from workers.queue.job import Worker
from workers.queue.kinds import run_tests_job
from workers.runner.trial import Project

LISTS = """
small:
- condition: {wildcards: {gpu: ['*a10*', '*l40s*']}, terms: {backend: torch}}
  tests: [test_a.py::test_one, test_b.py -k "fast", test_a.py::test_slow TIMEOUT (180), test_b.py]
big:
- condition: {ranges: {system_gpu_count: {gte: 4}}, wildcards: {gpu: ['*h100*']}}
  tests: [test_a.py::test_one TIMEOUT (90)]
nightly:
- condition: {wildcards: {gpu: ['*h100*']}, terms: {stage: post_merge}}
  tests: [test_b.py]
"""
SOURCE = Source.of({"ci/test-db/all.yml": LISTS, "qa/test_a.py": "", "qa/test_b.py": ""})
SMALL, BIG, NIGHTLY = "small-torch", "big-4gpu", "nightly-post_merge"


def stages(flags, settings=""):
    command = parse(f"/bot run {flags}", COMMANDS)
    return chosen_stages(command, parse_settings(settings.encode()), SOURCE, SOURCE)


@pytest.mark.parametrize(
    ("flags", "names", "is_partial"),
    [
        ("", {SMALL, BIG}, False),
        ("--post-merge", {SMALL, BIG, NIGHTLY}, False),
        ("--extra-stage night*", {SMALL, BIG, NIGHTLY}, False),
        ('--stage-list "SMALL*, nightly-post_merge"', {SMALL, NIGHTLY}, True),
        ("--stage-list small* --add-multi-gpu-test", {SMALL, BIG}, True),
        ("--gpu-type H100_PCIe", {BIG}, True),
        ("--gpu-type a10,l40s", {f"{SMALL} on a10", f"{SMALL} on l40s"}, True),
        ("--test-backend Torch", {SMALL}, True),
        ("--only-multi-gpu-test", {BIG}, True),
        ("--disable-multi-gpu-test", {SMALL}, True),
        ("--only-qa-verify test test_a.py::new", {"qa/test_a.py::new"}, True),
        (
            "--only-qa-verify test qa/test_b.py::t --gpu-type B200",
            {"qa/test_b.py::t on B200"},
            True,
        ),
    ],
)
def test_flags_choose_stages(flags, names, is_partial):
    assert {stage.name for stage in stages(flags)} == names
    assert parse(f"/bot run {flags}", COMMANDS).is_partial == is_partial


def test_multi_gpu_stages_can_be_left_until_they_are_asked_for():
    settings = "commands.multi_gpu_on_request = true"
    assert [stage.name for stage in stages("", settings)] == [SMALL]
    assert [stage.name for stage in stages("--add-multi-gpu-test", settings)] == [SMALL, BIG]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--stage-list small*,big-2gpu", "no stage `big-2gpu`. Did you mean big-4gpu?"),
        ("--gpu-type h100,h10", "No selected stage runs on `h10`"),
        ("--test-backend jax", "selects no stage"),
        ("--only-multi-gpu-test --disable-multi-gpu-test", "not both"),
    ],
)
def test_a_choice_that_matches_nothing_is_refused(flags, message):
    with pytest.raises(BadInput, match=message):
        stages(flags)


def placed(flags, runners=()):
    return [
        (job.queue, job.gpus, request.tests, request.args, request.project.options.timeout)
        for stage in stages(flags)
        for request in requests_of(stage, Project(repo="r"), "c", runners)
        for job in [run_tests_job(request)]
    ]


def test_a_run_fans_out_by_gpu_type_count_and_timeout():
    runner = Worker(name="w", queues={"L40S": 1, "sm89": 1, "cpu": 0}, slots=1)
    assert placed("", [runner]) == [
        ("L40S", 1, ("qa/test_a.py::test_one", "qa/test_b.py"), (), 3600),
        ("L40S", 1, ("qa/test_b.py",), ("-k", "fast"), 3600),
        ("L40S", 1, ("qa/test_a.py::test_slow",), (), 180 * 60),
        ("H100", 4, ("qa/test_a.py::test_one",), (), 90 * 60),
    ]


def test_a_test_that_is_named_runs_where_the_lists_put_it():
    assert placed("--only-qa-verify test test_a.py::test_one") == [
        ("A10", 1, ("qa/test_a.py::test_one",), (), 3600),
        ("H100", 4, ("qa/test_a.py::test_one",), (), 90 * 60),
    ]
