import pytest
import structlog

from bot.forge.errors import Refused
from bot.publish.commits import commit_tree, save_branch
from bot.publish.local import LocalPublisher
from bot.publish.offer import Offer
from tests.repos import git
from workers.git import Repository, changes_of


@pytest.fixture
def repo(on_github, monkeypatch):
    repo = on_github({"code.py": "x = 1\n"})
    monkeypatch.setenv("GH_TOKEN", repo.token)
    return repo


def offer_in(checkout):
    head = checkout.resolve("HEAD")
    tree = checkout.write_tree(head, changes_of({"code.py": b"x = 2\n"}))
    commit = commit_tree(checkout, tree, head, "Mend x", "Bot <bot@example.com>")
    offer = Offer(branch="mend", commit=commit, title="X", body="Y")
    return offer, save_branch(checkout, "mend", commit)


def test_a_shallow_clone_publishes_to_the_branch_that_it_follows_and_stays_clean(repo, tmp_path):
    repo.push({"VERSION": "1\n"}, branch="release")
    git(tmp_path, "clone", "--depth=1", "--branch=release", repo.clone_url, "clone")
    repo.push({"VERSION": "2\n"}, branch="release")
    checkout = Repository(tmp_path / "clone")
    offer, branch = offer_in(checkout)
    refs = checkout.text("for-each-ref")
    repo.github.fail("pulls/create", 502, after_work=True)
    published = LocalPublisher(checkout, repo.options()).publish(offer, branch)
    [pull] = repo.pulls()
    assert (published.pull.url, pull["base"]["ref"]) == (pull["html_url"], "release")
    assert checkout.text("for-each-ref") == refs


def test_a_checkout_that_the_forge_has_overtaken_opens_nothing(repo):
    checkout = Repository(repo.path)
    offer, branch = offer_in(checkout)
    publisher = LocalPublisher(checkout, repo.options())
    repo.push({"code.py": "x = 2\n"})
    assert publisher.publish(offer, branch).state == "duplicate"
    repo.push({"code.py": "x = 3\n"})
    with pytest.raises(Refused, match="pull, and run again"):
        publisher.publish(offer, branch)
    assert repo.pulls() == []


def test_a_long_rate_limit_names_the_local_branch_that_holds_the_patch(repo):
    checkout = Repository(repo.path)
    git(repo.path, "branch", "mend")
    repo.github.fail("pulls/list", 403, "Slow down", {"Retry-After": 3000})
    with pytest.raises(Refused, match="kept on mend-2:"):
        LocalPublisher(checkout, repo.options()).publish(*offer_in(checkout))


def test_with_actions_own_token_the_ci_and_a_team_are_explained(repo, capsys):
    structlog.reset_defaults()
    repo.push({"CODEOWNERS": "* @acme/core\n"})
    repo.github.users[repo.token] = "github-actions[bot]"
    checkout = Repository(repo.path)
    published = LocalPublisher(checkout, repo.options()).publish(*offer_in(checkout))
    assert published.state == "opened"
    assert "its CI does not start by itself" in published.why
    printed = capsys.readouterr()
    assert printed.out == "" and "Members: read" in printed.err
