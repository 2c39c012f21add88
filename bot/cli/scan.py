"""`repair-bot scan`: lists the checks that provably cannot fire."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from bot.files import read_file
from fixers.errors import BadInput

app = typer.Typer()


@app.command()
def scan(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Python files or folders.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON array.")] = False,
) -> None:
    """List the checks that provably cannot fire. Reads the code, and never runs or changes it."""
    from fixers.analysis.dead_checks.scan import scan as dead_places
    from fixers.source import Source, is_test_path

    found, count = [], 0
    for root, files in _by_root(paths).items():
        around = {
            f
            for top in {root / f.relative_to(root).parts[0] for f in files}
            for f in _python_files(top)
        }
        names = {file.relative_to(root).as_posix(): file for file in sorted(around | set(files))}
        contents = {name: read_file(file, _shown(file)) for name, file in names.items()}
        source = Source(names, contents.__getitem__)
        wanted = [
            name
            for name, file in names.items()
            if file in files and (files[file] or not is_test_path(name))
        ]
        for name in wanted:
            if error := source[name].syntax_error:
                typer.echo(
                    f"{_shown(names[name])}: skipped, as it does not parse: {error}", err=True
                )
        count += len(wanted)
        for place in dead_places(source, wanted):
            found.append(place.model_dump() | {"path": _shown(names[place.path])})
            if not as_json:
                typer.echo(
                    "{path}:{line}: `{check}` in {function} cannot fire, given {why}".format(
                        **found[-1]
                    )
                )
    if as_json:
        typer.echo(json.dumps(found, indent=2))
    else:
        typer.echo(f"Dead checks: {len(found)}. Files read: {count}.", err=True)


def _by_root(paths: list[Path]) -> dict[Path, dict[Path, bool]]:
    """The files under each folder that imports start from, and whether each was named itself."""
    found: dict[Path, dict[Path, bool]] = {}
    for given in paths:
        path = given.resolve()
        if not path.exists():
            raise BadInput(f"{given} does not exist: give a Python file or a folder.")
        if not (files := _python_files(path)):
            raise BadInput(f"{given} holds no Python code: give a .py file or a folder with some.")
        root = path if path.is_dir() else path.parent
        while (root / "__init__.py").exists() and root != root.parent:
            root = root.parent
        for file in files:
            found.setdefault(root, {})[file] = file == path or found.get(root, {}).get(file, False)
    return found


def _python_files(path: Path) -> list[Path]:
    """Hidden folders and virtual environments below `path` are left out."""
    if not path.is_dir():
        return [path] if path.suffix == ".py" else []
    found = []
    for folder, folders, names in os.walk(path):
        folders[:] = [
            n for n in folders if n[0] != "." and not Path(folder, n, "pyvenv.cfg").exists()
        ]
        found += [Path(folder, name) for name in names if name.endswith(".py")]
    return [file for file in found if file.is_file()]


def _shown(file: Path) -> str:
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)
