"""The conversation with a language model: ask, run the tools that it calls, and ask again."""

from collections.abc import Iterator
from typing import Any

from workers.model_client import Json, ModelClient, ModelReply, NoReply
from workers.repair.agents.assignment import Ended
from workers.repair.agents.replies import TEXT_FORM, calls_in
from workers.repair.agents.tools import ALL, Toolbox, manual, schemas

_NO_CALL = "The reply has no whole tool call or SEARCH/REPLACE block."
_CUT_SHORT = (
    "The model's server read less than half of a question. Give it a larger context, as with "
    "`OLLAMA_CONTEXT_LENGTH=64000`."
)
_FEW_STEPS = 3


def converse(tools: Toolbox[Any]) -> None:
    """Returns once a patch is accepted. Raises `Ended` and `OutOfTime`."""
    harness, assignment, offered = tools.harness, tools.assignment, schemas(tools)
    options = harness.host.model
    client = ModelClient(options, tools.meter, harness.host.cancelled)
    rules = f"{assignment.rules}\n\nYour tools:\n{manual(ALL)}\n\n{TEXT_FORM}"
    messages: list[Json] = [
        {"role": "system", "content": tools.show("repair-bot", rules)},
        {"role": "user", "content": tools.show("repair-bot", assignment.brief)},
    ]
    for left in reversed(range(options.steps)):
        try:
            reply = client.ask(messages, harness.budget.left, offered)
        except NoReply as why:
            raise Ended(str(why)) from None
        if client.is_cut_short:
            harness.notes.append(_CUT_SHORT)
        tools.show("model", reply.content or "")
        messages.append({"role": "assistant", **reply.model_dump(exclude_none=True)})
        messages += _answers(reply, tools)
        if tools.accepted is not None:
            return
        if left == _FEW_STEPS:
            messages[-1]["content"] += f"\n\nYou have {left} replies left: submit, or give up."
    raise Ended(f"its {options.steps} step(s) are spent")


def _answers(reply: ModelReply, tools: Toolbox[Any]) -> Iterator[Json]:
    native = reply.tool_calls or []
    calls = [(call.function.name, call.function.arguments) for call in native]
    calls = calls or list(calls_in(reply.content or ""))
    if not calls and tools.files != tools.assignment.files:
        calls = [("submit", {})]
    answers, is_whole = [], True
    for name, arguments in calls:
        if tools.accepted is not None:
            return
        if name == "submit" and not is_whole:
            tools.spend_round("An edit did not apply.")
            answers.append("Nothing is handed in, as an edit failed. The other edits stay.")
            continue
        answer, worked = tools.call(name, arguments)
        is_whole &= worked or name not in ("edit", "write")
        answers.append(answer)
    if not calls:
        tools.spend_round(_NO_CALL)
        answers = [tools.show("repair-bot", f"{_NO_CALL} Go on, or call give_up.")]
    for call, answer in zip(native, answers, strict=False):
        yield {"role": "tool", "tool_call_id": call.id, "content": answer}
    if not native:
        yield {"role": "user", "content": "\n\n".join(answers)}
