import pytest

from tests.forges.bugs import FILES


@pytest.fixture
def repo(on_github):
    """Named as in GitHub's sample payloads."""
    return on_github(FILES, "Codertocat/Hello-World")


@pytest.fixture
def service(repo, in_process):
    return in_process(repo)
