"""A real Gitea server, with a maintainer, the bot and a stranger."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import requests

from tests.fixtures.servers import free_port
from tests.forges.hosted import BOT, MAINTAINER, STRANGER, Hosted
from tests.repos import git, make_repo
from tests.tools import program
from tests.waiting import wait_for

SETTINGS = """
RUN_MODE = prod
WORK_PATH = {home}
[server]
HTTP_ADDR = {host}
HTTP_PORT = {port}
ROOT_URL = http://{host}:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[webhook]
ALLOWED_HOST_LIST = loopback
DELIVER_TIMEOUT = 30
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
"""


@dataclass
class Gitea:
    url: str
    tokens: dict

    def call(self, verb, path, body=None, user=MAINTAINER, **query):
        reply = requests.request(
            verb,
            f"{self.url}/api/v1{path}",
            json=body,
            params=query,
            headers={"Authorization": f"token {self.tokens[user]}"},
            timeout=120,
        )
        assert reply.ok, f"{verb} {path}: {reply.status_code} {reply.text}"
        is_json = "json" in reply.headers.get("content-type", "") and reply.content
        return reply.json() if is_json else reply.text


class GiteaRepo(Hosted):
    def __init__(self, gitea, path, files):
        self.gitea, self.path = gitea, make_repo(path, files)
        self.api_url, self.token = f"{gitea.url}/api/v1", gitea.tokens[BOT]
        short_name = f"Project-{secrets.token_hex(4)}"
        self.name = f"{MAINTAINER}/{short_name}"
        gitea.call("POST", "/user/repos", {"name": short_name, "default_branch": "main"})
        # Gitea shows other people's permissions only to a repository's administrators.
        self.call("PUT", f"/collaborators/{BOT}", {"permission": "admin"})
        self.label = self.call("POST", "/labels", {"name": "repair-bot", "color": "#00aabb"})["id"]
        self.clone_url = f"{gitea.url}/{self.name}.git"
        git(path, "remote", "add", "origin", self.clone_url)
        git(path, "config", "http.extraHeader", f"Authorization: token {gitea.tokens[MAINTAINER]}")
        git(path, "push", "--set-upstream", "origin", "main")
        wait_for(lambda: not self.call("GET", "")["empty"])

    def call(self, verb, path, body=None, user=MAINTAINER, **query):
        return self.gitea.call(verb, f"/repos/{self.name}{path}", body, user, **query)

    def open_issue(self, title, body, labelled=True, user=MAINTAINER):
        number = self.call("POST", "/issues", {"title": title, "body": body}, user)["number"]
        if labelled:
            self.call("POST", f"/issues/{number}/labels", {"labels": [self.label]})
        return number

    def open_pull(self, branch, files, title="A person's change"):
        self.push(files, title, branch)
        return self.call("POST", "/pulls", {"head": branch, "base": "main", "title": title})

    def comment(self, number, body, user=MAINTAINER):
        return self.call("POST", f"/issues/{number}/comments", {"body": body}, user)

    def bot_comments(self, number):
        found = self.call("GET", f"/issues/{number}/comments")
        return [comment["body"] for comment in found if comment["user"]["login"] == BOT]

    def pulls(self, state="all"):
        return self.call("GET", "/pulls", state=state, sort="oldest", limit=50)

    def diff(self, number):
        return self.call("GET", f"/pulls/{number}.diff")

    def close(self, number):
        self.call("PATCH", f"/issues/{number}", {"state": "closed"})

    def merge(self, number):
        def merged():
            # Gitea answers 405 until it has checked the pull request for conflicts.
            try:
                self.call("POST", f"/pulls/{number}/merge", {"Do": "merge"})
            except AssertionError as refusal:
                assert " 405 " in str(refusal)
                return False
            return True

        wait_for(merged)

    def send_webhooks(self, url, secret):
        config = {"url": url, "content_type": "json", "secret": secret}
        events = ["push", "issues", "issue_comment", "pull_request", "pull_request_review"]
        hook = {"type": "gitea", "active": True, "events": events, "config": config}
        self.call("POST", "/hooks", hook)


def _answers(url):
    try:
        return requests.get(f"{url}/api/healthz", timeout=5).ok
    except requests.RequestException:
        return False


@contextmanager
def running_gitea(host="127.0.0.1"):
    binary = program("gitea", "micromamba install --channel conda-forge gitea")
    # Gitea refuses to run as root, and pytest's folders are closed to other users.
    home, port = Path(tempfile.mkdtemp(prefix="gitea-")), free_port()
    (home / "app.ini").write_text(SETTINGS.format(home=home, host=host, port=port))
    how = {"cwd": home, "env": {"HOME": str(home), "PATH": os.environ["PATH"]}}
    if os.getuid() == 0:
        binary = shutil.copy(binary, home)
        for path in (home, *home.iterdir()):
            shutil.chown(path, "nobody")
        how |= {"user": "nobody", "env": how["env"] | {"USER": "nobody"}}
    command = [binary, "--config", str(home / "app.ini")]

    def run(*args):
        done = subprocess.run([*command, *args], capture_output=True, text=True, **how)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("migrate")
    tokens = {}
    for user in (MAINTAINER, BOT, STRANGER):
        said = run(
            *("admin", "user", "create", "--username", user, "--email", f"{user}@example.com"),
            *("--random-password", "--must-change-password=false", "--access-token"),
            *("--access-token-name", "tests", "--access-token-scopes", "all"),
        )
        tokens[user] = next(word for word in said.split() if len(word) == 40)
    with open(home / "web.log", "w") as output:
        server = psutil.Popen([*command, "web"], stdout=output, stderr=output, **how)
    try:
        wait_for(lambda: _answers(f"http://{host}:{port}"))
        yield Gitea(f"http://{host}:{port}", tokens)
    finally:
        server.kill()
        server.wait()
        shutil.rmtree(home, ignore_errors=True)
