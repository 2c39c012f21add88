import base64
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from fixers.errors import BadInput
from tests.fixtures.servers import free_port
from tests.repos import commit, git, make_repo
from tests.workers.runner.conftest import assert_passed, run_in
from workers.runner.checkout.mirror import mirror
from workers.runner.options import MachineOptions

TOKEN = "read-only-token"


@pytest.fixture
def private_url(tmp_path):
    """A repository behind a token, over git's plain HTTP protocol."""
    repo = make_repo(tmp_path / "served", {"README": ""})
    git(repo, "update-server-info")

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            given = base64.b64decode(self.headers.get("Authorization", " ").split(" ")[1])
            self.directory = str(repo)
            return super().do_GET() if TOKEN.encode() in given else self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/.git"
        server.shutdown()


def test_a_mirror_is_reused_and_brought_up_to_date(tmp_path):
    repo, machine = make_repo(tmp_path / "a", {"a": ""}), MachineOptions(cache=tmp_path / "cache")
    with mirror(repo.as_uri(), machine) as first:
        (first.path / "refs/heads/main.lock").touch()
    head = commit(repo, {"b": ""})
    with mirror(repo.as_uri(), machine) as second:
        assert (second.path, second.resolve("HEAD")) == (first.path, head)


def test_a_commit_on_no_branch_is_fetched(open_runner, tmp_path):
    repo = make_repo(tmp_path / "a", {"a": ""})
    proposed = commit(repo, {"test_it.py": "def test_it(): pass"})
    git(repo, "update-ref", "refs/pull/1/head", proposed)
    git(repo, "reset", "--hard", "HEAD~")
    assert_passed(run_in(open_runner(repo=repo.as_uri()), commit=proposed))


def test_past_the_limit_mirrors_go_unless_in_use(tmp_path):
    machine = MachineOptions(cache=tmp_path / "cache", cache_limit=1)
    a, b, c = (make_repo(tmp_path / name, {name: ""}).as_uri() for name in "abc")
    with mirror(a, machine) as held:
        with mirror(b, machine) as left:
            pass
        with mirror(c, machine) as last:
            assert [each.path.exists() for each in (held, left, last)] == [True, False, True]


def test_the_token_goes_only_where_it_is_meant_and_is_not_kept(tmp_path, private_url):
    def machine(meant_for):
        return MachineOptions(cache=tmp_path / "cache", read_token=TOKEN, read_token_url=meant_for)

    site = private_url.removesuffix("/.git")
    with (
        pytest.raises(BadInput, match="read_token") as refusal,
        mirror(private_url, machine(site[:-1])),
    ):
        pass
    assert TOKEN not in str(refusal.value)
    with mirror(private_url, machine(site)) as repository:
        assert list(repository.entries("HEAD")) == ["README"]
        assert "Authorization" not in (repository.path / "config").read_text()


def test_a_server_that_is_down_is_no_bad_input(tmp_path):
    url = f"http://127.0.0.1:{free_port()}/a.git"
    with pytest.raises(ConnectionError), mirror(url, MachineOptions(cache=tmp_path)):
        pass
