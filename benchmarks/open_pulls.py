"""Publishes a patch beside 500 open pull requests, and beside 5, on the stand-in for GitHub.

One in 50 changes the patch's file. Exits with 1 if the 500 bring more requests under the
publisher's lock, or keep it more than 3 times as long.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from harness import make_repo

sys.path.insert(0, str(Path(__file__).parents[1]))

from bot.forge.mirror import Mirror
from bot.publish.commits import commit_tree
from bot.publish.offer import Offer
from bot.publish.publisher import publish
from tests.forges.github import GitHub
from workers.git import changes_of

ALLOWED = 3


class Cost(NamedTuple):
    requests: int
    seconds: float


@contextmanager
def measured(github: Any, costs: dict[str, Cost], name: str) -> Iterator[None]:
    calls, start = len(github.calls), time.perf_counter()
    yield
    costs[name] = Cost(len(github.calls) - calls, time.perf_counter() - start)


def open_pulls(repo: Any, count: int) -> None:
    stream = "".join(
        f"commit refs/pull/{n}/head\ncommitter A <a@example.com> {n} +0000\ndata <<.\nChange\n.\n"
        f"from refs/heads/main\nM 644 inline {'code' if n % 50 == 1 else n}.py\n"
        f"data <<.\ny = {n}\n.\n"
        for n in range(1, count + 1)
    )
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=repo.bare, input=stream.encode(), check=True
    )
    # No branch moves here, and the stand-in would ask git about each at every request.
    repo.sync = lambda: None
    for n in range(count):
        repo.api_pulls_create(
            "maintainer", {"head": f"topic-{n}", "base": "main", "title": "Change"}
        )
    repo.sync = lambda: [pull["head"].update(sha="0" * 40) for pull in repo._pulls.values()]


def publishing(count: int, folder: Path) -> dict[str, Cost]:
    """With a new mirror, which has fetched none of them."""
    make_repo(folder / "checkout", {"code.py": "x = 1\n"})
    github: Any = GitHub(folder)
    repo = github.add("acme/project", folder / "checkout")
    open_pulls(repo, count)
    costs: dict[str, Cost] = {}

    class TimedMirror(Mirror):
        @contextmanager
        def lock(self, task: str) -> Iterator[None]:
            with super().lock(task), measured(github, costs, task):
                yield

    forge = repo.account().forge(repo.name)
    mirror = TimedMirror(folder / "mirror.git", forge, forge)
    base = mirror.head("main")
    tree = mirror.repository.write_tree(base, changes_of({"code.py": b"x = 2\n"}))
    commit = commit_tree(mirror.repository, tree, base, "Mend x", "Bot <bot@example.com>")
    with measured(github, costs, "all"):
        published = publish(mirror, Offer(branch="mend", commit=commit, title="X", body="Y"))
    github.stop()
    assert published.state == "opened", published.why
    return costs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pulls", type=int, default=500)
    locked = []
    for count in (5, parser.parse_args().pulls):
        with tempfile.TemporaryDirectory() as folder:
            costs = publishing(count, Path(folder))
        whole, lock = costs["all"], costs["publishing"]
        locked.append(lock)
        print(
            f"{count} open: {whole.requests} API requests in {whole.seconds:.2f} s, "
            f"of which {lock.requests} and {lock.seconds:.2f} s under the lock"
        )
    few, many = locked
    print(f"The lock is held {many.seconds / few.seconds:.1f} times as long; {ALLOWED} is allowed.")
    return int(many.requests > few.requests or many.seconds > ALLOWED * few.seconds)


if __name__ == "__main__":
    sys.exit(main())
