"""All of a repository's stages: those of its `test-db`, then those named in its settings."""

import posixpath
from collections import Counter
from collections.abc import Sequence

from bot.settings.stages import StageOptions, StagesOptions
from bot.stages.stage import Stage, StageTest
from bot.stages.yaml_lists import read_test_db
from fixers.errors import BadInput
from fixers.source import Source
from workers.waivers.entry import ListEntry, Unreadable, read_entry
from workers.waivers.roots import Roots

FOLDER = "test-db"


def read_stages(source: Source, options: StagesOptions, roots: Sequence[str] = ()) -> list[Stage]:
    """`roots` are the folders that the `test-db`'s ids start from, as for waivers."""
    paths = _list_files(source, options.test_db)
    blocks = [block for path in paths for block in read_test_db(path, source.read(path))]
    read = [(stage, *_entries(lines)) for stage, lines in blocks]
    ids = [target for _, entries, _ in read for entry in entries for target in entry.targets]
    listed = Roots(source, roots, paths[0] if paths else "", ids)
    stages = [_filled(stage, entries, unread, listed) for stage, entries, unread in read]
    from_top = Roots(source, ["."], "", ())
    stages += [_named(name, stage, from_top) for name, stage in options.named.items()]
    return _numbered(stages)


def _list_files(source: Source, folder: str | None) -> list[str]:
    lists = [path for path in source.paths if path.endswith((".yml", ".yaml"))]
    if folder is None:
        return [path for path in lists if FOLDER in path.split("/")]
    return [path for path in lists if path.startswith(f"{posixpath.normpath(folder)}/")]


def _entries(lines: Sequence[str]) -> tuple[list[ListEntry], list[str]]:
    entries, unread = [], []
    for line in lines:
        try:
            if entry := read_entry(line):
                entries.append(entry)
        except Unreadable as error:
            unread.append(f"{line}: {error}")
    return entries, unread


def _filled(
    stage: Stage,
    entries: list[ListEntry],
    unread: list[str],
    roots: Roots,
    minutes: float | None = None,
) -> Stage:
    tests = tuple(
        StageTest(
            text=entry.test,
            selection=roots.selection(entry.targets, entry.args),
            minutes=entry.minutes or minutes,
        )
        for entry in entries
    )
    return stage.model_copy(update={"tests": tests, "unread": tuple(unread)})


def _named(name: str, options: StageOptions, roots: Roots) -> Stage:
    entries, unread = _entries(options.tests)
    if unread:
        raise BadInput(f"Mend the tests of [stages.named.{name}]. {unread[0]}.")
    gpu = (options.gpu or "").strip("*")
    stage = Stage(
        name=name,
        gpu_types=(gpu,) if gpu else (),
        gpus=options.gpus,
        post_merge=options.post_merge,
        backend=options.backend,
    )
    return _filled(stage, entries, [], roots, options.timeout_minutes)


def _numbered(stages: list[Stage]) -> list[Stage]:
    """Gives a second stage of one name the ending `-2`, and so on."""
    seen: Counter[str] = Counter()
    named = []
    for stage in stages:
        seen[stage.name] += 1
        suffix = f"-{seen[stage.name]}" if seen[stage.name] > 1 else ""
        named.append(stage.model_copy(update={"name": stage.name + suffix}))
    return named
