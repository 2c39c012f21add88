"""The fork servers of a job: one for each hash seed and set of variables."""

import json
import socket
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from workers.runner.execution import dependencies
from workers.runner.execution.launcher import Launcher, reap
from workers.runner.execution.seeds import FIRST_FRESH, WARM_HASH_SEEDS, hash_seed
from workers.runner.execution.sessions import Session
from workers.runner.gpus import Gpu
from workers.runner.results.records import Records

_MOST_IDLE = 3
_MOST_MISSES = 3
_MANY_IMPORTS = 50
"""If a run still imports this many installed modules, the servers may preload them."""
_LOADED_ON_FIRST_USE = frozenset({"torch.distributed.tensor"})
"""`assert_close` imports it, which takes longer than most tests."""

_Key = tuple[tuple[str, str], ...]


class ForkServer:
    def __init__(self, launcher: Launcher, gpus: Sequence[Gpu], env: Mapping[str, str]) -> None:
        self.preload: dict[str, list[str]] = {}
        self.users = 0
        with ExitStack() as stack:
            self.workspace = stack.enter_context(
                launcher.workspace(launcher.scratch / "repository", gpus)
            )
            self._control, theirs = socket.socketpair()
            stack.enter_context(self._control)
            with theirs:
                self._process = launcher.spawn(self.workspace, "server", theirs, env)
            self._stack = stack.pop_all()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def fork(self, channel: socket.socket) -> None:
        with suppress(ConnectionError):  # If it is gone, the supervisor gets no answer.
            socket.send_fds(self._control, [b"!"], [channel.fileno()])

    def warm_up(self) -> None:
        """Have it import `preload` now, with no run waiting for that."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.sendall(json.dumps({"preload": self.preload}).encode() + b"\n")
            self.fork(theirs)

    def close(self) -> None:
        self._control.close()
        reap(self._process, seconds=0.2)
        self._stack.close()


class ForkServers:
    def __init__(self, launcher: Launcher, gpus: Sequence[Gpu], slots: int) -> None:
        self._launcher, self._gpus, self._slots = launcher, gpus, slots
        self._servers: dict[_Key, ForkServer] = {}
        self._modules: dict[str, None] = {}
        self._ever_own: set[str] = set()
        self._scanned: set[object] = set()
        self._missed: dict[tuple[str, ...], list[str]] = {}
        self._misses: Counter[str] = Counter()
        self._lock = threading.Lock()
        self.are_unsafe = False

    @property
    def are_worth_keeping(self) -> bool:
        are_alive = all(server.is_alive for server in self._servers.values())
        return bool(self._modules) and are_alive and not self.are_unsafe

    def start_anew(self) -> set[Path]:
        """Before another job. Gives the folders that the servers themselves use."""
        self._scanned, self._missed, self._misses = set(), {}, Counter()
        workspaces = (server.workspace for server in self._servers.values())
        return {path for workspace in workspaces for path in (workspace.folder, workspace.tree)}

    def suit(self, session: Session) -> bool:
        """Not if a preloaded dependency is part of that tree, as it may be in an old commit."""
        with self._lock:
            self._ever_own.update(session.version.own_names)
            return all(n.partition(".")[0] not in session.version.own_names for n in self._modules)

    @contextmanager
    def serving(self, session: Session) -> Iterator[ForkServer]:
        with self._lock:
            is_first = not self._scanned
            self._scan(session)
            self._add(session, self._missed.pop(session.plan.tests, []))
            server = self._server(session, hash_seed(session.seed))
            server.users += 1
            # Repeats will want the other hash seed, and a core is free to import it meanwhile.
            if is_first and self._modules and self._slots > 1 and session.seed < FIRST_FRESH:
                for other in set(WARM_HASH_SEEDS) - {hash_seed(session.seed)}:
                    self._server(session, other).warm_up()
            for idle in [key for key, s in self._servers.items() if not s.users][:-_MOST_IDLE]:
                self._servers.pop(idle).close()
        try:
            yield server
        finally:
            with self._lock:
                server.users -= 1

    def learn(self, session: Session, records: Records) -> None:
        """Note the modules that a run imported and the scan of the source missed.

        They are preloaded only when needed again, or other trials would wait for nothing.
        """
        names = [name for event in records.of("finished") for name in event["installed"]]
        if len(names) >= _MANY_IMPORTS:
            # Such as `torch._dynamo`, which no test imports, so no missing import is hidden.
            private = [name for name in names if name.count(".") == name.count("._") == 1]
            missed = [*(name for name in names if "." not in name), *private]
            missed += _LOADED_ON_FIRST_USE.intersection(names)
            with self._lock:
                self._missed[session.plan.tests] = missed
                self._misses.update(missed)
                self._add(session, [name for name in missed if self._misses[name] >= _MOST_MISSES])

    def close(self) -> None:
        with self._lock:
            self._close()

    def _close(self) -> None:
        self._modules = {}
        while self._servers:
            self._servers.popitem()[1].close()

    def _scan(self, session: Session) -> None:
        version, key = session.version, session.code or session.plan.tests
        if key in self._scanned:
            return
        if session.code is None:
            names = dependencies.of_tests(version, session.plan.tests)
        else:
            names = dependencies.of_snippet(version, session.code)
            if not names:
                return
        # A submodule that other tests load would hide a missing import from the first ones.
        loaded = {name for name in self._modules if name.count(".") > name.count("._")}
        if not self._scanned and not loaded.issubset([*names, *_LOADED_ON_FIRST_USE]):
            self._close()  # They are an earlier job's.
        self._add(session, [name.partition(".")[0] for name in names] if self._scanned else names)
        self._scanned.add(key)

    def _add(self, session: Session, names: Sequence[str]) -> None:
        installed = (name for name in names if dependencies.is_installed(session.version, name))
        self._modules |= dict.fromkeys(
            n for n in installed if n.partition(".")[0] not in self._ever_own
        )

    def _server(self, session: Session, seed: int) -> ForkServer:
        # The bot's own variables only tell trials apart, and each fork is given its own.
        env = {k: v for k, v in session.plan.env.items() if not k.startswith("REPAIR_BOT_")}
        env["PYTHONHASHSEED"] = str(seed)
        key = tuple(sorted(env.items()))
        server = self._servers.pop(key, None) or ForkServer(self._launcher, self._gpus, env)
        self._servers[key] = server  # Last in the order of use.
        server.preload = {"modules": list(self._modules), "own": list(session.version.own_names)}
        return server
