import pytest

from bot.forge.errors import Refused, Unavailable
from bot.forge.mirror import Mirror
from bot.publish.change import ChangeSet
from bot.publish.commits import commit_tree
from bot.publish.offer import Offer
from bot.publish.publisher import publish, withdraw
from bot.publish.reviewers import owners, suggest_reviewers
from tests.repos import git
from workers.git import changes_of
from workers.host import Cancelled

CODE = "class A:\n    x = 1\n\n\nclass B:\n    x = 1\n"
MENDED = CODE.replace("1", "2", 1)
FILES = {"code.py": CODE, "other.py": "y = 1\n"}
BRANCH = "repair-bot-bug7"


@pytest.fixture
def mirror_of(tmp_path):
    def mirror(repo, name=None, **options):
        account = repo.account(**options)
        forge = account.forge(name or repo.name)
        return Mirror(tmp_path / "mirror.git", forge, account.push_target(forge))

    return mirror


def offer(mirror, text=MENDED, **fields):
    base = mirror.head("main")
    tree = mirror.repository.write_tree(base, changes_of({"code.py": text.encode()}))
    commit = commit_tree(mirror.repository, tree, base, "Mend x", "Bot <bot@example.com>")
    return Offer(**{"branch": BRANCH, "commit": commit, "title": "Mend x", "body": "Why"} | fields)


def test_the_same_ticket_again_updates_its_pull_request(on_each_forge, mirror_of):
    repo = on_each_forge(FILES)
    mirror = mirror_of(repo)
    assert publish(mirror, offer(mirror)).state == "opened"
    second = offer(mirror, CODE.replace("1", "3", 1), title="Mend x well", body="Better")
    assert publish(mirror, second).state == "updated"
    [pull] = repo.pulls()
    assert (pull["title"], pull["body"].split("\n")[0]) == ("Mend x well", "Better")
    assert repo.head(BRANCH) == second.commit


def test_a_rejected_patch_stays_away_whatever_the_case_of_the_name(on_each_forge, mirror_of):
    repo = on_each_forge(FILES)
    mirror = mirror_of(repo)
    repo.close(publish(mirror, offer(mirror)).pull.number)
    repo.push({"code.py": "import os\n" + CODE})
    mirror = mirror_of(repo, repo.name.upper())
    assert publish(mirror, offer(mirror, "import os\n" + MENDED)).state == "rejected"
    assert len(repo.pulls()) == 1
    assert publish(mirror, offer(mirror, CODE.replace("1", "3", 1))).state == "opened"


def test_a_patch_that_the_bot_withdrew_may_come_back(on_github, mirror_of):
    mirror = mirror_of(on_github(FILES))
    withdraw(mirror.forge, publish(mirror, offer(mirror)).pull, "Not needed")
    assert publish(mirror, offer(mirror)).state == "opened"


@pytest.mark.parametrize("amend", [False, True])
def test_a_persons_commit_is_never_overwritten(on_github, mirror_of, amend):
    repo = on_github(FILES)
    mirror = mirror_of(repo)
    publish(mirror, offer(mirror))
    repo.push({"other.py": "y = 2\n"}, branch=BRANCH)
    if amend:
        git(repo.path, "reset", "--soft", "HEAD^")
        git(repo.path, "commit", "--amend", "--no-edit")
        git(repo.path, "push", "--force", "origin", BRANCH)
    theirs = repo.head(BRANCH)
    assert publish(mirror, offer(mirror, CODE.replace("1", "3", 1))).state == "taken"
    assert repo.head(BRANCH) == theirs


def test_a_push_that_races_a_persons_is_refused(on_github, mirror_of):
    repo = on_github(FILES)
    mirror = mirror_of(repo)
    first = offer(mirror)
    publish(mirror, first)
    theirs = repo.push({"other.py": "y = 2\n"}, branch=BRANCH)
    with pytest.raises(Unavailable, match="has just pushed"):
        mirror.push(offer(mirror, "x = 3\n").commit, BRANCH, expected=first.commit)
    assert repo.head(BRANCH) == theirs


def test_a_persons_pull_request_with_the_change_makes_a_duplicate(on_each_forge, mirror_of):
    repo = on_each_forge(FILES)
    theirs = repo.open_pull("mine", {"code.py": MENDED + "z = 0\n", "other.py": "y = 2\n"})
    mirror = mirror_of(repo)
    published = publish(mirror, offer(mirror))
    assert (published.state, published.pull.number) == ("duplicate", theirs["number"])
    assert not repo.head(BRANCH)


def test_equal_lines_elsewhere_or_a_branch_older_than_the_fault_are_no_duplicates(
    on_github, mirror_of
):
    repo = on_github(FILES | {"code.py": MENDED})
    repo.open_pull("older", {"other.py": "y = 2\n"})
    repo.push({"code.py": CODE})
    repo.open_pull("elsewhere", {"code.py": CODE[:-2] + "2\n"})
    mirror = mirror_of(repo)
    assert publish(mirror, offer(mirror)).state == "opened"


def test_branches_can_go_to_a_fork(on_each_forge, mirror_of):
    repo = on_each_forge(FILES)
    mirror = mirror_of(repo, fork="repair-bot")
    assert [publish(mirror, offer(mirror)).state for _ in "12"] == ["opened", "updated"]
    [pull] = repo.pulls()
    assert pull["head"]["repo"]["full_name"].startswith("repair-bot/")
    assert not repo.head(BRANCH)


def test_an_organisations_fork_is_synced_and_a_changed_workflow_needs_its_right(
    on_github, mirror_of
):
    repo = on_github(FILES)
    mirror = mirror_of(repo, fork="bots")
    fork, base = repo.github.repos["bots/project"], repo.push({".github/workflows/ci.yml": "on:\n"})
    with pytest.raises(Refused, match="give the App the Workflows permission"):
        publish(mirror, offer(mirror))
    repo.github.may_change_workflows = True
    assert publish(mirror, offer(mirror)).pull.head_repository == "bots/project"
    assert git(fork.bare, "rev-parse", "main") == base


@pytest.mark.parametrize(
    ("rule", "way_out"),
    [
        ("Commits must have verified signatures.", "cannot sign commits"),
        ("Cannot create ref due to creations being restricted.", "out of that ruleset"),
    ],
)
def test_a_rulesets_refusal_is_final(on_github, mirror_of, rule, way_out):
    repo = on_github(FILES)
    repo.broken_rule, mirror = rule, mirror_of(repo)
    with pytest.raises(Refused, match=f"{rule}.*{way_out}"):
        publish(mirror, offer(mirror))


def test_only_pull_requests_near_the_patch_are_read_and_only_new_ones_under_the_lock(
    on_github, mirror_of, monkeypatch
):
    repo = on_github(FILES)
    repo.open_pull("far", {"other.py": "y = 2\n"})
    near = repo.open_pull("near", {"code.py": CODE + "z = 0\n"})["head"]["sha"]
    mirror, seen, is_made_by = mirror_of(repo), [], ChangeSet.is_made_by

    def lock(task):
        if task == "publishing":
            seen.append("lock")
            repo.open_pull("late", {"code.py": MENDED})
        return Mirror.lock(mirror, task)

    monkeypatch.setattr(mirror, "lock", lock)
    monkeypatch.setattr(ChangeSet, "is_made_by", lambda *a: seen.append(a[1]) or is_made_by(*a))
    assert publish(mirror, offer(mirror)).pull.branch == "late"
    assert seen == [near, "lock", repo.head("late")]


def test_a_worker_that_froze_just_before_its_request_leaves_no_second_pull_request(
    on_github, mirror_of, tmp_path
):
    repo = on_github(FILES)
    mirror, forge = mirror_of(repo), repo.account().forge(repo.name)

    def freeze():
        if repo.head(BRANCH):
            other = Mirror(tmp_path / "other machine", forge, forge)
            repo.close(publish(other, offer(other)).pull.number)

    assert publish(mirror, offer(mirror), freeze).pull.number == 1
    assert repo.pulls("open") == []
    assert "repeats #1" in repo.bot_comments(2)[0]


def test_a_draft_is_a_draft(on_each_forge, mirror_of):
    mirror = mirror_of(on_each_forge(FILES))
    for _ in "12":
        assert mirror.forge.pull(publish(mirror, offer(mirror, draft=True)).pull.number).draft


def test_a_refused_draft_says_so_in_its_title(on_github, mirror_of):
    repo = on_github(FILES)
    repo.allows_drafts = False
    mirror = mirror_of(repo)
    assert publish(mirror, offer(mirror, draft=True)).pull.title == "WIP: Mend x"


def test_too_long_a_body_still_gives_a_pull_request(on_github, mirror_of):
    mirror = mirror_of(on_github(FILES))
    body = "Why\n\n````text\n" + "Fixes #1 @someone\n" * 9000 + "````\n"
    pull = publish(mirror, offer(mirror, body=body, title="long " * 99)).pull
    assert "@someone\n````\n\n_The rest is too long" in pull.body


@pytest.mark.parametrize("operation", ["pulls/create", "git-receive-pack"])
@pytest.mark.parametrize("status", [502, None])
def test_a_failure_after_the_work_opens_nothing_twice(on_github, mirror_of, operation, status):
    repo = on_github(FILES)
    mirror = mirror_of(repo)
    repo.github.fail(operation, status, after_work=True)
    with pytest.raises(Unavailable):
        publish(mirror, offer(mirror))
    assert publish(mirror, offer(mirror)).is_offered
    assert (len(repo.pulls()), repo.github.calls.count("pulls/create")) == (1, 1)


def test_the_cap_counts_only_the_bots_pull_requests(on_github, mirror_of):
    repo = on_github(FILES)
    repo.open_pull("mine", {"other.py": "y = 2\n"})
    mirror = mirror_of(repo, max_open_pulls=1)
    assert publish(mirror, offer(mirror)).state == "opened"
    assert publish(mirror, offer(mirror, "x = 3\n", branch="second")).state == "full"


def test_a_frozen_publisher_does_not_hang_the_next(on_github, mirror_of, monkeypatch):
    monkeypatch.setattr("bot.forge.mirror.LOCK_TIMEOUT_SECONDS", 0)
    mirror = mirror_of(on_github(FILES))
    with mirror.lock("publishing"), pytest.raises(Unavailable, match="is not over"):
        publish(mirror, offer(mirror))


def test_a_dry_run_changes_nothing(on_github, mirror_of):
    repo = on_github(FILES)
    mirror = mirror_of(repo, dry_run=True, fork="repair-bot")
    assert publish(mirror, offer(mirror)).state == "dry_run"
    assert (repo.pulls(), repo.head(BRANCH), len(repo.github.repos)) == ([], "", 1)


def test_commits_that_are_not_on_the_base_are_not_swept_in(on_github, mirror_of):
    repo = on_github(FILES)
    repo.push({"other.py": "y = 2\n"}, branch="release")
    repo.push({"other.py": "y = 3\n"})
    mirror = mirror_of(repo)
    with pytest.raises(Refused, match="not on release"):
        publish(mirror, offer(mirror, base="release"))


def test_reviewers_are_the_culprits_author_and_the_owners(on_github, mirror_of):
    repo = on_github(FILES | {".github/CODEOWNERS": "* @all\n*.py @gone @acme/core @repair-bot\n"})
    mirror = mirror_of(repo)
    made = offer(mirror)
    base = repo.head("main")
    suggest_reviewers(mirror, publish(mirror, made).pull, base, made.commit, culprit=base)
    assert repo.reviewers == ["maintainer", "core"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("a.txt", ["all"]),
        ("docs/a.md", ["writer"]),
        ("docs/deep/a.md", ["all"]),
        ("src/deep/a.py", ["acme/core", "ann"]),
        ("src/free/a.py", []),
        ("my dir/a", ["bob"]),
    ],
)
def test_codeowners_rules(path, expected):
    rules = "# @no\r\n* @all\r\ndocs/* @writer x@y.org\n/src/ @acme/core @ann # @no\n/src/free\n"
    assert owners(rules + "my\\ dir/ @bob\n", [path]) == expected


def test_nothing_is_pushed_once_the_caller_may_no_longer_publish(on_github, mirror_of):
    repo = on_github(FILES)
    mirror = mirror_of(repo)

    def lost():
        raise Cancelled

    with pytest.raises(Cancelled):
        publish(mirror, offer(mirror), lost)
    assert (repo.pulls(), repo.head(BRANCH)) == ([], "")
