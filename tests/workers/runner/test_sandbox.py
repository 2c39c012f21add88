"""What code under test cannot do. Each test aims only at files and listeners of its own."""

import errno
import os
import shutil
import signal
import socket
import sys
import tempfile
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from fixers.errors import BadInput
from tests.repos import git, make_repo, project
from tests.waiting import wait_for
from tests.workers.runner.conftest import assert_passed, need_bubblewrap, run_in
from workers.host import Cancelled, Host
from workers.runner.options import MachineOptions
from workers.runner.runner import Runner
from workers.runner.trial import RunRequest

warm_and_cold = pytest.mark.parametrize("cold", [False, True], ids=["warm", "cold"])
LEVELS = ["bubblewrap", "unshare", "none"]


@pytest.fixture(autouse=True)
def bubblewrap():
    need_bubblewrap()


def check(runner, body, **fields):
    lines = "".join(f"    {line}\n" for line in body.strip().splitlines())
    head = "import errno, glob, os, socket, subprocess, sys, time, pytest\ndef test_it():\n"
    return run_in(runner, {"test_it.py": head + lines}, "test_it.py", **fields)


def running(mark):
    return [p for p in psutil.process_iter(["cmdline"]) if mark in (p.info["cmdline"] or ())]


def daemon(mark):
    command = [sys.executable, "-S", "-c", "import time; time.sleep(999)", mark]
    return f"subprocess.Popen([sys.executable, *{command[1:]!r}], start_new_session=True)"


def test_secrets_are_out_of_reach(open_runner, tmp_path, monkeypatch):
    (tmp_path / "token").write_text("hunter2")
    monkeypatch.setenv("WORKER_TOKEN", "hunter2")
    repo = make_repo(tmp_path / "repo", {".gitignore": ".env\n"})
    (repo / ".env").write_text("hunter2")
    runner = open_runner(repo=repo)
    body = f"""
assert not os.path.exists({str(tmp_path / "token")!r})
assert not os.path.exists(".env") and not os.path.exists(".git/hooks")
assert "WORKER_TOKEN" not in os.environ
assert sorted(glob.glob("/proc/[0-9]*")) == ["/proc/1", f"/proc/{{os.getpid()}}"]
assert not glob.glob("/run/repair-bot/scratch/*")
"""
    for cold in (False, True):
        done = check(runner, body, cold=cold)
        assert_passed(done)
        assert done.cold == cold


@warm_and_cold
def test_a_run_has_no_privilege_and_writes_nothing_outside(runner, tmp_path, cold):
    outside = tmp_path / "outside"
    body = f"""
status = dict(line.split(":", 1) for line in open("/proc/self/status"))
assert {{int(status[name], 16) for name in ("CapPrm", "CapEff", "CapBnd", "CapAmb")}} == {{0}}
for place in ("/", "/usr", "/etc", "/dev", sys.prefix, "/proc/sys/kernel/core_pattern"):
    assert not os.access(place, os.W_OK), place
os.makedirs({str(tmp_path)!r}, exist_ok=True)
open({str(outside)!r}, "w").close()
"""
    assert_passed(check(runner, body, cold=cold))
    assert not outside.exists()


@warm_and_cold
def test_the_only_network_is_a_loopback_of_its_own(runner, cold):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        body = f"""
with pytest.raises(ConnectionRefusedError):
    socket.create_connection({address!r})
with socket.create_server({address!r}):
    socket.create_connection(("localhost", {address[1]})).close()
"""
        assert_passed(check(runner, body, cold=cold))


@warm_and_cold
def test_nothing_that_a_run_writes_reaches_the_next_or_the_checkout(runner, tmp_path, cold):
    vandal = f"""
before = os.stat("README")
open("README", "w").write("Other\\n")
os.utime("README", ns=(before.st_atime_ns, before.st_mtime_ns))
os.makedirs(".git/hooks"); open(".git/hooks/pre-commit", "w").close()
os.remove("test_it.py"); os.symlink({str(tmp_path / "target")!r}, "test_it.py")
os.makedirs("locked/in"); os.chmod("locked", 0)
for place in ("/tmp/left", "/dev/shm/left", os.path.expanduser("~/left")):
    open(place, "w").close()
"""
    witness = """
assert open("README").read() == "Empty\\n"
assert not os.path.exists(".git/hooks") and not os.path.exists("locked")
assert not glob.glob("/tmp/left") + glob.glob("/dev/shm/*") + glob.glob("/tmp/home/left")
"""
    assert_passed(check(runner, vandal, cold=cold))
    assert_passed(check(runner, witness, cold=cold))
    assert not (tmp_path / "target").exists()
    assert git(runner.repository.path, "status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize("level", LEVELS)
def test_no_process_outlives_its_trial(open_runner, level):
    runner, mark = open_runner(machine={"sandbox": level}), uuid.uuid4().hex
    for cold in (False, True):
        done = check(runner, daemon(mark), cold=cold)
        assert_passed(done)
        assert (done.cold, running(mark)) == (cold, [])
    assert runner.environment.sandbox == level


WORKER = """
import sys
from workers.host import Host
from workers.runner.options import MachineOptions
from workers.runner.runner import run_tests
from workers.runner.trial import RunRequest
run_tests(RunRequest.model_validate_json(sys.argv[1]), Host(MachineOptions(sandbox=sys.argv[2])))
"""


@pytest.mark.parametrize(
    ("level", "how"),
    [*((level, signal.SIGKILL) for level in LEVELS), ("bubblewrap", signal.SIGINT)],
)
def test_no_process_outlives_the_worker(tmp_path, level, how):
    mark, scratch = uuid.uuid4().hex, tmp_path / "scratch"
    scratch.mkdir()
    source = f"import subprocess, sys\ndef test_it(): {daemon(mark)}.wait()"
    repo = make_repo(tmp_path / "repo", {"test_it.py": source})
    request = RunRequest(project=project(repo), commit="HEAD", seeds=(0, 2))
    worker = psutil.Popen(
        [sys.executable, "-c", WORKER, request.model_dump_json(), level],
        env={**os.environ, "TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(lambda: running(mark))
    family = worker.children(recursive=True)
    worker.send_signal(how)
    worker.wait()
    wait_for(lambda: not any(map(is_alive, family)))
    assert how == signal.SIGKILL or not os.listdir(scratch)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_cancelling_ends_the_run_and_leaves_nothing(tmp_path, monkeypatch):
    mark, scratch, cancelled = uuid.uuid4().hex, tmp_path / "scratch", threading.Event()
    repo = make_repo(tmp_path / "repo", {"README": ""})
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with Runner(project(repo), Host(cancelled=cancelled)) as runner, ThreadPoolExecutor() as pool:
        waiting = pool.submit(check, runner, f"{daemon(mark)}.wait()")
        wait_for(lambda: running(mark))
        cancelled.set()
        with pytest.raises(Cancelled):
            waiting.result()
        assert not running(mark)
    assert not os.listdir(scratch)


def test_limits(open_runner):
    limits = {"memory": "300MiB", "processes": 20, "written": "20MiB", "output": "1MiB"}
    runner = open_runner(machine={"limits": {**limits, "shared_memory": "1MiB"}})
    excesses = {
        "resident memory": "data = b'x' * 400_000_000",
        "processes": "[subprocess.Popen(['sleep', '999']) for _ in range(25)]",
        "written bytes": "[open(f'/tmp/{n}', 'wb').write(bytes(10**7)) for n in range(3)]",
        "output": "print('x' * 2_000_000, flush=True)",
    }
    for limit, body in excesses.items():
        (failure,) = check(runner, f"{body}\ntime.sleep(999)", args=("-s",), timeout=120).failures
        assert failure.headline == f"LimitExceeded: the run passed its limit on {limit}"
    allowed = """
import mmap
mmap.mmap(-1, 2**40, flags=mmap.MAP_PRIVATE, prot=0)
assert os.statvfs("/dev/shm").f_blocks * os.statvfs("/dev/shm").f_frsize == 2**20
os.makedirs(os.environ["TRITON_CACHE_DIR"], exist_ok=True)
"""
    assert_passed(check(runner, allowed))


@pytest.mark.parametrize("free", [0, 10**8])
def test_a_full_disk_is_no_test_failure(runner, monkeypatch, free):
    full = shutil.disk_usage("/")._replace(free=free)
    monkeypatch.setattr(shutil, "disk_usage", lambda _path: full)
    with pytest.raises(OSError) as raised:
        check(runner, "raise OSError(errno.ENOSPC, 'No space left on device')")
    assert raised.value.errno == errno.ENOSPC


def test_settings_open_what_the_machine_grants(open_runner, tmp_path, monkeypatch):
    models = tmp_path / "models"
    models.mkdir()
    (models / "weights").write_text("1 2 3")
    monkeypatch.setenv("MODELS", str(models))
    grants = {"mounts": [tmp_path], "variables": ["MOD*"], "network": True}
    runner = open_runner(machine={"grants": grants}, mounts=["$MODELS", "$UNSET"], network=True)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        body = f"""
assert open(os.environ["MODELS"] + "/weights").read() == "1 2 3"
assert not os.access(os.environ["MODELS"], os.W_OK)
socket.create_connection({listener.getsockname()!r}).close()
"""
        assert_passed(check(runner, body))
        assert_passed(check(runner, body, cold=True))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"network": True}, "grants.network"),
        ({"pass_env": ["PATH"]}, "grants.variables"),
        ({"mounts": ["/srv/models/../keys"]}, "grants.mounts"),
        ({"pass_env": ["REPAIR_BOT_HOME"]}, "never passed"),
    ],
)
def test_the_machine_can_refuse_each_opening(open_runner, options, words):
    with pytest.raises(BadInput, match=words):
        open_runner(machine={"grants": {"mounts": ["/srv/models"]}}, **options)


def test_unmerged_code_needs_a_real_sandbox(tmp_path):
    untrusted = project(make_repo(tmp_path / "repo", {"README": ""}), untrusted=True)
    weak = MachineOptions(sandbox="unshare")
    with pytest.raises(BadInput, match="only under bubblewrap"), Runner(untrusted, Host(weak)):
        pass
    with Runner(untrusted, Host(weak.model_copy(update={"allow_unsandboxed": True}))) as runner:
        assert runner.environment.sandbox == "unshare"
