"""The sandbox and GPUs on machines unlike this one: containers, old bubblewrap, MIG."""

import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pynvml
import pytest

from tests.workers.runner.conftest import need_bubblewrap
from workers.runner.gpus import discover
from workers.runner.options import MachineOptions
from workers.runner.sandbox import levels, libraries

SAY_TROUBLE = "from workers.runner.sandbox.levels import *; print(trouble_with('bubblewrap'))"


@pytest.fixture
def bwrap(tmp_path, monkeypatch):
    """Puts a shell script in front of the real program."""

    def install(script):
        real = shutil.which("bwrap")
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/bwrap").write_text(f'#!/bin/sh\n{script}\nexec {real} "$@"\n')
        (tmp_path / "bin/bwrap").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")

    need_bubblewrap()
    levels.can_size_tmpfs.cache_clear()
    yield install
    levels.can_size_tmpfs.cache_clear()


def test_bubblewrap_without_size_still_runs_tests(bwrap, open_runner):
    bwrap('case " $* " in *" --size "*) exit 1;; " --help ") exit;; esac')
    assert levels.trouble_with("bubblewrap") is None
    assert open_runner().evaluate("HEAD", (), "result = 1").value == 1


def test_apparmors_restriction_is_named_with_bubblewraps_own_words(bwrap, tmp_path, monkeypatch):
    bwrap("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    (tmp_path / "switch").write_text("1\n")
    monkeypatch.setattr(levels, "_APPARMOR_SWITCH", tmp_path / "switch")
    assert "uid map: Permission denied`. AppArmor" in levels.trouble_with("bubblewrap")


def test_a_mount_under_proc_stops_bubblewrap_until_a_whole_proc_is_mounted_too(tmp_path):
    need_bubblewrap()
    if os.getuid() != 0:
        pytest.skip("needs root, to make a container's mounts")
    script = """
        mount -t tmpfs none /proc/driver; unshare -Ur "$0" -c "$1"
        mount -t proc proc "$2"; unshare -Ur "$0" -c "$1"
    """
    container = ["unshare", "--mount", "sh", "-ec", script]
    (tmp_path / "proc").mkdir()
    said = subprocess.check_output([*container, sys.executable, SAY_TROUBLE, tmp_path / "proc"])
    covered, mended = said.decode().splitlines()
    assert "mount proc" in covered and "NVIDIA" in covered
    assert mended == "None"


def test_the_loaders_folders_and_open_mpi_are_in_the_sandbox(open_runner, tmp_path, monkeypatch):
    need_bubblewrap()
    for name in ("conf.d", "ucc", "ompi", "secret"):
        (tmp_path / name).mkdir()
    (tmp_path / "ld.so.conf").write_text("include conf.d/*.conf ld.so.conf\n")
    (tmp_path / "conf.d/hpcx.conf").write_text(f"{tmp_path}/ucc # UCC\n# {tmp_path}/secret\n")
    monkeypatch.setattr(libraries, "_LOADER_SETTINGS", tmp_path / "ld.so.conf")
    monkeypatch.setenv("OPAL_PREFIX", str(tmp_path / "ompi"))
    code = "import os; result = sorted(os.listdir(os.path.dirname(os.environ['OPAL_PREFIX'])))"
    assert open_runner().evaluate("HEAD", (), code).value == ["ompi", "repo", "ucc"]


@pytest.mark.parametrize(
    ("visible", "uuids"),
    [("0,1", ["GPU-0", "MIG-0", "MIG-2"]), ("MIG-2", ["MIG-2"]), ("GPU-0", ["GPU-0"])],
)
def test_each_mig_instance_is_a_gpu(monkeypatch, visible, uuids):
    def refuse(error):
        raise error

    answers = {
        "GetCount": lambda: 2,
        "GetHandleByIndex": lambda index: f"GPU-{index}",
        "GetMigMode": lambda h: [1, 1] if h == "GPU-1" else refuse(pynvml.NVMLError_NotSupported),
        "GetMaxMigDeviceCount": lambda _: 3,
        "GetMigDeviceHandleByIndex": lambda _, n: (
            refuse(pynvml.NVMLError_NotFound) if n == 1 else f"MIG-{n}"
        ),
        "GetUUID": str,
        "GetName": lambda _: "NVIDIA H100 80GB HBM3",
        "GetCudaComputeCapability": lambda _: (9, 0),
        "GetMinorNumber": lambda h: int(h.removeprefix("GPU-")),
        "GetMemoryInfo": lambda h, _: SimpleNamespace(total=10 if "MIG" in h else 80, used=0),
    }
    for name, answer in answers.items():
        monkeypatch.setattr(pynvml, f"nvmlDevice{name}", answer)
    for name in ("nvmlInit", "nvmlShutdown", "nvmlSystemGetDriverVersion"):
        monkeypatch.setattr(pynvml, name, str)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    found = discover(MachineOptions())
    assert [gpu.uuid for gpu in found] == uuids
    assert all((gpu.minor, gpu.memory) == (1, 10) for gpu in found if gpu.is_mig)
