"""The service's processes, started again when they end, as a supervisor would."""

import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
_CANNOT_START = 2
"""The exit status of a process that finds the job store down."""


@dataclass
class Member:
    role: str
    arguments: tuple
    env: dict
    log: Path
    process: subprocess.Popen = None
    is_struck: bool = False

    def start(self):
        self.is_struck = False
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "bot", *self.arguments],
                cwd=ROOT,
                env=self.env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def end(self, how, with_children=False):
        self.is_struck = True
        (os.killpg if with_children else os.kill)(self.process.pid, how)

    def is_called(self, name):
        return f"-{self.process.pid}-" in name


class Fleet:
    def __init__(self, logs):
        self.logs, self.members, self.crashes = logs, [], []

    def add(self, role, *arguments, env):
        log = self.logs / f"{role}-{len(self.members)}.log"
        self.members.append(Member(role, arguments, env, log))
        self.members[-1].start()

    def of(self, role):
        return [member for member in self.members if member.role == role]

    def revive(self):
        for member in self.members:
            if member.process.poll() is not None:
                if not member.is_struck and member.process.returncode != _CANNOT_START:
                    self.crashes.append(f"{member.log.name}: exit {member.process.returncode}")
                member.start()

    def stop(self):
        for member in self.members:
            member.process.terminate()
        for member in self.members:
            try:
                member.process.wait(60)
            except subprocess.TimeoutExpired:
                self.crashes.append(f"{member.log.name}: did not stop")
                member.process.kill()
                member.process.wait()


def processes_in(folder):
    """The commands of those that name `folder`, as every sandbox, test run and git command does."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if f"{folder}/" in (command := " ".join(process.cmdline())):
                found.append(command)
    return found
