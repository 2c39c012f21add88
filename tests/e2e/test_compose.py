"""docker-compose.yml, as Compose reads it. With no Docker engine, its commands run as processes."""

import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import requests

from bot.forge.credentials import Credentials
from tests.fixtures.servers import free_port
from tests.forges import bugs
from tests.tools import program
from tests.waiting import wait_for
from workers.queue.store import Store

ROOT = Path(__file__).parents[2]
OWN = ("web", "forge", "beat", "runner")


def services(*profiles, **variables):
    compose = program("docker-compose", "micromamba install docker-compose")
    chosen = [f"--profile={profile}" for profile in profiles]
    command = [compose, "--env-file", os.devnull, *chosen, "config", "--format=json"]
    env = os.environ | {"POSTGRES_PASSWORD": "p@ss/word"} | variables
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=env))["services"]


def test_only_the_forge_worker_is_given_what_can_write():
    secrets = {f"REPAIR_BOT_{name.upper()}": f"secret-{name}" for name in Credentials.model_fields}
    found = services("gpu", "model", **secrets)
    assert set(found) == {*OWN, "redis", "postgres", "gpu-runner", "model"}
    assert all(service["healthcheck"]["test"] for service in found.values())
    texts = {name: json.dumps(service) for name, service in found.items()}
    assert [name for name, text in texts.items() if "secret-" in text] == ["forge"]
    assert [name for name, text in texts.items() if "/run/secrets" in text] == ["forge"]
    assert [name for name, text in texts.items() if "/root-only/proc" in text] == ["gpu-runner"]


@pytest.mark.full
def test_the_files_own_commands_take_a_ticket_to_a_pull_request(
    on_github, postgres, redis, spawn, tmp_path
):
    repo, port, database = on_github(bugs.FILES), free_port(), postgres.new_database()
    (tmp_path / "settings.toml").write_text("[intake]\npoll_seconds = 3\n")
    found = services(
        **repo.environment(),
        REPAIR_BOT_TOKEN=repo.token,
        REPAIR_BOT_API_TOKEN="api-token",
        REPAIR_BOT_DASHBOARD_PASSWORD="password",
        REPAIR_BOT_SETTINGS=str(tmp_path / "settings.toml"),
    )
    # What a container's network and image would provide.
    addresses = {
        "postgresql://bot@postgres:5432/bot": database,
        "redis://redis:6379/0": redis.url,
        "0.0.0.0": "127.0.0.1",
        "8000": str(port),
    }
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def here(words):
        return [addresses.get(word, word).replace(":8000/", f":{port}/") for word in words]

    def env(name):
        given = found[name]["environment"]
        own = {"PATH": path, "REPAIR_BOT_HOME": str(tmp_path / name)}
        return repo.environment() | own | dict(zip(given, here(given.values()), strict=True))

    def is_healthy(name):
        form, *check = here(found[name]["healthcheck"]["test"])
        assert form == "CMD"
        return subprocess.run(check, env=env(name), capture_output=True).returncode == 0

    assert not is_healthy("runner")
    for name in OWN:
        command, *arguments = here(found[name]["command"])
        assert command == "repair-bot"
        spawn("bot", *arguments, env=env(name))
    wait_for(lambda: is_healthy("web"))

    url, (title, body) = f"http://127.0.0.1:{port}", bugs.report_of("test_maps[1]")
    queued = requests.post(
        f"{url}/api/jobs",
        json={"id": "12", "title": title, "body": body},
        headers={"Authorization": "Bearer api-token"},
    ).json()
    with closing(Store(database)) as store, store.reading() as reader:
        wait_for(lambda: reader.job(queued["id"]).ended_at, 400)
        job = reader.job(queued["id"])
        wait_for(lambda: any(job.title.startswith("Scheduled") for job in reader.find()))

    assert (job.outcome, job.error) == ("fixed", None)
    assert [pull["html_url"] for pull in repo.pulls()] == [job.product]
    assert is_healthy("runner") and is_healthy("beat")
    page = requests.post(f"{url}/login", {"password": "password", "to": f"/jobs/{job.id}"})
    assert "collections.abc" in page.text
