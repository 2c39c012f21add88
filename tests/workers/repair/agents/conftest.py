import pytest

from tests.repos import make_repo
from tests.workers.repair.agents.stats import FILES


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo", FILES)
