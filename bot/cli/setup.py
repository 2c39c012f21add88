"""`repair-bot init` and `repair-bot doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options
from fixers.errors import BadInput

app = typer.Typer()


@app.command()
def init(
    repo: options.Repo = Path(),
    force: Annotated[bool, typer.Option("--force", help="Replace settings that exist.")] = False,
) -> None:
    """Write commented settings for a repository, from what its files show."""
    from bot.settings.reference import as_toml
    from bot.settings.repository import FILE
    from bot.setup.first_settings import findings, settings_text
    from workers.git import Repository
    from workers.snapshot import source_at

    repository = Repository.around(repo)
    found = findings(source_at(repository, repository.resolve("HEAD")))
    path = repository.path / FILE
    try:
        if force:
            # It may be a link, to anywhere.
            path.unlink(missing_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(settings_text(found))
    except FileExistsError:
        raise BadInput(f"{path} exists: edit it, or replace it with --force.") from None
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}.") from None
    print(f"Wrote {path}", *(f"  {name} = {as_toml(v)}" for name, v in found.items()), sep="\n")
    print("Commit it, then run `repair-bot doctor`.")


@app.command()
def doctor(
    repo: options.Repo = Path(),
    python: options.Python = None,
    env: options.Env = None,
    as_json: options.Json = False,
) -> None:
    """Check all that the bot needs, and say how to mend it. Exits with 1 if a check fails."""
    from bot.local.terminal import print_json, print_table
    from bot.markdown import printable
    from bot.setup.doctor import Doctor

    found = [one._replace(text=printable(one.text)) for one in Doctor(repo, python, env).findings()]
    if as_json:
        print_json([finding._asdict() for finding in found])
    else:
        print_table(("Check", "State", "What was seen"), found)
    raise typer.Exit(any(finding.state == "failed" for finding in found))
