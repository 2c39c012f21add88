"""The whole service around one repository, on one machine or as a cluster."""

import json
import os
import shutil
import sys
import sysconfig
import tempfile
import time
import venv
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path

import requests

from bot.settings.service import ServiceSettings
from tests.faults.fleet import Fleet
from tests.faults.forge import TIMEOUT, ShakyGitHub
from tests.faults.tickets import AGENT
from tests.fixtures.servers import Postgres, Redis, free_port
from tests.forges.service import API_TOKEN, SECRET, SIGNED_IN, webhook_headers
from tests.repos import git, make_repo
from tests.waiting import wait_for

LEASE = 4


class Rig:
    """All that the service writes is under `folder/disk`. `stack` stops what is started."""

    def __init__(self, stack, folder, setup, workers, on_stage):
        self.folder, self.disk, self.port = folder, folder / "disk", free_port()
        self.scratch = self.disk / "tmp"
        for path in (self.scratch, folder / "github", folder / "logs"):
            path.mkdir(parents=True)
        self.github = ShakyGitHub(folder / "github", on_stage)
        stack.callback(self.github.stop)
        self.repo = self.github.add("acme/shop", make_repo(folder / "checkout", {}))
        git(self.repo.path, "remote", "add", "origin", str(self.repo.bare))
        urls = self._start_servers(stack) if setup == "postgresql" else {}
        self.store = ServiceSettings(home=self.disk / "home", **urls).open_store()
        stack.callback(self.store.close)
        self.fleet = Fleet(folder / "logs")
        stack.callback(self.fleet.stop)
        self._start_fleet(urls, workers)

    def _start_servers(self, stack):
        data = stack.enter_context(tempfile.TemporaryDirectory(prefix="repair-bot-postgres-"))
        self.postgres, self.redis = Postgres(data), Redis()
        for server in (self.postgres, self.redis):
            server.start()
            stack.callback(server.stop)
        return {"database_url": self.postgres.new_database(), "broker_url": self.redis.url}

    def _start_fleet(self, urls, workers):
        settings = urls | {
            "webhook_secret": SECRET,
            "api_token": API_TOKEN,
            "agent_command": AGENT,
            "lease_seconds": LEASE,
            "retry_seconds": 1,
            "intake_poll_seconds": 20,
            "forge_timeout": TIMEOUT,
            "machine_python": _pytest_only(self.folder / "python"),
            "machine_slots": 1,
        }
        usual = {name: value for name, value in os.environ.items() if "REPAIR_BOT_" not in name}
        usual |= self.repo.environment() | {"TMPDIR": str(self.scratch), "CUDA_VISIBLE_DEVICES": ""}

        def env(**more):
            # In a cluster each process has a home, and so mirrors and locks, of its own.
            home = self.disk / (f"home-{len(self.fleet.members)}" if urls else "home")
            own = settings | more | {"home": home}
            return usual | {f"REPAIR_BOT_{name.upper()}": str(v) for name, v in own.items()}

        self.fleet.add("web", "serve", "--port", str(self.port), env=env())
        self.fleet.add("beat", "beat", env=env())
        for _ in range(workers):
            self.fleet.add("runner", "worker", env=env())
            self.fleet.add("forge", "worker", "--forge", env=env(token=self.repo.token))

    def read(self, question):
        with self.store.reading() as reader:
            return question(reader)

    def workers(self):
        return [worker.name for worker in self.read(lambda reader: reader.workers())]

    def wait_until_up(self):
        def is_up():
            time.sleep(0.3)
            self.fleet.revive()
            names, members = self.workers(), (*self.fleet.of("runner"), *self.fleet.of("forge"))
            return all(any(map(member.is_called, names)) for member in members)

        wait_for(lambda: is_up() and self._ask("GET", "/healthz"))

    def announce(self, issue):
        """Sends the label's webhook twice. As with GitHub, one that fails is not sent again."""
        payload = {"action": "labeled", "repository": {"full_name": self.repo.name}}
        body = json.dumps(payload | {"issue": self.repo.issues[issue]}).encode()
        headers = webhook_headers("issues", body)
        for _ in range(2):
            self._ask("POST", "/webhook", data=body, headers=headers)

    def post_patch(self, diff, test, key):
        """Twice, under one key. Whether the server took it."""
        request = {"headers": SIGNED_IN | {"Idempotency-Key": key}, "params": {"test": test}}
        return all(self._ask("POST", "/api/verify", data=diff, **request) for _ in range(2))

    def _ask(self, verb, path, **request):
        with suppress(requests.RequestException):
            url = f"http://127.0.0.1:{self.port}{path}"
            return requests.request(verb, url, timeout=10, **request).ok
        return False


def _pytest_only(folder):
    """An interpreter with nothing else installed, which starts in a fraction of the time."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    for package in map(distribution, ("pytest", "pluggy", "iniconfig", "packaging", "pygments")):
        for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            source = package.locate_file(name)
            (shutil.copytree if source.is_dir() else shutil.copy)(source, packages / name)
    return folder / "bin" / Path(sys.executable).name
