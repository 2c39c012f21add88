"""Lists the public Python names, with their members and parameters, one fact a line."""

import ast
import dataclasses
import enum
import inspect
import pkgutil
import re
import typing
from contextlib import suppress
from functools import cache
from importlib import import_module

from pydantic import BaseModel

MODULES = """
    fixers.errors fixers.fixer fixers.lab fixers.problem fixers.proposal fixers.source
    workers.runner.gpus workers.runner.options workers.runner.runner workers.runner.trial
    workers.repair.repair workers.repair.report workers.queue.job
    bot.local.terminal bot.settings.service
""".split()  # noqa: SIM905
PACKAGE = "fixers.syntax"
ATTRIBUTE_TYPES = {"workers.git:Repository"}
"""Of public attributes that have no annotation."""


def public_names():
    """All that the public modules define, and the types in their signatures, as `module:name`."""
    below = pkgutil.iter_modules(import_module(PACKAGE).__path__, f"{PACKAGE}.")
    names = set(ATTRIBUTE_TYPES)
    for module in [*MODULES, *(found.name for found in below)]:
        for node in _tree(module).body:
            for name in filter(_is_public, _defined_by(node)):
                names.add(f"{module}:{name}")
                names |= _types_in(node, module)
    # A value of such a type cannot be built without the types of its fields.
    while more := {t for name in names for t in _field_types(pkgutil.resolve_name(name))} - names:
        names |= more
    return names


def facts(names):
    """A name counts wherever it is defined, so long as it can be imported as written."""
    found = {}
    for name in names:
        with suppress(ImportError, AttributeError):
            found[name] = pkgutil.resolve_name(name)
    for name, value in found.items():
        yield f"python {name}"
        if inspect.isclass(value) and _is_ours(value):
            yield from (f"python {name}{fact}" for fact in _class_facts(value, found))
        elif inspect.isroutine(value):
            yield from (f"python {name}{fact}" for fact in _parameters(value))


@cache
def _tree(module):
    return ast.parse(inspect.getsource(import_module(module)))


def _is_public(name):
    return not name.startswith("_") and name != "log"


def _is_ours(cls):
    return cls.__module__.partition(".")[0] in ("bot", "fixers", "workers")


def _defined_by(node):
    if isinstance(node, ast.Assign | ast.AnnAssign):
        stored = (n for n in ast.walk(node) if isinstance(getattr(n, "ctx", None), ast.Store))
        names = [n.id for n in stored if isinstance(n, ast.Name)]
        return [name for name in names if name[0].isupper()]
    return [node.name] if hasattr(node, "name") else []


def _signatures(node):
    if isinstance(node, ast.ClassDef):
        yield from node.bases
        for member in node.body:
            if not re.fullmatch(r"_[^_].*", getattr(member, "name", "")):
                yield from _signatures(member)
    elif isinstance(node, ast.FunctionDef):
        yield from filter(None, (node.args, node.returns))
    elif isinstance(node, ast.AnnAssign):
        yield node.annotation


def _types_in(node, module):
    """Read from the source, as some are imported only for the type checker."""
    words = {word for part in _signatures(node) for word in re.findall(r"\w+", ast.unparse(part))}
    return {
        f"{line.module}:{alias.name}"
        for line in ast.walk(_tree(module))
        if isinstance(line, ast.ImportFrom) and re.match(r"(bot|fixers|workers)\.", line.module)
        for alias in line.names
        if (alias.asname or alias.name) in words and alias.name[0].isupper()
    }


def _fields(cls):
    if inspect.isclass(cls) and issubclass(cls, BaseModel):
        cls.model_rebuild()
        return {name: field.annotation for name, field in cls.model_fields.items()}
    return (
        {f.name: f.type for f in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else {}
    )


def parts_of(annotation):
    yield annotation
    for argument in typing.get_args(annotation):
        yield from parts_of(argument)


def _field_types(cls):
    parts = (part for annotation in _fields(cls).values() for part in parts_of(annotation))
    return {f"{p.__module__}:{p.__name__}" for p in parts if inspect.isclass(p) and _is_ours(p)}


def _class_facts(cls, public):
    for name, base in public.items():
        if base in cls.__mro__[1:]:
            yield f" is a {name}"
    for base in cls.__mro__[1:-1]:
        if base.__module__ == "builtins":
            yield f" is a {base.__name__}"
    if issubclass(cls, enum.Enum):
        yield from (f".{name} = {member.value!r}" for name, member in cls.__members__.items())
    elif issubclass(cls, BaseModel):
        yield from _model_facts(cls)
    elif not getattr(cls, "_is_protocol", False):
        with suppress(ValueError):  # An exception that keeps the built-in constructor.
            yield from _parameters(cls)
    for name in _members(cls):
        yield f".{name}"
        if inspect.isfunction(method := inspect.getattr_static(cls, name, None)):
            yield from (f".{name}{fact}" for fact in _parameters(method, skip=1))
        elif isinstance(method, classmethod | staticmethod):
            yield from (f".{name}{fact}" for fact in _parameters(getattr(cls, name)))


def _model_facts(model):
    for name, annotation in _fields(model).items():
        field = model.model_fields[name]
        yield f"({field.alias or name}) by keyword"
        if field.is_required():
            yield f"({field.alias or name}) is required"
        for part in parts_of(annotation):
            if typing.get_origin(part) is typing.Literal:
                yield from (f".{name} may be {value!r}" for value in typing.get_args(part))


def _members(cls):
    """What the source of the class and of its bases defines, or sets on `self`."""
    names = set()
    for base in filter(_is_ours, cls.__mro__):
        classes = (node for node in _tree(base.__module__).body if isinstance(node, ast.ClassDef))
        body = next(node for node in classes if node.name == base.__name__)
        names |= {*inspect.get_annotations(base)}
        names |= {member.name for member in body.body if hasattr(member, "name")}
        names |= {name for name in vars(base) if not re.match("_|model_", name)}
        names |= {
            node.attr
            for node in ast.walk(body)
            if isinstance(node, ast.Attribute)
            and isinstance(node.ctx, ast.Store)
            and ast.unparse(node.value) == "self"
        }
    special = r"__(?!init__|post_init__|repr__)\w+__"
    return {name for name in names if _is_public(name) or re.fullmatch(special, name)}


def _parameters(function, skip=0):
    for place, one in enumerate([*inspect.signature(function).parameters.values()][skip:], 1):
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            yield "(*) takes any number" if one.kind is one.VAR_POSITIONAL else "(**) takes any"
        elif _is_public(one.name):
            if one.kind is not one.KEYWORD_ONLY:
                yield f"({one.name}) at position {place}"
            if one.kind is not one.POSITIONAL_ONLY:
                yield f"({one.name}) by keyword"
            if one.default is one.empty:
                yield f"({one.name}) is required"
