"""What people do with a repository on any forge. The maintainer's checkout is at `path`."""

from pydantic import SecretStr

from bot.forge.account import Account
from bot.forge.credentials import Credentials
from bot.forge.options import ForgeOptions
from tests.repos import commit, git

MAINTAINER, BOT, STRANGER = "maintainer", "repair-bot", "stranger"


class Hosted:
    """Subclasses set `name`, `path`, `api_url` and the bot's `token`."""

    def options(self, **fields):
        return ForgeOptions(url=self.api_url, repositories=(self.name,), write_interval=0, **fields)

    def account(self, **fields):
        return Account(self.options(**fields), Credentials(token=SecretStr(self.token)))

    def environment(self):
        """What the bot's processes need to serve this repository, less the token."""
        return {
            "REPAIR_BOT_FORGE_URL": self.api_url,
            "REPAIR_BOT_FORGE_REPOSITORIES": self.name,
            "REPAIR_BOT_FORGE_WRITE_INTERVAL": "0",
        }

    def push(self, files, subject="Change files", branch="main"):
        """Commit on top of a branch, which starts from main if it is new."""
        git(self.path, "fetch", "--prune", "origin")
        known = git(self.path, "branch", "--remotes", "--list", f"origin/{branch}")
        git(self.path, "checkout", "-B", branch, known or "origin/main")
        made = commit(self.path, files, subject)
        git(self.path, "push", "origin", branch)
        return made

    def head(self, branch):
        return git(self.path, "ls-remote", "origin", f"refs/heads/{branch}").partition("\t")[0]
