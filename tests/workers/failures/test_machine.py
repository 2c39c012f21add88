"""Whose fault each failure of one real run is."""

import pytest

from tests.repos import make_repo, project
from workers.failures import faults
from workers.failures.machine import environment_fault
from workers.host import Host
from workers.runner.runner import Runner
from workers.runner.trial import Trial
from workers.snapshot import source_at

LIB = """
    import os
    import shutil
    from os.path import isdir
    from pathlib import Path

    environ = {}

    class Store:
        def exists(self, key=None):
            return False

        def get(self, key):
            if not self.exists(key):
                raise KeyError(key)

        def open(self):
            if not self.exists():
                raise FileNotFoundError("the model file does not exist")

    class Hub:
        def __init__(self, name):
            self.folder = root() / name

        def load(self):
            if not self.folder.is_dir():
                raise ValueError("cannot load")

    def root():
        return Path(os.environ.get("MODELS", "/models"))

    def setting():
        if "mode" not in environ:
            raise LookupError("environment variable mode is not set")

    def token():
        value = os.getenv("SOME_TOKEN")
        if value is None:
            raise RuntimeError("the environment variable SOME_TOKEN is not set")

    def read(folder):
        if not isdir(folder):
            raise ValueError("no good")

    def create(path):
        assert not os.path.exists(path), "it is there"

    def check(size, path):
        assert size > 0 and os.path.exists(path), "bad input"

    def build():
        assert shutil.which("no-such-compiler")

    def split(gpus):
        if gpus < 2:
            raise ValueError("tensor parallelism requires at least 2 GPUs")

    def load(model_path):
        pass

    def fetch(get):
        return get()
"""
CASES = {
    "lib.Store().get('a')": None,
    "lib.Store().open()": None,
    "lib.setting()": None,
    "lib.create('/')": None,
    "lib.check(0, '/')": None,
    "lib.split(1)": None,
    "lib.load()": None,
    "lib.read(tmp_path / 'out')": None,
    "assert os.path.exists('out-cuda.pt')": None,
    "lib.fetch(Mock(side_effect=OSError('Network is unreachable')))": None,
    "lib.fetch(Mock(side_effect=FileNotFoundError('a.txt')))": None,
    "lib.Hub('small').load()": faults.NEED_FILES,
    "lib.read('/models/small')": faults.NEED_FILES,
    "lib.build()": faults.NEED_FILES,
    "lib.token()": faults.NEED_VARIABLE,
    "ctypes.CDLL('libnowhere.so')": faults.NEED_PACKAGE,
}


@pytest.fixture(scope="module")
def lacks(tmp_path_factory):
    tests = "import ctypes, os, lib\nfrom unittest.mock import Mock\n" + "".join(
        f"def test_{n}({'tmp_path' * ('tmp_path' in body)}):\n    {body}\n"
        for n, body in enumerate(CASES)
    )
    repo = make_repo(tmp_path_factory.mktemp("repo"), {"lib.py": LIB, "test_it.py": tests})
    with Runner(project(repo), Host()) as runner:
        (run,) = runner.run(Trial(commit="HEAD")).runs
        source = source_at(runner.repository, "HEAD")
        found = [environment_fault(failure, source) for failure in run.failures]
    return dict(zip(CASES, found, strict=True))


@pytest.mark.parametrize(("body", "way_out"), CASES.items(), ids=list(CASES))
def test_the_machine_is_blamed_only_if_it_was_asked(lacks, body, way_out):
    assert way_out in lacks[body] if way_out else lacks[body] is None
