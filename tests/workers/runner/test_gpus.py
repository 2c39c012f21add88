"""GPU names, leases and faults, with no GPU."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pynvml
import pytest

from tests.waiting import wait_for
from workers.host import Cancelled
from workers.runner.gpus import Gpu, lease, normalise, satisfies, used_memory
from workers.runner.results import obstacles

GPUS = [
    Gpu(
        index=n, uuid=f"GPU-{n}", minor=n, name="", type="H100", capability="", memory=80, driver=""
    )
    for n in range(3)
]
GIB = 2**30


@pytest.mark.parametrize(
    ("names", "normal"),
    [
        ("H100,h100_pcie,DGX_H100,8xH100,NVIDIA H100 80GB HBM3,Our Box", "H100"),
        ("sm90,SM_90,sm_90a", "sm90"),
        ("NVIDIA GH200 480GB", "GH200"),
        ("H20-3e", "H20"),
        ("RTX_PRO_6000_Blackwell_Server_Edition,RTXPro6000", "RTXPRO6000"),
        ("NVIDIA Z9-mini", "Z9MINI"),
    ],
)
def test_each_type_has_one_name(names, normal):
    assert {normalise(name, {"our-box": "h100"}) for name in names.split(",")} == {normal}


def test_a_capability_stands_for_its_types():
    assert satisfies("H200", "sm90") and satisfies("H200", "H200")
    assert not satisfies("H200", "H100") and not satisfies("A100", "sm90")


def test_a_job_takes_all_its_gpus_at_once_or_waits(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "LOCKS", tmp_path)
    said, cancelled = [], threading.Event()
    first, second, third = (lease.Lease(GPUS, 1, said.append, cancelled.is_set) for _ in range(3))

    def take(job, count):
        with job.using(count) as gpus:
            return gpus

    with ThreadPoolExecutor() as pool:
        assert take(first, 2) == GPUS[:2]
        waiting = pool.submit(take, second, 2)
        wait_for(lambda: said == ["Waiting for 2 free GPUs"])
        assert take(third, 1) == GPUS[2:]
        assert not waiting.done()
        first.release_if_idle()
        assert waiting.result() == GPUS[:2]
    cancelled.set()
    with pytest.raises(Cancelled):
        take(first, 1)
    for job in (second, third):
        job.release_if_idle()


def test_trials_share_a_gpu_only_while_runs_need_little_of_it():
    job = lease.Lease(GPUS, 4, print, bool)
    sharing = [job.is_shared]
    for peak in (1, 30, 1):
        job.note_use(peak)
        sharing.append(job.is_shared)
    assert sharing == [False, True, False, False]


def test_too_few_gpus_are_an_obstacle(run):
    done = run({"test_it.py": "def test_it(): pass"}, gpus=99)
    assert done.obstacle.startswith("The tests need 99 GPUs") and not done.results


OUT_OF_MEMORY = (
    "CUDA out of memory. Tried to allocate {} GiB. GPU 0 has a total capacity of 79.18 GiB "
    "of which 9.00 GiB is free."
)


@pytest.mark.parametrize(
    ("message", "held", "words"),
    [
        (OUT_OF_MEMORY.format(20), 70 * GIB, "another process held 70.0 GiB"),
        (OUT_OF_MEMORY.format(20), 0, None),
        (OUT_OF_MEMORY.format(900), 70 * GIB, None),
        ("CUDA error: device-side assert triggered", 70 * GIB, None),
        ("CUDA error: unspecified launch failure", None, "no longer answers"),
        ("CUDA driver version is insufficient for CUDA runtime version", 0, "does not match"),
        ("Found no NVIDIA driver on your system.", 0, "needs a GPU"),
    ],
)
def test_faults_of_the_machine_are_told_from_bugs(monkeypatch, message, held, words):
    monkeypatch.setattr(obstacles, "used_memory", lambda _gpu: held)
    fault = obstacles.gpu_fault([message], GPUS[:1])
    assert words in fault if words else fault is None


@pytest.mark.parametrize(
    ("error", "has_old_call", "used"),
    [
        (pynvml.NVMLError_FunctionNotFound, True, 5),
        (pynvml.NVMLError_NotSupported, False, 0),
        (pynvml.NVMLError_GpuIsLost, False, None),
    ],
)
def test_only_a_lost_device_gives_no_answer_on_memory(monkeypatch, error, has_old_call, used):
    def memory(handle, version=None):
        if version or not has_old_call:
            raise error
        return SimpleNamespace(total=80, used=5)

    for name in ("nvmlInit", "nvmlShutdown", "nvmlDeviceGetHandleByUUID"):
        monkeypatch.setattr(pynvml, name, lambda *_: None)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetMemoryInfo", memory)
    assert used_memory(GPUS[0]) == used
