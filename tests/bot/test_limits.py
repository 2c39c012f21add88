"""What is too large is refused in a line, without being read whole."""

import os
import resource
import subprocess
import sys

import pytest

GIGABYTE = 2**30


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces RLIMIT_AS.")
@pytest.mark.parametrize(
    ("command", "limit"),
    [
        ("ticket show huge", "256 MB"),
        ("triage huge", "256 MB"),
        ("waivers list huge", "10 MB"),
        ("jobs", "1 MB"),
    ],
)
def test_a_huge_file_is_refused_under_a_cap_on_memory(tmp_path, command, limit):
    with (tmp_path / "huge").open("wb") as sparse:
        sparse.truncate(4 * GIGABYTE)
    done = subprocess.run(
        [sys.executable, "-m", "bot", *command.split()],
        cwd=tmp_path,
        env=os.environ | ({"REPAIR_BOT_SETTINGS": "huge"} if command == "jobs" else {}),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (GIGABYTE, GIGABYTE)),
        capture_output=True,
        text=True,
    )
    (line,) = done.stderr.splitlines()
    assert (done.returncode, f"huge is over {limit}" in line) == (2, True)
