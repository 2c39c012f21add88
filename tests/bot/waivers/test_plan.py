import pytest

from bot.settings.stages import StagesOptions
from bot.settings.sweep import SweepOptions
from bot.stages.catalog import read_stages
from bot.waivers.plan import plan_retests
from fixers.source import Source
from fixers.waivers.options import WaiverOptions
from workers.retest.platforms import is_variant_of
from workers.waivers.inventory import Inventory

STAGES = {
    "one": {"gpu": "*h100*", "gpus": 1, "tests": ["t.py::both", "t.py::small"]},
    "eight": {"gpu": "*h100*", "gpus": 8, "tests": ["t.py::small", "t.py::large"]},
    "other": {"gpu": "*b200*", "tests": ["t.py::both TIMEOUT (90)"]},
}
FLEET = {None: 0, "H100": 2, "GB200": 4, "B200": 1}


def plan(line, machines=FLEET):
    source = Source.of({"t.py": "", "waives.txt": f"{line} SKIP"})
    inventory = Inventory(source, WaiverOptions())
    stages = read_stages(source, StagesOptions(named=STAGES))
    return plan_retests(inventory.waivers, inventory, stages, machines, (), SweepOptions())


@pytest.mark.parametrize(
    ("line", "places"),
    [
        ("t.py::both", {"H100": (1, None), "B200": (None, 5400)}),
        ("full:NVIDIA_B200/t.py::both", {"B200": (None, 5400)}),
        ("full:sm90/t.py::unlisted", {"H100": (None, None)}),
        ("t.py::small", {"H100": (1, None)}),
        ("t.py::unlisted", {"B200": (None, None)}),
    ],
)
def test_a_waiver_runs_on_its_platform_or_on_all_that_list_it(line, places):
    assert {gpu: (c.gpus, c.timeout) for gpu, (c,) in plan(line).candidates.items()} == places


@pytest.mark.parametrize(
    ("line", "machines", "lacking"),
    [
        ("t.py::both", {"H100": 1, "GB200": 4}, ["B200"]),
        ("t.py::large", FLEET, ["8 x H100"]),
        ("t.py", FLEET, ["8 x H100"]),
        ("t.py::unlisted", {}, ["some machine"]),
    ],
)
def test_nothing_runs_if_one_platform_has_no_runner(line, machines, lacking):
    found = plan(line, machines)
    assert (found.candidates, list(found.lacking.values())) == ({}, [lacking])


def test_cpu_is_a_platform():
    assert [c.gpus for c in plan("full:CPU/t.py::both").candidates[None]] == [0]


def test_the_gpu_names_of_one_stage_are_alternatives():
    lists = "l0: [{condition: {wildcards: {gpu: ['*h200*', '*h100*']}}, tests: [t.py]}]"
    source = Source.of({"t.py": "", "waives.txt": "t.py SKIP", "test-db/l0.yml": lists})
    inventory, stages = Inventory(source, WaiverOptions()), read_stages(source, StagesOptions())
    here, nowhere = (
        plan_retests(inventory.waivers, inventory, stages, machines, (), SweepOptions())
        for machines in (FLEET, {})
    )
    assert (list(here.candidates), list(nowhere.lacking.values())) == (["H100"], [["H200 or H100"]])


def test_another_board_of_the_same_type_will_not_do():
    assert is_variant_of("H100_PCIe", "NVIDIA H100 PCIe")
    assert is_variant_of("H100", "NVIDIA H100 PCIe")
    assert not is_variant_of("H20-3e", "NVIDIA H20")
