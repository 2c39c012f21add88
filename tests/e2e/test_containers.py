"""The Dockerfile and docker-compose.yml in real containers, on a network with no way out."""

import json
import secrets
import shutil
import sys
import time
from pathlib import Path

import pytest
import requests
import yaml

from tests.e2e.podman import BASE, SERVERS, START_POSTGRES, Podman
from tests.fixtures.servers import free_port
from tests.forges import bugs
from tests.forges.gitea import GiteaRepo, running_gitea
from tests.waiting import wait_for

ROOT = Path(__file__).parents[2]
IMAGE = "localhost/repair-bot-test"
OWN = ("web", "forge", "beat", "runner")
# Only what the lack of a registry calls for, and the closed network.
OVERRIDES = {
    "services": {
        **{name: {"image": IMAGE} for name in OWN},
        "redis": {"image": SERVERS},
        "postgres": {"image": SERVERS, "command": ["sh", "-ec", START_POSTGRES]},
    },
    "networks": {"default": {"internal": True}},
}


class Stack:
    def __init__(self, podman, folder):
        self.podman, self._folder, self._name = podman, folder, f"test{secrets.token_hex(4)}"
        shutil.copy(ROOT / "docker-compose.yml", folder)
        (folder / "docker-compose.override.yml").write_text(yaml.safe_dump(OVERRIDES))
        for name in ("config", "secrets"):
            (folder / name).mkdir()
        self.set(POSTGRES_PASSWORD="p@ss/word", WEB_ADDRESS=f"127.0.0.1:{free_port()}")

    def set(self, **variables):
        with (self._folder / ".env").open("a") as file:
            file.writelines(f"{name}={value}\n" for name, value in variables.items())

    def compose(self, *words):
        command = [sys.executable, "-m", "podman_compose", "--in-pod=false", "-p", self._name]
        done = self.podman.run(*command, *words, cwd=self._folder, timeout=600)
        assert done.returncode == 0, done.stderr

    def container(self, service):
        return f"{self._name}_{service}_1"

    def up(self, *services):
        """With no systemd, podman runs a health check only when it is asked to."""
        self.compose("up", "--detach", "--no-build", "--no-deps", *services)
        for name in map(self.container, services):
            wait_for(lambda name=name: self._is_healthy(name))

    def _is_healthy(self, name):
        time.sleep(1)
        return self.podman.run("podman", "healthcheck", "run", name).returncode == 0

    def network(self, service):
        (found,) = json.loads(self.podman("inspect", self.container(service)))
        return found["NetworkSettings"]["Networks"][f"{self._name}_default"]


@pytest.fixture
def stack(tmp_path):
    pytest.importorskip("podman_compose")
    podman = Podman(tmp_path)
    podman.make_base_images()
    podman.build(IMAGE, ROOT, f"--build-arg=BASE={BASE}")
    made = Stack(podman, tmp_path)
    yield made
    for name in OWN:
        logged = podman.run("podman", "logs", "--tail=10", made.container(name))
        print(name, logged.stdout, logged.stderr)
    made.compose("down", "--volumes", "--timeout=1")


@pytest.mark.full
def test_the_cpu_services_take_a_ticket_to_a_pull_request_on_gitea(stack, tmp_path):
    stack.up("redis", "postgres")
    with running_gitea(stack.network("redis")["Gateway"]) as gitea:
        repo = GiteaRepo(gitea, tmp_path / "checkout", bugs.FILES)
        stack.set(**repo.environment(), REPAIR_BOT_TOKEN=repo.token, REPAIR_BOT_API_TOKEN="token")
        stack.up(*OWN)
        url = f"http://{stack.network('web')['IPAddress']}:8000/api/jobs"
        signed_in = {"headers": {"Authorization": "Bearer token"}, "timeout": 60}
        title, body = bugs.report_of("test_maps[1]")
        queued = requests.post(url, json={"id": "12", "title": title, "body": body}, **signed_in)

        def ended():
            time.sleep(1)
            job = requests.get(f"{url}/{queued.json()['id']}", **signed_in).json()
            return job if job["ended_at"] else None

        job = wait_for(ended, 400)
        assert (job["outcome"], job["error"]) == ("fixed", None)
        (pull,) = repo.pulls()
        assert "+from collections.abc import Mapping" in repo.diff(pull["number"])
    said = stack.podman.run(
        "podman", "exec", stack.container("runner"), "repair-bot", "doctor", "--json"
    )
    assert {one["check"]: one["text"] for one in json.loads(said.stdout)}[
        "sandbox"
    ] == "bubblewrap."
