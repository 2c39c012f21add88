"""Reads settings files, and words their mistakes for the person who made them."""

import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from fixers.errors import BadInput
from workers.text import decode

Model = TypeVar("Model", bound=BaseModel)
MAX_BYTES = 2**20
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d\u00a0", "''\"\" ")


def read_toml(data: bytes, name: str) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise BadInput(f"{name} is over 1 MB, which no settings need: is it the right file?")
    text = decode(data, name).text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        try:
            return tomllib.loads(text)
        except tomllib.TOMLDecodeError:
            # Curly quotes may stand inside a string, so they go only if the file cannot be read.
            return tomllib.loads(text.translate(_STRAIGHT_QUOTES))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{name} is not valid TOML: {error}.") from None


def validate(model: type[Model], data: Mapping[str, Any], name: str) -> Model:
    """`data` as a `model`. `name` stands for its source in an error."""
    try:
        return model.model_validate(respelt(model, data, name))
    except ValidationError as error:
        first = error.errors()[0]
        setting = ".".join(map(str, first["loc"]))
        reason = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
        reason = reason.replace("a valid tuple", 'a list, as in ["a", "b"]')
        reason = "should be a table" if first["type"] in {"model_type", "dict_type"} else reason
        # The value is left out, as it may be a secret.
        raise BadInput(f"{name}: {setting}: {reason.rstrip('.')}.") from None


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of `known`, or else all of them."""
    choices = sorted(known)
    nearest = get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from {', '.join(choices)}."


def respelt(
    model: type[BaseModel], table: Mapping[str, Any], name: str, prefix: str = ""
) -> dict[str, Any]:
    """`table` with its keys as `model` spells them: case, and `-` for `_`, make no difference."""
    fields = {field.alias or key: field for key, field in model.model_fields.items()}
    result = {}
    for written, value in table.items():
        key = written if written in fields else written.lower().replace("-", "_")
        if key not in fields:
            hint = _other_table(model, key) or suggestion(key, fields)
            raise BadInput(f"{name}: there is no setting {prefix}{written}. {hint}")
        if key in result:
            raise BadInput(f"{name}: {prefix}{key} is set twice: keep one.")
        result[key] = _respelt_value(fields[key].annotation, value, name, f"{prefix}{key}.")
    return result


def _respelt_value(annotation: Any, value: Any, name: str, prefix: str) -> Any:
    model = model_in(annotation)
    if model and isinstance(value, list):
        return [_respelt_value(model, item, name, prefix) for item in value]
    if not model or not isinstance(value, Mapping):
        return value
    if get_origin(annotation) is dict:
        return {k: _respelt_value(model, v, name, f"{prefix}{k}.") for k, v in value.items()}
    return respelt(model, value, name, prefix)


def model_in(annotation: Any) -> type[BaseModel] | None:
    if get_origin(annotation) is None and isinstance(annotation, type):
        return annotation if issubclass(annotation, BaseModel) else None
    return next(filter(None, map(model_in, get_args(annotation))), None)


def _other_table(model: type[BaseModel], key: str) -> str | None:
    for table, field in model.model_fields.items():
        if (inner := model_in(field.annotation)) and key in inner.model_fields:
            return f"Did you mean {key} under [{table}]?"
    return None
