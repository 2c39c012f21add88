"""Has the operator's agent work in a scratch clone, and hands in what it leaves changed."""

import json
import shlex
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fixers.wording import quoted
from workers.git import GitError
from workers.git.scratch import ScratchClone
from workers.repair.agents import tool_command
from workers.repair.agents.assignment import Ended
from workers.repair.agents.brief import fenced
from workers.repair.agents.process import MOST_OUTPUT, run_command
from workers.repair.agents.tools import SHARED, Toolbox, manual
from workers.repair.stop import Rejected
from workers.runner.folders import open_regular, tail_of
from workers.scratch import remove, scratch_folder

_HOW = f"""\
The current folder is a scratch clone. Edit its files and exit: what you leave changed is the
patch, so leave no scratch file. Do not run the repository's code yourself. Use these tools, which
run it in a sandbox on the right machine, with your edits. Call them from the shell, as in
`repair-bot-tool run_tests tests=tests/test_a.py tests=tests/test_b.py`.
{manual(SHARED)}"""
_SHARE_BEFORE_THE_GATE = 0.8
_MOST_FILES = 100
_LARGEST_FILE = 2 << 20
_OUTPUT_KEPT = 20_000


def delegate(tools: Toolbox[Any]) -> None:
    """Returns once a patch is accepted. Raises `Ended` and `OutOfTime`."""
    harness, assignment = tools.harness, tools.assignment
    with _scratch() as folder:
        try:
            clone = ScratchClone(harness.repository, harness.base, folder)
        except GitError as error:
            raise Ended(f"git could not make its clone: {quoted(str(error))}") from None
        for path, data in assignment.files.items():
            if not (clone.path / path).resolve().is_relative_to(clone.path.resolve()):
                raise Ended(f"{quoted(path)} lies behind a link that leaves the repository")
            (clone.path / path).parent.mkdir(parents=True, exist_ok=True)
            (clone.path / path).write_bytes(data)
        task = brief = f"{assignment.rules}\n\n{_HOW}\n\n{assignment.brief}\n"
        handed_in = [tools.files]
        while True:
            (folder / "brief").write_text(tools.show("repair-bot", brief), "utf-8", "replace")
            last_words = _run(tools, clone, folder)
            if tools.accepted is not None:
                return
            try:
                tools.files = _changed_files(clone, tools)
            except Rejected as why:
                tools.spend_round(answer := str(why))
            else:
                if tools.files == handed_in[0]:
                    raise Ended(f"it changed nothing{last_words}")
                if tools.files in handed_in:
                    raise Ended(f"its patch was rejected: {tools.objection}".rstrip("."))
                handed_in.append(tools.files)
                answer, is_accepted = tools.call("submit", {})
                if is_accepted:
                    return
            brief = f"{task}\n{fenced('The gate, on your last attempt', answer)}\n"


@contextmanager
def _scratch() -> Iterator[Path]:
    with scratch_folder("agent") as folder:
        for name in ("bin", "home", "tmp/calls"):
            (folder / name).mkdir(parents=True)
        words = (sys.executable, "-IS", tool_command.__file__, str(folder / "tmp/calls"))
        (folder / "bin/repair-bot-tool").write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        (folder / "bin/repair-bot-tool").chmod(0o755)
        yield folder


def _run(tools: Toolbox[Any], clone: ScratchClone, folder: Path) -> str:
    """Run the command once, and answer its calls. Returns a clause that quotes its last line."""
    harness, stop = tools.harness, threading.Event()
    harness.budget.check()
    seconds = harness.budget.left * _SHARE_BEFORE_THE_GATE

    def is_cancelled() -> bool:
        return stop.is_set() or harness.host.cancelled.is_set()

    try:
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(run_command, harness, folder, clone.path, seconds, is_cancelled)
            try:
                while not wait([running], 0.05).done and tools.accepted is None:
                    for call in sorted(folder.glob("tmp/calls/*.call")):
                        _answer(call, tools, clone)
            finally:
                stop.set()
    finally:
        output = tools.show("agent", tail_of(folder / "output", _OUTPUT_KEPT))
    if tools.accepted is not None:
        return ""
    last_line = output.strip().rpartition("\n")[2]
    last_words = f", and its output ends with {quoted(last_line)}" if last_line else ""
    status, exceeded, _ = running.result()
    if exceeded == "time":
        raise Ended(f"it was stopped when its time ran out, after {seconds:.0f} s")
    if exceeded == "output":
        raise Ended(f"it was stopped after more than {MOST_OUTPUT >> 20} MB of output")
    if exceeded:
        raise Ended(f"it was stopped at the machine's limit `{exceeded}`")
    if status:
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        raise Ended(f"it {how}{last_words}")
    return last_words


def _answer(call: Path, tools: Toolbox[Any], clone: ScratchClone) -> None:
    try:
        with open_regular(call) as file:
            name, arguments = json.loads(file.read(_LARGEST_FILE))
        tools.files = _changed_files(clone, tools)
        answer = tools.call(str(name), arguments, SHARED)
    except (Rejected, ValueError, TypeError) as why:
        answer = str(why), False
    remove(call)
    # The agent may have put anything in these places, or taken the folder away.
    with suppress(OSError), call.open("x") as file:
        json.dump(answer, file)
        file.flush()
        call.rename(call.with_suffix(".answer"))


def _changed_files(clone: ScratchClone, tools: Toolbox[Any]) -> dict[str, bytes]:
    try:
        paths = clone.touched()
    except GitError:
        raise Ended("it damaged its clone") from None
    if len(paths) > _MOST_FILES:
        raise Rejected(f"It changes {len(paths):,} files, and {_MOST_FILES} is the most.")
    files, base = {}, tools.harness.source
    for path in paths:
        file = clone.path / path
        if not file.is_file() or file.resolve() != file:
            raise Rejected(f"{path!a} is deleted or no plain file, and the bot only writes files.")
        tools.check_place(path)
        with open_regular(file) as stream:
            data = stream.read(_LARGEST_FILE + 1)
        if len(data) > _LARGEST_FILE:
            raise Rejected(f"{path!a} is larger than {_LARGEST_FILE >> 20} MB.")
        if path not in base or data != base.read(path):
            files[path] = data
    return files
