"""What triage, a repair and the runner each make of one message."""

import pytest

from workers.failures import faults

GPU_DOWN = "the GPU or its driver failed"


@pytest.mark.parametrize(
    ("message", "outage", "advice", "obstacle"),
    [
        ("[Errno 28] No space left on device", faults.DISK_FULL, None, None),
        ("CUDA driver version is insufficient", GPU_DOWN, faults.NEED_GPU, "is insufficient)"),
        ("No CUDA GPUs are available", GPU_DOWN, faults.NEED_GPU, "needs a GPU"),
        ("uncorrectable ECC error encountered", GPU_DOWN, None, "was lost"),
        ("Torch not compiled with CUDA enabled", None, faults.NEED_GPU, "needs a GPU"),
        ("This test Requires two GPUs", None, faults.NEED_GPU, None),
        ("Name or service not known", "the network failed", faults.NEED_NETWORK, None),
        ("HDF5 library version mismatched", None, None, None),
        ("CUDA out of memory", None, None, None),
    ],
)
def test_each_reader_takes_its_own_rows(message, outage, advice, obstacle):
    assert faults.outage_in(message) == outage
    lack = faults.lack_in(message)
    assert (lack and lack[0].advice) == advice
    found = faults.obstacle_in(message)
    assert obstacle in found if obstacle else found is None
