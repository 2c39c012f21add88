"""Finds the best sandbox that works on this machine, and says what stops a better one."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

from fixers.errors import BadInput
from workers.runner.options import Level, MachineOptions

BUBBLEWRAP = ("bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--as-pid-1")
UNSHARE = ("unshare", "--user", "--map-root-user", "--mount")
_TEST_COMMANDS: dict[Level, tuple[str, ...]] = {
    "bubblewrap": (*BUBBLEWRAP, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "true"),
    "unshare": (*UNSHARE, "--net", "--pid", "--fork", "--mount-proc", "true"),
}
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_MANUAL = "see `When bubblewrap fails` in docs/runner.md"


@cache
def best_level() -> Level:
    return next((level for level in _TEST_COMMANDS if not trouble_with(level)), "none")


def choose_level(machine: MachineOptions, untrusted: bool) -> Level:
    level = machine.sandbox or best_level()
    if level not in ("none", best_level()) and (trouble := trouble_with(level)):
        raise BadInput(f"The {level} sandbox does not work here. {trouble} Or unset `sandbox`.")
    if untrusted and level != "bubblewrap" and not machine.allow_unsandboxed:
        raise BadInput(
            "Unmerged code runs only under bubblewrap, which this runner lacks: "
            "install it, or set `allow_unsandboxed`."
        )
    return level


def trouble_with(level: Level) -> str | None:
    """The program's own error and the way out; None if it works."""
    command = _TEST_COMMANDS[level]
    if shutil.which(command[0]) is None:
        return f"There is no `{command[0]}`: install {level}."
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode == 0:
        return None
    said = " ".join(done.stderr.split()) or f"status {done.returncode}"
    if "mount proc" in said or "mount /proc" in said:
        way = f"A mount covers part of /proc, as NVIDIA's container runtime makes one: {_MANUAL}"
    elif _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1":
        way = f"AppArmor restricts user namespaces, as on Ubuntu 24.04: {_MANUAL}"
    else:
        way = "Allow user namespaces, also in a container's seccomp profile"
    return f"It says `{said}`. {way}."


@cache
def can_size_tmpfs() -> bool:
    """bubblewrap has `--size` from 0.7 on."""
    return b"--size " in subprocess.run(["bwrap", "--help"], capture_output=True).stdout
