"""A pull request on the stand-in for GitHub, and people who talk to the bot there."""

from datetime import UTC, datetime, timedelta

from bot.forge.client import timestamp
from tests.forges.hosted import MAINTAINER
from workers.queue.job import FORGE_QUEUE

QUICK = '[runner]\nenv = { PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1" }\n'
FILES = {
    "shop.py": "def price(count):\n    return 3 * count\n",
    "test_shop.py": "from shop import price\n\n\ndef test_price():\n    assert price(2) == 6\n",
}
NO_RUNNER = (FORGE_QUEUE,)


def named_stages(**tests):
    """Each value is a stage's test, or its whole table in TOML."""
    tables = (text if "tests =" in text else f"tests = ['{text}']" for text in tests.values())
    return "".join(f"[stages.named.{n}]\n{t}\n" for n, t in zip(tests, tables, strict=True))


class Talk:
    def __init__(self, repo, service, change):
        self.repo, self.service = repo, service
        pull = repo.open_pull("topic", change)
        self.number, self.head = pull["number"], pull["head"]["sha"]
        self.announce(self.head)

    def deliver(self, event, action, user, **payload):
        common = {"repository": {"full_name": self.repo.name}, "sender": {"login": user}}
        assert self.service.deliver(event, {"action": action} | common | payload).is_success

    def announce(self, commit, user=MAINTAINER, action="synchronize"):
        pull = {"number": self.number, "head": {"sha": commit, "ref": "topic"}}
        self.deliver("pull_request", action, user, pull_request=pull)

    def push(self, files, user=MAINTAINER, announced=True):
        self.head = self.repo.push(files, branch="topic")
        if announced:
            self.announce(self.head, user)
        return self.head

    def write(self, body, user=MAINTAINER, seconds_later=0, **fields):
        """A comment whose webhook is not yet delivered."""
        at = timestamp(datetime.now(UTC) + timedelta(seconds=seconds_later))
        comment = self.repo.comment(self.number, body, user)
        return comment | {"created_at": at, "updated_at": at} | fields

    def notify(self, comment):
        author, issue = comment["user"]["login"], {"number": self.number}
        self.deliver("issue_comment", "created", author, issue=issue, comment=comment)

    def send(self, comment, **how):
        """The bot's new comments, once it has done all that it can."""
        known = len(self.replies())
        self.notify(comment)
        self.service.work(**how)
        return self.replies()[known:]

    def say(self, body, user=MAINTAINER, seconds_later=0, **how):
        return self.send(self.write(body, user, seconds_later), **how)

    def replies(self):
        return self.repo.bot_comments(self.number)

    def statuses(self, commit=None):
        return [s for s in self.repo.statuses if s["sha"] == (commit or self.head)]

    def state(self, commit=None):
        return next((status["state"] for status in reversed(self.statuses(commit))), None)

    def test_jobs(self):
        return self.service.jobs("run_tests")
