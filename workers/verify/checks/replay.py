"""What the patch changes in replayed calls. A difference does not say which side is right."""

from collections.abc import Iterator

from fixers.wording import count, listing
from workers.verify.context import RunContext
from workers.verify.evidence import Check, Example, Finding
from workers.verify.replay.comparison import ComparedCall
from workers.verify.replay.doubts import doubtful
from workers.verify.replay.runs import replay_of
from workers.verify.replay.targets import product_changes

_MOST_EXAMPLES, _MOST_NOTES = 3, 6
_TEXTS = {
    "changed-behaviour": "It cures no test, but changes what `{}` does.",
    "admits-more": "`{}` now accepts a value that it refused, and that no failing test uses.",
    "beyond-the-culprit": "It changes a call of `{}` that the culprit did not change.",
    "unlike-last-good": "`{}` behaves neither as on the base nor as on the last good commit.",
}


def check(context: RunContext) -> Iterator[Finding | Check | Example]:
    replay = replay_of(context)
    if not replay.targets:
        if any(not change.is_empty for _, change in product_changes(context)):
            why = "it changes no older function, nor a name that one reads"
            yield Check(name="replayed", summary=f"No call was compared: {why}.")
        return
    calls = sorted(replay.calls, key=_plainest_first)
    doubts: dict[str, tuple[ComparedCall, Example]] = {}
    for kind, call, before in doubtful(calls, replay, context):
        if all(call is not other for other, _ in doubts.values()):
            doubts.setdefault(kind, (call, call.example(before)))
    for kind, (call, example) in doubts.items():
        path, name = call.target
        function = call.target.function_in(context.diff.after)
        line, text = function.lineno if function else None, _TEXTS[kind].format(name)
        yield Finding(check=kind, level="doubt", path=path, line=line, text=text, example=example)
    changed = [call for call in calls if call.visible(call.base, call.patch)]
    yield from _examples([example for _, example in doubts.values()], changed)
    notes = tuple(replay.gaps[:_MOST_NOTES])
    if not calls:
        yield Check(name="replayed", summary=" ".join(["No call was compared.", *notes]))
    else:
        yield Check(name="replayed", summary=_summary(calls, changed), notes=notes)


def _plainest_first(call: ComparedCall) -> tuple[bool, bool, bool, int]:
    is_odd = bool(call.change and call.change.aspect == "type")
    crashes = any(one.is_crash for one in (call.patch, call.base) if one)
    return bool(call.change), is_odd, crashes, len(call.patch.call)


def _examples(first: list[Example], changed: list[ComparedCall]) -> list[Example]:
    """The calls to show: the doubts' own, then one for each kind of difference, then others.

    A call with the same results as an earlier one is left out.
    """
    kinds: dict[object, Example] = {}
    rest = []
    for call in changed:
        if call.base:
            kind = (call.target, call.change and call.change.place, call.base.raised)
            rest.append(call.example(call.base))
            kinds.setdefault((kind, call.patch.raised), rest[-1])
    by_call: dict[str, Example] = {}
    endings = set()
    for example in first:
        by_call.setdefault(example.call, example)
    for example in (*kinds.values(), *rest):
        if (example.before, example.after) not in endings:
            endings.add((example.before, example.after))
            by_call.setdefault(example.call, example)
    return list(by_call.values())[:_MOST_EXAMPLES]


def _summary(calls: list[ComparedCall], changed: list[ComparedCall]) -> str:
    on_base = [call for call in calls if call.base]
    on_good = [call for call in calls if call.good]
    recorded = sum(call.change is None for call in calls)
    varied = ", the rest with one value varied" if recorded < len(calls) else ""
    summary = (
        f"Replayed {count(len(calls), 'call')} of {listing(call.target.name for call in calls)}: "
        f"{recorded} from the tests{varied}."
    )
    if on_base:
        summary += f" Of {len(on_base)} compared with the base, the patch changes {len(changed)}."
    if on_good:
        alike = sum(not call.visible(call.good, call.patch) for call in on_good)
        summary += f" Of {len(on_good)} compared with the last good commit, it matches {alike}."
    return summary
