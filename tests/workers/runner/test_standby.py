"""A worker's fork servers pass to the next job, and nothing else does."""

import pytest

from tests.repos import make_repo
from tests.workers.runner.conftest import need_bubblewrap, run_in
from workers.host import Host
from workers.runner.execution.standby import STANDBY
from workers.runner.options import MachineOptions
from workers.runner.runner import Runner
from workers.runner.sandbox import interpreter
from workers.runner.trial import Project

TEST = """
    import os, {module}
    def test_it():
        cache = os.environ["TRITON_CACHE_DIR"]
        was_there = os.path.exists(cache)
        os.makedirs(cache, exist_ok=True)
        raise OSError(f"{{dependency.MARK}} {{was_there}}")
"""


@pytest.fixture
def job(tmp_path, make_venv, monkeypatch):
    need_bubblewrap()
    # The borrowed pytest comes with the bot's own editable install.
    describe, editable = interpreter.describe, []
    monkeypatch.setattr(
        interpreter, "describe", lambda *a: describe(*a).model_copy(update={"editable": editable})
    )
    python, packages = make_venv(tmp_path / "venv")
    (packages / "dependency").mkdir()
    (packages / "dependency/__init__.py").write_text("import os\nMARK = os.urandom(8).hex()\n")
    (packages / "dependency/part.py").touch()
    repo = make_repo(tmp_path / "repo", {"README": "Empty\n"})
    host = Host(MachineOptions(gpus=(), slots=1, keep_warm=600, cache=tmp_path / "cache"))

    def run(module="dependency", **fields):
        with Runner(Project(repo=str(repo), python=python, **fields), host) as runner:
            (failure,) = run_in(runner, {"test_it.py": TEST.format(module=module)}).failures
        mark, was_there = failure.cause.message.split()
        assert was_there == "False"
        return mark

    run.packages, run.editable = packages, editable
    yield run
    STANDBY.close()


def test_the_next_job_forks_the_same_server_unless_it_could_hide_an_import(job):
    first = job()
    assert job("dependency.part") == first
    assert job() != first


@pytest.mark.full
def test_unmerged_code_an_upgrade_and_an_editable_install_get_new_servers(job):
    first = job()
    assert len({first, job(untrusted=True), job(untrusted=True)}) == 3
    assert job() == first

    (info := job.packages / "dependency-2.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: dependency\nVersion: 2.0\n")
    upgraded = job()
    job.editable.append(job.packages)
    assert len({first, upgraded, job(), job()}) == 4
