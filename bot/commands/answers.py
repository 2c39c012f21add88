"""The commands that are answered at once, and start no job: `help` and `status`."""

from collections.abc import Collection

from bot.commands import records
from bot.commands.call import CommandCall
from bot.commands.grammar import Verb
from bot.commands.replies import Progress, progress_of, render
from bot.service.served import ServedRepository

_JOBS_SHOWN = 10


def help_text(
    served: ServedRepository,
    branch: str | None,
    verbs: Collection[Verb],
    prefix: str,
    why: str = "",
) -> str:
    return render(served, branch, "command_help.md.j2", verbs=list(verbs), prefix=prefix, why=why)


def show_help(call: CommandCall) -> None:
    text = help_text(call.served, call.base.branch, call.verbs, call.base.settings.commands.prefix)
    call.served.forge.say(call.issue.number, call.key, text)


def status(call: CommandCall) -> None:
    head, name = call.pull and call.pull.head, call.base.settings.commands.status_name
    with call.work.store.reading() as reader:
        entries = call.earlier(reader)[:_JOBS_SHOWN]
        jobs = [progress_of(call.service, reader, entry) for entry in entries]
        decider: Progress | None = None
        if head and (entry := records.decider(reader, call.served.name, head, name)):
            decider = progress_of(call.service, reader, entry)
    facts = {"head": head, "decider": decider, "jobs": jobs}
    text = render(call.served, call.base.branch, "command_status.md.j2", **facts)
    call.served.forge.say(call.issue.number, call.key, text)
