"""Lists what is public, one fact a line, and says which facts of a record no longer hold."""

import inspect
import re
import tempfile
import typing
from contextlib import closing
from importlib.metadata import entry_points
from importlib.resources import files

from fastapi import FastAPI
from fastapi.testclient import TestClient
from pydantic import BaseModel
from typer.main import get_command

from bot.cli import build
from bot.commands.feature import COMMANDS
from bot.forge.credentials import Credentials
from bot.forge_worker.features import handlers
from bot.settings.repository import RepositorySettings, presets
from bot.settings.service import PREFIX, ServiceSettings
from bot.web.app import create_app
from tests.contracts import python_names

REQUIRED = " is required"


def surface(names):
    """`names` are the Python names to describe."""
    return {
        *python_names.facts(names),
        *_commands("command repair-bot", get_command(build())),
        *(f"comment /bot {verb.name}" for verb in COMMANDS),
        *(f"comment /bot {v.name} {flag.name}" for v in COMMANDS for flag in v.flags),
        *_settings("setting repository", RepositorySettings),
        *_settings("setting service", ServiceSettings),
        *(f"preset {name}" for name in presets()),
        *(f"variable {PREFIX}{name.upper()}" for name in _variables()),
        *(f"template {path.name}" for path in files("templates").iterdir() if ".j2" in path.name),
        *(f"entry-point {e.group} {e.name}" for e in entry_points(group="repair_bot.fixers")),
        *_service(),
    }


def names_in(record):
    return {line.split()[1] for line in record if re.fullmatch(r"python [\w.]+:\w+", line)}


def breaks(record, today):
    """What went, and what a caller must now give and did not have to."""
    gone = [f"gone: {fact}" for fact in record - today if not fact.endswith(REQUIRED)]
    demands = (fact for fact in today - record if fact.endswith(REQUIRED))
    return sorted(gone + [f"new: {fact}" for fact in demands if fact.rpartition("(")[0] in record])


def _commands(name, command):
    yield name
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    for one in command.params:
        if one in arguments:
            spellings = [f"argument {arguments.index(one) + 1}"]
        else:
            spellings = [*one.opts, *one.secondary_opts]
        for spelling in spellings:
            yield f"{name}({spelling})" + (" is a switch" if getattr(one, "is_flag", 0) else "")
            if one.multiple or one.nargs == -1:
                yield f"{name}({spelling}) may repeat"
            if one.required:
                yield f"{name}({spelling}){REQUIRED}"
    for word, below in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", below)


def _settings(table, model):
    yield table
    for name, field in model.model_fields.items():
        key = field.alias or name
        yield f"{table}({key})"
        if field.is_required():
            yield f"{table}({key}){REQUIRED}"
        for part in python_names.parts_of(field.annotation):
            if inspect.isclass(part) and issubclass(part, BaseModel):
                yield from _settings(f"{table}.{key}", part)
            elif typing.get_origin(part) is typing.Literal:
                yield from (f"{table}({key}) may be {value!r}" for value in typing.get_args(part))


def _variables():
    yield from Credentials.model_fields
    for name, field in ServiceSettings.model_fields.items():
        yield name
        yield from (f"{name}_{inner}" for inner in getattr(field.annotation, "model_fields", ()))


def _service():
    with tempfile.TemporaryDirectory() as home:
        settings = ServiceSettings(home=home)
        with closing(settings.open_store()) as store:
            app = create_app(store, settings)
            metrics = TestClient(app).get("/metrics").text
        yield from (f"job-kind {kind}" for kind in handlers(settings))
    yield from (f"metric {line}" for line in re.findall(r"(?m)^# TYPE (.*)", metrics))
    mounted = (getattr(route, "app", None) for route in app.routes)
    for part in (app, *(one for one in mounted if isinstance(one, FastAPI))):
        for path, methods in part.openapi()["paths"].items():
            for method, operation in methods.items():
                yield (route := f"route {method.upper()} {re.sub('{.*?}', '{}', path)}")
                for one in operation.get("parameters", ()):
                    if one["in"] != "path":
                        yield f"{route}({one['in']} {one['name']})"
                        if one["required"]:
                            yield f"{route}({one['in']} {one['name']}){REQUIRED}"
