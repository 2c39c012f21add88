"""Runs `action.yml` as GitHub's runner would, in a job whose pytest step has failed."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

from tests.forges.openapi import webhook_sample
from tests.repos import git

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


class Job:
    def __init__(self, repo, folder, event="push", ref="refs/heads/main"):
        """Checks `ref` out as actions/checkout does: one commit deep."""
        self.folder, self.workspace, self.temp = folder, folder / "work", folder / "temp"
        self.temp.mkdir(parents=True)
        git(folder, "init", "work")
        git(self.workspace, "remote", "add", "origin", repo.clone_url)
        git(self.workspace, "fetch", "--depth=1", "origin", ref)
        git(self.workspace, "checkout", "FETCH_HEAD")
        payload = webhook_sample(*(["pull_request", "opened"] if "pull" in event else ["push"]))
        payload["repository"]["default_branch"] = "main"
        (folder / "event.json").write_text(json.dumps(payload))
        self.github = {
            "event_name": event,
            "event_path": str(folder / "event.json"),
            "ref": ref,
            "sha": git(self.workspace, "rev-parse", "HEAD"),
            "repository": repo.name,
            "api_url": repo.api_url,
            "server_url": repo.github.url,
            "run_id": "77",
            "action_path": str(ROOT),
        }
        self.env = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "HOME": str(folder),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "RUNNER_TEMP": str(self.temp),
            "RUNNER_OS": "Linux",
            "RUNNER_ENVIRONMENT": "self-hosted",
            **{f"GITHUB_{name.upper()}": value for name, value in self.github.items()},
        }
        self.context = {"github": self.github | {"event": payload, "token": repo.token}}
        self.summary, self.log, self.variables = "", "", {}

    def pytest(self, *arguments):
        command = [sys.executable, "-m", "pytest", *arguments]
        assert subprocess.run(command, cwd=self.workspace, env=self.env).returncode

    def action(self, installed=True, job_env=(), **given):
        """Its outputs, or None if a step fails. `variables` gets the environment of each step."""
        if installed:
            (self.temp / "repair-bot").symlink_to(sys.prefix)
        assert given.keys() <= ACTION["inputs"].keys()
        defaults = {k: self._filled(v.get("default", "")) for k, v in ACTION["inputs"].items()}
        self.env |= dict(job_env)
        self.context |= {"env": dict(job_env), "inputs": defaults | given, "steps": {}}
        for step in ACTION["runs"]["steps"]:
            if self.value(step.get("if", "'true'")):
                is_setup = step.get("uses", "").startswith("actions/setup-python@")
                outputs = {"python-path": sys.executable} if is_setup else self._run(step)
                if outputs is None:
                    return None
                self.context["steps"][step.get("id")] = {"outputs": outputs}
        return {name: self._filled(output["value"]) for name, output in ACTION["outputs"].items()}

    def value(self, expression):
        """Of as much of Actions' expression language as the action uses."""

        def looked_up(name):
            found = self.context
            for part in name[0].split("."):
                found = (found or {}).get(part)
            return repr("" if found is None else found)

        python = " ".join(expression.replace("&&", "and").replace("||", "or").split())
        return eval(
            re.sub(r"\b(env|(github|inputs|steps)\.[\w.-]+)", looked_up, python),
            {"format": str.format, "toJSON": json.dumps},
        )

    def _filled(self, text):
        return re.sub(r"\$\{\{(.*?)\}\}", lambda found: self.value(found[1]), text)

    def _run(self, step):
        assert step["shell"] == "bash"
        assert "${{" not in step["run"], "a value in a script can inject commands"
        files = {name: self.folder / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        for file in files.values():
            file.write_text("")
        env = self.env | {name: self._filled(value) for name, value in step["env"].items()}
        self.variables[step["name"]] = env
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.workspace / self._filled(step["working-directory"]),
            env=env | {name: str(file) for name, file in files.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.log += done.stdout
        self.summary += files["GITHUB_STEP_SUMMARY"].read_text()
        print(done.stdout, files["GITHUB_STEP_SUMMARY"].read_text())
        lines = files["GITHUB_OUTPUT"].read_text().splitlines()
        return None if done.returncode else dict(line.split("=", 1) for line in lines)
