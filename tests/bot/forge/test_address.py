import pytest

from bot.forge.address import issue_at, repository_of
from bot.forge.options import ForgeOptions
from fixers.errors import BadInput
from tests.repos import git
from workers.git import Repository


def checkout_of(path, url):
    git(path, "init")
    git(path, "remote", "add", "origin", url)
    return Repository(path)


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/Acme/Project",
        "https://me:secret@github.com/Acme/Project.git/",
        "git@github.com:Acme/Project.git",
        "ssh://git@github.com:22/Acme/Project.git",
    ],
)
def test_a_remote_names_its_repository(tmp_path, url):
    assert repository_of(checkout_of(tmp_path, url), ForgeOptions()) == "acme/project"


def test_a_remote_on_another_host_is_not_taken_for_one_on_the_forge(tmp_path):
    with pytest.raises(BadInput, match="REPAIR_BOT_FORGE_URL"):
        repository_of(checkout_of(tmp_path, "git@example.com:acme/project"), ForgeOptions())


@pytest.mark.parametrize(
    ("api", "url", "expected"),
    [
        ("https://api.github.com", "https://github.com/A/b/issues/7#issuecomment-1", ("a/b", 7)),
        ("https://git.example/api/v3", "https://git.example/a/b/issues/7/", ("a/b", 7)),
        ("https://git.example/sub/api/v1", "https://git.example/sub/a/b/issues/7", ("a/b", 7)),
        ("https://api.github.com", "https://github.com.example/a/b/issues/7", None),
        ("https://api.github.com", "https://github.com/a/b/wiki/7", None),
    ],
)
def test_an_issues_url(api, url, expected):
    assert issue_at(url, ForgeOptions(url=api)) == expected
