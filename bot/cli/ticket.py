"""`repair-bot ticket show`."""

from typing import Annotated

import typer

from bot.cli.options import Json

app = typer.Typer()
commands = typer.Typer(help="Look at tickets.", no_args_is_help=True)
app.add_typer(commands, name="ticket")


@commands.command()
def show(
    file: Annotated[str, typer.Argument(help="The ticket; - for standard input.")],
    as_json: Json = False,
) -> None:
    """Print what the ticket's text alone says."""
    from bot.local.terminal import print_fields, print_json
    from bot.tickets.read import load_ticket

    ticket = load_ticket(file)
    fields = ticket.model_dump(mode="json", exclude={"text": True, "remark": {"text"}})
    if as_json:
        print_json(fields)
    else:
        place = fields.pop("remark") or {}
        place["warnings"] = fields.pop("warnings")
        print_fields(fields | {name: value for name, value in place.items() if value})
