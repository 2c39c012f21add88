"""The whole service for one hosted repository: in the test's own process, or as real processes."""

import hmac
import json
import os
import sys
import time
import uuid

import requests
from fastapi.testclient import TestClient
from pydantic import SecretStr

from bot.forge.credentials import Credentials
from bot.forge_worker.features import handlers
from bot.logs import configure_logs
from bot.settings.service import ServiceSettings
from bot.web.app import create_app
from tests.fixtures.servers import free_port
from tests.fixtures.store import take
from tests.waiting import wait_for
from workers.host import Host
from workers.queue.attempt import attempt
from workers.queue.job import CPU_QUEUE, FORGE_QUEUE, NewJob
from workers.queue.kinds import RUNNER_HANDLERS
from workers.queue.tables import jobs
from workers.runner.options import MachineOptions

SECRET, API_TOKEN = "the-webhook-secret", "the-api-token"
SIGNED_IN = {"Authorization": f"Bearer {API_TOKEN}"}


def webhook_headers(event, body, delivery=None):
    return {
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": delivery or str(uuid.uuid4()),
        "X-Hub-Signature-256": "sha256=" + hmac.new(SECRET.encode(), body, "sha256").hexdigest(),
    }


class InProcess:
    """Nothing happens until the test says `work` or `poll`."""

    def __init__(self, repo, home, credentials=None, forge=(), **settings):
        configure_logs()
        self.repo = repo
        self.settings = ServiceSettings(
            home=home,
            forge=repo.options(**dict(forge)),
            webhook_secret=SECRET,
            api_token=API_TOKEN,
            **settings,
        )
        self.store = self.settings.open_store()
        credentials = credentials or Credentials(token=SecretStr(repo.token))
        self.handlers = {**handlers(self.settings, credentials), **RUNNER_HANDLERS}
        self.host = Host(
            MachineOptions(python=sys.executable, cache=home / "cache"),
            self.settings.model,
            home=home,
        )
        self.web = TestClient(create_app(self.store, self.settings))

    def work(self, queues=(CPU_QUEUE, FORGE_QUEUE)):
        """Do every job that is due. None may crash."""
        done = []
        while job := take(self.store, dict.fromkeys(queues, 0)):
            attempt(job, self.store, self.handlers, self.host)
            done.append(self.store.job(job.id))
        assert not any("The bot failed" in (job.error or "") for job in done), "see the log"
        return done

    def poll(self, kind="poll", **how):
        self.store.submit(NewJob(kind=kind))
        return self.work(**how)

    def hurry(self):
        """Make the jobs that wait for a retry due."""
        with self.store.transaction() as tx:
            for job in tx.find(jobs.c.state == "queued"):
                tx.change(job.id, due_at=tx.now)

    def deliver(self, event, payload, delivery=None):
        body = json.dumps(payload).encode()
        headers = webhook_headers(event, body, delivery)
        return self.web.post("/webhook", content=body, headers=headers)

    def jobs(self, kind="ticket"):
        with self.store.reading() as reader:
            return reader.find(jobs.c.kind == kind)


class Cluster:
    """`serve`, the forge worker and runners. Only the forge worker is given the token."""

    def __init__(self, spawn, repo, runners, variables):
        self.spawn, self.repo, self.port = spawn, repo, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        own = {
            "webhook_secret": SECRET,
            "api_token": API_TOKEN,
            "public_url": self.url,
            "machine_python": sys.executable,
        }
        self.env = os.environ | repo.environment()
        self.env |= {f"REPAIR_BOT_{k.upper()}": str(v) for k, v in (own | variables).items()}
        self.forge_worker = self.start_forge_worker()
        self.runners = [self.start_runner() for _ in range(runners)]
        self.web = self.start_web()
        repo.send_webhooks(f"{self.url}/webhook", SECRET)

    def start_web(self):
        process = self.spawn("bot", "serve", "--port", self.port, env=self.env)
        wait_for(lambda: "serving" in process.log.read_text() or process.poll() is not None)
        assert requests.get(f"{self.url}/healthz", timeout=120).ok
        return process

    def start_forge_worker(self):
        env = self.env | {"REPAIR_BOT_TOKEN": self.repo.token}
        return self.spawn("bot", "worker", "--forge", env=env)

    def start_runner(self):
        return self.spawn("bot", "worker", env=self.env)

    def api(self, verb, path, **request):
        url = f"{self.url}/api{path}"
        reply = requests.request(verb, url, headers=SIGNED_IN, timeout=120, **request)
        assert reply.ok, reply.text
        return reply.json()

    def ended_jobs(self, count, seconds=400):
        """The jobs that people asked for, oldest first, once `count` of them have ended."""

        def ended():
            time.sleep(0.5)  # Each look costs CPU that the runners need.
            found = [job for job in self.api("GET", "/jobs")[::-1] if job["ended_at"]]
            return found if len(found) >= count else None

        return wait_for(ended, seconds)
