"""A repository on the GitHub stand-in: what people do there, and what the API answers.

A method named `api_X` serves the operation `X` of GitHub's description. Replies are that
description's samples with this repository's values.
"""

from datetime import UTC, datetime
from itertools import count

from bot.forge.client import timestamp
from tests.forges.github_actions import Actions
from tests.forges.hosted import BOT, MAINTAINER, Hosted
from tests.forges.openapi import Answer, example
from tests.repos import git

_ids = count(1000)
_NO_WORKFLOWS = (
    "refusing to allow a GitHub App to create or update workflow `.github/workflows/ci.yml` "
    "without `workflows` permission"
)


def _user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def _now():
    return timestamp(datetime.now(UTC))


def _changed_since(items, query):
    return [item for item in items if item["updated_at"] >= query.get("since", "")]


class GitHubRepo(Hosted, Actions):
    def __init__(self, github, name, path):
        self.github, self.name, self.path = github, name, path
        self.api_url, self.token = github.api_url, github.token
        self.bare = github.folder / f"{name.lower()}.git"
        self.clone_url = f"{github.url}/{name.lower()}.git"
        git(github.folder, "clone", "--bare", str(path), str(self.bare))
        self.writers = {MAINTAINER, BOT}
        self.allows_drafts = True
        self.upstream = None
        self.broken_rule = None
        """What a ruleset says to every push over HTTP."""
        self.issues, self.events, self.comments, self.statuses, self.reviewers = {}, {}, [], [], []
        self._pulls, self._remarks = {}, []
        self.runs, self.run_files = {}, {}

    def open_issue(self, title, body, labelled=True, user=MAINTAINER):
        number = len(self.issues) + 1
        self.events[number] = []
        self.issues[number] = example("issue") | {
            "number": number,
            "html_url": f"{self.github.url}/{self.name}/issues/{number}",
            "title": title,
            "body": body,
            "user": _user(user),
            "state": "open",
            "labels": [],
            "pull_request": None,
            "updated_at": _now(),
        }
        if labelled:
            self.label(number)
        return number

    def label(self, number, user=MAINTAINER):
        label = {"name": "repair-bot"}
        self.issues[number] |= {"labels": [label], "updated_at": _now()}
        event = {"id": next(_ids), "event": "labeled", "actor": _user(user), "label": label}
        self.events[number].append(event)

    def open_pull(self, branch, files, title="A person's change"):
        self.push(files, title, branch)
        return self.api_pulls_create(MAINTAINER, {"head": branch, "base": "main", "title": title})

    def move_to_fork(self, number, owner):
        name = f"{owner}/{self.name.partition('/')[2]}"
        self.github.add(name, self.bare)
        self._pulls[number]["head"]["repo"] = {"full_name": name}

    def remark(self, number, path, line, body):
        """A review comment on a line of the pull request's head."""
        head, now = self.api_pulls_get(None, {}, number)["head"]["sha"], _now()
        lines = git(self.bare, "show", f"{head}:{path}").splitlines()[:line]
        remark = example("pull-request-review-comment-2") | {
            "id": next(_ids),
            "pull_request_url": f"{self.api_url}/repos/{self.name}/pulls/{number}",
            "user": _user(MAINTAINER),
            "body": body,
            "path": path,
            "original_line": line,
            "original_commit_id": head,
            "diff_hunk": "\n+".join([f"@@ -0,0 +1,{line} @@", *lines]),
            "created_at": now,
            "updated_at": now,
        }
        self._remarks.append(remark)
        return remark

    def comment(self, number, body, user=MAINTAINER):
        return self.api_issues_create_comment(user, {"body": body}, number)

    def bot_comments(self, number):
        found = self.api_issues_list_comments(None, {}, number)
        return [comment["body"] for comment in found if comment["user"]["login"].startswith(BOT)]

    def pulls(self, state="all"):
        return self.api_pulls_list(None, {"state": state})[::-1]

    def diff(self, number):
        return git(self.bare, "diff", f"main...refs/pull/{number}/head")

    def close(self, number):
        self.sync()
        self._pulls.get(number, {})["state"] = "closed"
        self.issues[number] |= {"state": "closed", "updated_at": _now(), "closed_at": _now()}

    def merge(self, number):
        self.close(number)
        self._pulls[number]["merged_at"] = _now()
        git(self.path, "fetch", "origin", "main", f"+refs/pull/{number}/head:refs/merging")
        git(self.path, "checkout", "-B", "main", "origin/main")
        git(self.path, "merge", "--no-ff", "refs/merging")
        git(self.path, "push", "origin", "main")

    def send_webhooks(self, url, secret):
        """None come from here: the service finds everything by catching up."""

    def sync(self):
        """Open pull requests follow their branches."""
        for number, pull in self._pulls.items():
            head = pull["head"]
            if pull["state"] == "open":
                source = self.github.repos[head["repo"]["full_name"].lower()].bare
                tip = git(source, "rev-parse", head["ref"])
                if tip != head["sha"]:
                    git(self.bare, "fetch", str(source), f"+{head['ref']}:refs/pull/{number}/head")
                    head["sha"] = tip

    def push_refusal(self):
        """The reason and the message with which a push is refused, if it is."""
        if self.broken_rule:
            message = f"error: GH013: Repository rule violations found.\n\n- {self.broken_rule}\n"
            return "push declined due to repository rule violations", message
        return (_NO_WORKFLOWS, "\n") if self._lacks_workflows() else None

    def _lacks_workflows(self):
        """Whether upstream's main would bring this fork a workflow that the bot may not push."""
        if not self.upstream or self.github.may_change_workflows:
            return False
        homes = (self.bare, self.upstream.bare)
        return len({git(bare, "ls-tree", "main", ".github/workflows") for bare in homes}) > 1

    def api_repos_merge_upstream(self, user, body):
        if self._lacks_workflows():
            raise Answer(422, _NO_WORKFLOWS)
        git(self.bare, "fetch", str(self.upstream.bare), f"{body['branch']}:{body['branch']}")
        return example("merged-upstream")

    def api_git_list_matching_refs(self, user, query, prefix):
        rows = git(self.bare, "for-each-ref", f"refs/{prefix}").splitlines()
        return [{"ref": ref, "object": {"sha": sha}} for sha, _, ref in map(str.split, rows)]

    def api_repos_get(self, user, query):
        return example("full-repository-default-response") | {
            "full_name": self.name,
            "default_branch": "main",
            "clone_url": self.clone_url,
            "permissions": {"push": user in self.writers},
        }

    def api_repos_create_fork(self, user, body):
        name = f"{body.get('organization', user)}/{self.name.partition('/')[2]}"
        fork = self.github.add(name, self.bare)
        fork.upstream = self
        return fork.api_repos_get(user, {})

    def api_apps_get_repo_installation(self, user, query):
        return example("installation") | {"id": 7, "permissions": self.github.app_permissions}

    def api_repos_get_collaborator_permission_level(self, user, query, login):
        return {"permission": "write" if login in self.writers else "read"}

    def api_repos_get_commit(self, user, query, commit):
        return example("commit") | {"sha": commit, "author": _user(MAINTAINER)}

    def api_repos_create_commit_status(self, user, body, commit):
        if len(body["description"]) > 140:
            raise Answer(422, "description is too long (maximum is 140 characters)")
        if max(body["description"], default="") > "\uffff":
            raise Answer(422, "description doesn't accept 4-byte Unicode")
        self.statuses.append(body | {"sha": commit})
        return example("status") | body

    def api_issues_get(self, user, query, number):
        if int(number) not in self.issues:
            raise Answer(404, "Not Found")
        return self.issues[int(number)]

    def api_issues_list_for_repo(self, user, query):
        return [
            issue
            for issue in _changed_since(self.issues.values(), query)
            if issue["state"] == query["state"] and (issue["labels"] or "labels" not in query)
        ]

    def api_issues_list_events(self, user, query, number):
        return self.events[int(number)]

    def api_issues_list_comments(self, user, query, number):
        return [c for c in self.comments if c["issue_url"].endswith(f"/{number}")]

    def api_issues_list_comments_for_repo(self, user, query):
        return _changed_since(self.comments, query)

    def api_issues_create_comment(self, user, body, number):
        now = _now()
        comment = example("issue-comment") | {
            "id": next(_ids),
            "issue_url": f"{self.api_url}/repos/{self.name}/issues/{number}",
            "user": _user(user),
            "created_at": now,
            "updated_at": now,
        }
        self.comments.append(comment | _within_limits(body))
        return self.comments[-1]

    def api_issues_update_comment(self, user, body, id):
        comment = next(comment for comment in self.comments if comment["id"] == int(id))
        comment |= _within_limits(body) | {"updated_at": _now()}
        return comment

    def api_issues_delete_comment(self, user, body, id):
        self.comments = [comment for comment in self.comments if comment["id"] != int(id)]

    def api_pulls_list_review_comments_for_repo(self, user, query):
        return _changed_since(self._remarks, query)

    def api_pulls_list_review_comments(self, user, query, number):
        return [r for r in self._remarks if r["pull_request_url"].endswith(f"/{number}")]

    def api_pulls_get(self, user, query, number):
        self.sync()
        return self._pulls[int(number)]

    def api_pulls_list(self, user, query):
        self.sync()
        # A head with no owner filters nothing.
        head = query["head"] if ":" in query.get("head", "") else None
        return [
            pull
            for pull in reversed(self._pulls.values())
            if query["state"] in ("all", pull["state"]) and head in (None, pull["head"]["label"])
        ]

    def api_pulls_create(self, user, body):
        owner, _, branch = _within_limits(body)["head"].rpartition(":")
        home, _, short_name = self.name.partition("/")
        label = f"{owner or home}:{branch}"
        if self.api_pulls_list(user, {"state": "open", "head": label}):
            raise Answer(422, f"A pull request already exists for {label}.")
        # The one user with a fork is its maker: any other owner is an organisation.
        if owner not in ("", user) and body.get("maintainer_can_modify", True):
            raise Answer(
                422, "fork_collab Fork collab can't be granted by someone without permission"
            )
        if body.get("draft") and not self.allows_drafts:
            raise Answer(422, "Draft pull requests are not supported in this repository.")
        number = self.open_issue(body["title"], body.get("body"), False, user)
        self.issues[number]["pull_request"] = {"url": f"{self.api_url}/pulls/{number}"}
        repo = {"full_name": f"{owner or home}/{short_name}"}
        self._pulls[number] = example("pull-request") | {
            "number": number,
            "html_url": f"{self.github.url}/{self.name}/pull/{number}",
            "title": body["title"],
            "body": body.get("body"),
            "draft": body.get("draft", False),
            "user": _user(user),
            "state": "open",
            "merged_at": None,
            "labels": [],
            "base": {"ref": body["base"]},
            "head": {"label": label, "ref": branch, "sha": None, "repo": repo},
        }
        return self.api_pulls_get(user, {}, number)

    def api_pulls_update(self, user, body, number):
        self._pulls[int(number)] |= _within_limits(body)
        return self._pulls[int(number)]

    def api_pulls_request_reviewers(self, user, body, number):
        if not self.writers.issuperset(body.get("reviewers", ())):
            raise Answer(422, "Reviews may only be requested from collaborators.")
        is_app = user.endswith("[bot]")
        if "team_reviewers" in body and is_app and "members" not in self.github.app_permissions:
            raise Answer(422, "Could not resolve to a node with the global id of 'T_kwDO'.")
        self.reviewers += body.get("reviewers") or body["team_reviewers"]
        return self._pulls[int(number)]


def _within_limits(body):
    if len(body.get("body", "")) > 65_536 or len(body.get("title", "")) > 256:
        raise Answer(422, "Validation Failed: too long")
    return body
