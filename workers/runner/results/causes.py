"""Follows a failure from what pytest saw down into the process where it began."""

import os
from collections.abc import Sequence

from fixers.problem import Failure, Phase, Raised
from workers.failures import tracebacks
from workers.failures.signature import signature
from workers.runner.results.records import Event, Records

# Errors that no child process's failure can cause.
_OWN_FAULTS = frozenset({"NameError", "UnboundLocalError", "ImportError", "SyntaxError"})
# What other processes raise after one has died.
_KNOCK_ON_ERRORS = frozenset({"ConnectionError", "EOFError", "BrokenBarrierError", "DistError"})
_TEXT_CARRIERS = frozenset({"RemoteTraceback", "_RemoteTraceback"})


class Causes:
    def __init__(self, records: Records, relative: tracebacks.Relative) -> None:
        self._records, self._relative = records, relative

    def failure(
        self, test: str, test_number: int, phase: Phase, seen: Sequence[Raised], output: str
    ) -> Failure:
        """`seen` is the chain in pytest's own process."""
        below = self._in_descendants(test_number, seen) or self._in_text(test_number, seen, output)
        chain = (*(r for r in seen if not below or r.type not in _TEXT_CARRIERS), *below)
        return Failure(
            test=test,
            phase=phase,
            chain=chain,
            signature=signature(chain, output),
            swallowed=self._swallowed(test_number, chain),
            executed=self._records.executed(0, test_number),
            output=output,
        )

    def stacks(self, kind: str, message: str) -> list[Raised]:
        """Each process's stack, from pytest's own down to the deepest in the repository."""
        ranks = self._ranks()
        dumps = [
            self._raised({"type": kind, "message": message, "frames": frames}, process, ranks)
            for process in self._records.processes
            if not tracebacks.fatal_signal(text := self._records.stacks.get(process, ""))
            and (frames := tracebacks.dumped_stack(text, self._relative))
        ]
        last = {event["process"]: [event["frame"]] for event in self._records.of("left")}
        gone = {r: p for p, r in ranks.items() if r not in (dump.rank for dump in dumps)}
        for process in gone.values() if dumps else ():
            fields = {"type": "Exit", "message": "it had ended", "frames": last.get(process, ())}
            dumps.append(self._raised(fields, process, ranks))
        # Ranks start in any order, but the last link must be the same in every run.
        dumps.sort(
            key=lambda r: (
                bool(r.process),
                r.type == kind and any(f.in_repository for f in r.frames),
                -(r.rank or 0),
            )
        )
        return dumps or [Raised(type=kind, message=message)]

    def crash(self, process: str) -> Raised | None:
        text = self._records.stacks.get(process, "")
        if (fatal := tracebacks.fatal_signal(text)) is None:
            return None
        frames = tracebacks.dumped_stack(text, self._relative)
        return Raised(type=fatal[0], message=fatal[1], frames=frames, process=self._label(process))

    def _ranks(self) -> dict[str, int]:
        """Those of the running test, and of pytest's own processes under a launcher."""
        records = self._records
        now = max((event["test_number"] for event in records.of("started")), default=0)
        return {
            event["process"]: int(event["rank"])
            for event in (*records.of("process"), *records.of("rank"))
            if str(event.get("rank")).isdecimal()
            and (event["test_number"] == now or event["process"] in records.sessions)
        }

    def _in_descendants(self, test_number: int, seen: Sequence[Raised]) -> list[Raised]:
        if _is_a(seen[-1], _OWN_FAULTS) and not seen[-1].process:
            return []
        errors = [
            error for error in self._errors(test_number) if not self._was_expected(error, seen)
        ]
        if not errors:
            return []
        first = min(
            errors,
            key=lambda e: (not e["fatal"], _is_a(self._chain(e)[-1], _KNOCK_ON_ERRORS), e["time"]),
        )
        # A child that only logged its error is still the cause of a parent that died of it.
        logged = (e for e in errors if first["process"] in self._ancestry(e["process"])[:-1])
        first = next((e for e in logged if _is_quoted(self._chain(e), self._chain(first))), first)
        fatal_errors = {error["process"]: error for error in errors if error["fatal"]}
        above = [
            fatal_errors[p] for p in self._ancestry(first["process"])[:-1] if p in fatal_errors
        ]
        chain = [raised for error in (*above, first) for raised in self._chain(error)]
        return [raised for raised in chain if raised.type not in _TEXT_CARRIERS]

    def _errors(self, test_number: int) -> list[Event]:
        crashes = [
            {**start, "fatal": True, "time": float("inf"), "chain": [crash.model_dump()]}
            for start in self._records.of("process", test_number)
            if start["process"] not in self._records.sessions
            and (crash := self.crash(start["process"]))
        ]
        return [*self._records.of("error", test_number), *crashes]

    def _was_expected(self, error: Event, seen: Sequence[Raised]) -> bool:
        """Whether the test accepted this error, and then failed on something else."""
        if _is_quoted(self._chain(error), seen):
            return False
        test_number = error["test_number"]
        since = self._records.processes.get(error["process"], error)["time"]
        since = since if error["time"] == float("inf") else error["time"]
        return any(event["time"] > since for event in self._records.of("expected", test_number))

    def _in_text(self, test_number: int, seen: Sequence[Raised], output: str) -> list[Raised]:
        """For a child that could not be watched, such as `python -I`."""
        texts = [seen[-1].message]
        launched = self._records.of("launch", test_number)
        watched = self._records.of("process", test_number)
        if len(launched) > len(watched) and not _is_a(seen[-1], _OWN_FAULTS):
            texts.append(output)
        for text in texts:
            chain = tracebacks.last_traceback(text, self._relative)
            if any(frame.in_repository for raised in chain for frame in raised.frames):
                return [raised.model_copy(update={"process": "output"}) for raised in chain]
        return []

    def _swallowed(self, test_number: int, chain: Sequence[Raised]) -> tuple[Raised, ...]:
        heads = {raised.process: _identity(raised) for raised in reversed(chain)}
        events = self._records.of("exception", test_number)
        caught = (self._raised(event["raised"], event["process"]) for event in events)
        return tuple(raised for raised in caught if _identity(raised) not in heads.values())

    def _chain(self, error: Event) -> list[Raised]:
        return [self._raised(link, error["process"]) for link in error["chain"]]

    def _raised(self, fields: Event, process: str, ranks: dict[str, int] | None = None) -> Raised:
        rank = (ranks or {}).get(process)
        return Raised.model_validate({**fields, "process": self._label(process), "rank": rank})

    def _ancestry(self, process: str) -> list[str]:
        """The processes from the first down to this one."""
        line = [process]
        while (
            parent := self._records.processes.get(line[0], {}).get("parent")
        ) and parent not in line:
            line.insert(0, parent)
        return line

    def _label(self, process: str) -> str:
        if process in self._records.sessions:
            return ""
        start = self._records.processes.get(process, {})
        words = [word for word in start.get("argv", ())[1:] if not word.startswith("-")]
        named = words and len(words[0].split()) == 1 and words[0] != "_repair_bot_guest"
        program = os.path.basename(words[0]) if named else "python"
        return program if start.get("rank") is None else f"{program}, rank {start['rank']}"


def _is_a(raised: Raised, types: frozenset[str]) -> bool:
    return not types.isdisjoint((raised.type, *raised.bases))


def _is_quoted(chain: Sequence[Raised], by: Sequence[Raised]) -> bool:
    words = chain[0].message.strip().partition("\n")[0]
    return bool(words) and any(words in raised.message for raised in by)


def _identity(raised: Raised) -> tuple[object, ...]:
    return raised.type, raised.message, [(frame.path, frame.line) for frame in raised.frames[-1:]]
