"""Decides what a run can see, and builds the commands that isolate it."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from workers.runner.gpus import Gpu
from workers.runner.options import Level, Limits
from workers.runner.sandbox.grants import Access
from workers.runner.sandbox.interpreter import Interpreter
from workers.runner.sandbox.levels import BUBBLEWRAP, UNSHARE, can_size_tmpfs
from workers.runner.sandbox.libraries import library_folders

_SYSTEM = "/usr /bin /sbin /lib /lib32 /lib64 /sys /nix/store"
# The rest of /etc is left out: it holds keys, passwords and the service's own settings.
_ETC = (
    "alternatives ld.so.cache ld.so.conf ld.so.conf.d passwd group nsswitch.conf hosts localtime "
    "timezone os-release mime.types protocols services fonts ssl/certs ssl/openssl.cnf "
    "pki/tls/certs pki/ca-trust ca-certificates openmpi pmix* libibverbs.d OpenCL python3*"
)
_GPU_CONTROLS = ("/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools")
_MIG_CONTROLS = "/dev/nvidia-caps"
_INSIDE = Path("/run/repair-bot")
_TMP = Path("/tmp")


class Workspace(NamedTuple):
    """The folders and GPUs of one run."""

    tree: Path
    folder: Path
    """Holds `trial`, for the JSON files and the records, and `tmp`."""
    gpus: Sequence[Gpu]


class SandboxPaths(NamedTuple):
    """The paths as a run sees them."""

    root: Path
    guest: Path
    trial: Path
    tmp: Path
    caches: Path
    releases: Path


class Sandbox:
    def __init__(
        self,
        level: Level,
        scratch: Path,
        checkout: Path | None,
        interpreter: Interpreter,
        access: Access,
        limits: Limits,
    ) -> None:
        self.level, self.access, self.checkout = level, access, checkout
        self._scratch, self._limits = scratch, limits
        # At the checkout's own path, an editable install imports the scratch tree.
        self.root = checkout or (_INSIDE if level == "bubblewrap" else scratch) / "repository"
        self.guest = (_INSIDE if level == "bubblewrap" else scratch) / "guest"
        self._readable = _readable(interpreter, access, self.root)
        self.installed = [path for path in self._readable if path.is_relative_to(self.root)]
        """Folders inside the checkout that are not the repository's, such as a `.venv`."""
        for name in ("caches", "releases", "repository"):
            (scratch / name).mkdir()

    def view(self, workspace: Workspace) -> SandboxPaths:
        if self.level == "bubblewrap":
            shared = [_INSIDE / "caches", _INSIDE / "releases"]
            return SandboxPaths(self.root, self.guest, _INSIDE / "trial", _TMP, *shared)
        root = workspace.tree if self.level == "none" else self.root
        shared = [self._scratch / "caches", self._scratch / "releases"]
        return SandboxPaths(
            root, self.guest, workspace.folder / "trial", workspace.folder / "tmp", *shared
        )

    def command(self, workspace: Workspace, forks: bool = False) -> list[str]:
        """The sandbox's command prefix. A program that `forks` may make namespaces itself."""
        if self.level != "bubblewrap":
            return list(UNSHARE) if self.level == "unshare" else []
        words: list[str | Path] = [*BUBBLEWRAP, "--hostname", "localhost", "--cap-drop", "ALL"]
        if forks:
            for capability in ("SYS_ADMIN", "NET_ADMIN", "SETPCAP"):
                words += ["--cap-add", f"CAP_{capability}"]
            words += ["--bind", self._scratch, _INSIDE / "scratch"]
        if self.access.network:
            words += ["--share-net", "--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf"]
        words += [*_system_mounts(), "--proc", "/proc", "--dev", "/dev"]
        if not forks:  # Root could write the kernel's settings. A fork covers its own `/proc`.
            words += ["--ro-bind", "/proc/sys", "/proc/sys"]
            words += ["--ro-bind-try", "/proc/sysrq-trigger", "/proc/sysrq-trigger"]
        if can_size_tmpfs():
            words += ["--size", str(int(self._limits.shared_memory))]
        words += ["--tmpfs", "/dev/shm"]
        nodes = sorted(map(str, _nodes(workspace)))
        nodes += [_MIG_CONTROLS] * any(gpu.is_mig for gpu in workspace.gpus)
        for device in [*_GPU_CONTROLS, *nodes] if nodes else []:
            words += ["--dev-bind-try", device, device]
        words += ["--ro-bind", self._scratch / "guest", _INSIDE / "guest"]
        words += ["--ro-bind", self._scratch / "releases", _INSIDE / "releases"]
        words += ["--bind", self._scratch / "caches", _INSIDE / "caches"]
        for source, target in self._binds(workspace):
            words += ["--ro-bind" if source == target else "--bind", source, target]
        words += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/", "--"]
        return list(map(str, words))

    def confinement(
        self, workspace: Workspace, server: Workspace | None = None
    ) -> dict[str, Any] | None:
        """The isolation that the guest must set up: under `unshare`, and in a fork of `server`."""
        if self.level == "none" or (self.level == "bubblewrap" and server is None):
            return None
        binds = [(workspace.tree, self.root), *((path, path) for path in self.installed)]
        hidden = []
        if self.level == "bubblewrap" and server:
            hidden = [_INSIDE / "scratch"]
            binds = [
                (
                    source if source == target else hidden[0] / source.relative_to(self._scratch),
                    target,
                )
                for source, target in self._binds(workspace)
                if source != target or target.is_relative_to(_TMP) or target in self.installed
            ]
            binds += [(Path(os.devnull), node) for node in _nodes(server) - _nodes(workspace)]
        return {
            "binds": [list(map(str, bind)) for bind in binds],
            "hidden": list(map(str, hidden)),
            "network": self.access.network,
            "shared_memory": int(self._limits.shared_memory),
        }

    def _binds(self, workspace: Workspace) -> list[tuple[Path, Path]]:
        """Sources and targets, outer ones first. What keeps its own path is read-only."""
        view = self.view(workspace)
        own = [(workspace.folder / "tmp", view.tmp), (workspace.folder / "trial", view.trial)]
        binds = [*own, (workspace.tree, view.root), *((path, path) for path in self._readable)]
        return sorted(binds, key=lambda bind: len(bind[1].parts))


def _nodes(workspace: Workspace) -> set[Path]:
    return {Path(f"/dev/nvidia{gpu.minor}") for gpu in workspace.gpus}


@cache
def _system_mounts() -> list[str]:
    words = []
    for path in _SYSTEM.split():
        if os.path.islink(path):
            words += ["--symlink", os.readlink(path), path]
        elif os.path.exists(path):
            words += ["--ro-bind", path, path]
    for file in (file for pattern in _ETC.split() for file in Path("/etc").glob(pattern)):
        words += ["--ro-bind-try", str(file), str(file)]
    return words


def _readable(interpreter: Interpreter, access: Access, root: Path) -> list[Path]:
    """The interpreter with all that it imports, native libraries, and the settings' mounts."""
    sources = [*interpreter.path, *interpreter.editable]
    implied = [
        *interpreter.prefixes,
        *(link.parent for link in _links(interpreter.executable)),
        *(path for path in sources if not path.resolve().is_relative_to(root)),
        *(path for path in sources if path.name == "site-packages"),
        *library_folders(),
    ]
    too_wide = {root, _TMP, Path.home(), *Path.home().parents}
    wanted = [*(path for path in implied if path not in too_wide), *access.mounts]
    system = [Path(path) for path in _SYSTEM.split()]
    paths = {form for p in wanted if p.is_absolute() and p.exists() for form in (p, p.resolve())}
    kept: list[Path] = []
    for path in sorted(paths - {root}):
        covers = (outer for outer in (*system, *kept) if path.is_relative_to(outer))
        # The tree hides what an outer mount shows beneath it.
        if not any(c.is_relative_to(root) or not path.is_relative_to(root) for c in covers):
            kept.append(path)
    return kept


def _links(file: Path) -> list[Path]:
    """`file`, and each step from there to the real one."""
    if not file.is_symlink():
        return [file]
    return [file, *_links(Path(os.path.normpath(file.parent / file.readlink())))]
