"""GitHub's own description of its API, and its sample payloads."""

import json
import re
from copy import deepcopy
from functools import cache

from jsonschema import Draft4Validator

from tests.tools import npm_package


class Answer(Exception):
    def __init__(self, status, message, headers=()):
        self.reply = (status, {"message": message}, dict(headers))


@cache
def _description():
    path = npm_package("@octokit/openapi") / "generated/api.github.com.json"
    return json.loads(path.read_bytes())


@cache
def _routes():
    """Literal segments go before placeholders, as `/issues/comments` before `/issues/{number}`."""
    paths = sorted(_description()["paths"], key=lambda path: path.replace("{", "~"))
    forms = (path.replace("matching-refs/{ref}", "matching-refs/(.+)") for path in paths)
    patterns = (re.compile(re.sub(r"\{[^}]+\}", "([^/]+)", form)) for form in forms)
    return list(zip(patterns, paths, strict=True))


def _resolved(node):
    if "$ref" not in node:
        return node
    _, _, section, name = node["$ref"].split("/")
    return _description()["components"][section][name]


def example(name):
    """One of the description's sample replies, or the first item of a list."""
    value = _description()["components"]["examples"][name]["value"]
    return deepcopy(value[0] if isinstance(value, list) else value)


@cache
def webhook_samples():
    path = npm_package("@octokit/webhooks-examples") / "api.github.com/index.json"
    return {event["name"]: event["examples"] for event in json.loads(path.read_bytes())}


def webhook_sample(name, action=None):
    return deepcopy(next(s for s in webhook_samples()[name] if s.get("action") == action))


def check(verb, path, query, body):
    """The operation's id, the values in its path, and every way in which the request is wrong."""
    for pattern, template in _routes():
        operation = _description()["paths"][template].get(verb.lower())
        if operation and (found := pattern.fullmatch(path)):
            faults = [*_query_faults(operation, query), *_body_faults(operation, body)]
            return operation["operationId"], found.groups(), faults
    return None, (), [f"there is no {verb} {path}"]


def _query_faults(operation, query):
    parameters = map(_resolved, operation.get("parameters", ()))
    schemas = {p["name"]: p["schema"] for p in parameters if p["in"] == "query"}
    for name, value in query.items():
        if name not in schemas:
            yield f"there is no parameter {name}"
        else:
            is_number = schemas[name].get("type") == "integer" and value.isdigit()
            yield from _faults(schemas[name], int(value) if is_number else value)


def _body_faults(operation, body):
    if "requestBody" not in operation:
        yield from ["no body is expected"] if body else []
        return
    schema = operation["requestBody"]["content"]["application/json"]["schema"]
    yield from _faults({"additionalProperties": False} | schema, body or {})


def _faults(schema, value):
    validator = Draft4Validator(schema | {"components": _description()["components"]})
    return [error.message for error in validator.iter_errors(value)]
