"""Chooses the stages that a run's flags ask for."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from bot.commands import grammar as flags
from bot.commands.parser import Command
from bot.settings.repository import RepositorySettings
from bot.settings.validation import suggestion
from bot.stages.catalog import read_stages
from bot.stages.stage import Stage, StageTest
from fixers.errors import BadInput
from fixers.node_ids import file_of, holds
from fixers.source import Source
from workers.retest.platforms import is_platform_of
from workers.waivers.roots import Roots, Selection

_CONTRADICTIONS = (
    (flags.NO_MULTI_GPU, flags.ONLY_MULTI_GPU),
    (flags.NO_MULTI_GPU, flags.ADD_MULTI_GPU),
    (flags.QA_VERIFY, flags.STAGE_LIST),
    (flags.QA_VERIFY, flags.EXTRA_STAGE),
    (flags.QA_VERIFY, flags.ADD_MULTI_GPU),
    (flags.QA_VERIFY, flags.POST_MERGE),
)


def chosen_stages(
    command: Command, settings: RepositorySettings, base: Source, head: Source
) -> list[Stage]:
    """Stages are those of `base`. `head` only tells where the ids in the command lie."""
    for one, other in _CONTRADICTIONS:
        if one in command and other in command:
            raise BadInput(f"Give `{one.name}` or `{other.name}`, but not both.")
    known = read_stages(base, settings.stages, settings.waivers.roots)
    known = [stage for stage in known if stage.tests or stage.unread] or [_whole_suite(settings)]
    if command.tests:
        roots = Roots(head, settings.waivers.roots, "", command.tests)
        ids = (t if file_of(t) in head else roots.resolve(t) or t for t in command.tests)
        stages = [stage for id in ids for stage in _for_test(id, known, command)]
    else:
        usual = _narrowed(_usual(command, known, settings.commands.multi_gpu_on_request), command)
        extra = _named(command.names(flags.EXTRA_STAGE), known)
        stages = list({stage.name: stage for stage in (*extra, *usual)}.values())
    if not stages:
        raise BadInput(f"That selects no stage. {suggestion('', (s.name for s in known))}")
    return stages


def _whole_suite(settings: RepositorySettings) -> Stage:
    selection = Selection(tests=(), args=settings.repair.suite)
    return Stage(name="all", tests=(StageTest(text="", selection=selection),))


def _usual(command: Command, known: Sequence[Stage], multi_gpu_on_request: bool) -> list[Stage]:
    timely = [stage for stage in known if flags.POST_MERGE in command or not stage.post_merge]
    if flags.STAGE_LIST in command:
        stages = _named(command.names(flags.STAGE_LIST), known)
        stages += [stage for stage in timely if stage.post_merge]
    elif multi_gpu_on_request and flags.ONLY_MULTI_GPU not in command:
        stages = [stage for stage in timely if not _is_multi_gpu(stage)]
    else:
        stages = timely
    return stages + [s for s in timely if flags.ADD_MULTI_GPU in command and _is_multi_gpu(s)]


def _named(patterns: Sequence[str], known: Sequence[Stage]) -> list[Stage]:
    stages = []
    for pattern in patterns:
        found = [stage for stage in known if fnmatchcase(stage.name.lower(), pattern.lower())]
        if not found:
            hint = suggestion(pattern, (stage.name for stage in known))
            raise BadInput(f"There is no stage `{pattern}`. {hint}")
        stages += found
    return stages


def _narrowed(stages: Sequence[Stage], command: Command) -> list[Stage]:
    backends = [name.lower() for name in command.names(flags.BACKEND)]
    kept = [
        stage
        for stage in stages
        if (not backends or (stage.backend or "").lower() in backends)
        and (flags.NO_MULTI_GPU if _is_multi_gpu(stage) else flags.ONLY_MULTI_GPU) not in command
    ]
    wanted = command.names(flags.GPU_TYPE)
    return [there for gpu in wanted for there in _on_gpu(kept, gpu)] if wanted else kept


def _on_gpu(stages: Sequence[Stage], gpu: str) -> list[Stage]:
    """The stages that are for this GPU type or for any, each bound to it."""
    found = [
        stage.model_copy(update={"gpu_types": (gpu,), "name": _name_on(stage, gpu)})
        for stage in stages
        if not stage.gpu_types or any(is_platform_of(own, gpu) for own in stage.gpu_types)
    ]
    if stages and not found:
        known = {own.lower() for stage in stages for own in stage.gpu_types}
        raise BadInput(f"No selected stage runs on `{gpu}`. {suggestion(gpu, known)}")
    return found


def _name_on(stage: Stage, gpu: str) -> str:
    return stage.name if len(stage.gpu_types) == 1 else f"{stage.name} on {gpu}"


def _for_test(test: str, known: Sequence[Stage], command: Command) -> list[Stage]:
    """One run on each GPU type that lists the test, with the fewest GPUs that it is listed for."""
    selection = Selection(tests=(test,))
    listings = [
        stage.model_copy(update={"tests": (entry.model_copy(update={"selection": selection}),)})
        for stage in sorted(known, key=lambda stage: stage.gpus or 0)
        for entry in stage.tests
        if any(holds(listed, test) or holds(test, listed) for listed in entry.selection.tests)
    ] or [Stage(name=test, tests=(StageTest(text=test, selection=selection),))]
    if flags.GPU_TYPE in command:
        # A test may be tried on a type that no stage lists it for.
        listings = [stage.model_copy(update={"gpu_types": ()}) for stage in listings]
    by_type: dict[str, Stage] = {}
    for stage in _narrowed(listings, command):
        gpu = " or ".join(stage.gpu_types).upper()
        own = {"name": f"{test} on {gpu}" if gpu else test, "post_merge": False, "unread": ()}
        by_type.setdefault(gpu, stage.model_copy(update=own))
    return list(by_type.values())


def _is_multi_gpu(stage: Stage) -> bool:
    return (stage.gpus or 0) > 1
