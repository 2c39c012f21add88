import subprocess
import sys
from pathlib import Path

import pytest

from bot.tickets.read import load_ticket, read_ticket

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_example_fails_exactly_the_tests_of_its_tickets(tmp_path):
    subprocess.run([sys.executable, EXAMPLES / "repository.py", tmp_path / "repo"], check=True)
    command = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"]
    log = subprocess.run(command, cwd=tmp_path / "repo", capture_output=True).stdout
    named = {
        test.rpartition("::")[2]
        for path in EXAMPLES.glob("tickets/*")
        if path.stem != "trap"
        for test in load_ticket(str(path)).tests
    }
    assert {test.rpartition("::")[2] for test in read_ticket(log).tests} == named


@pytest.mark.full
@pytest.mark.timeout(1800)
def test_the_demo_ends_as_it_should(tmp_path):
    done = subprocess.run([sys.executable, EXAMPLES / "demo.py", tmp_path], capture_output=True)
    assert done.returncode == 0, (done.stdout[-3000:], done.stderr)
    assert done.stdout.count(b"Dev Engineer Review") >= 8
