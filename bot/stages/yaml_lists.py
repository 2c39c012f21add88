"""Reads one YAML file of a `test-db`: named lists of tests, each under a condition."""

from collections.abc import Iterator
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, BeforeValidator, ValidationError

from bot.stages.stage import Stage
from fixers.errors import BadInput
from workers.text import decode

MAX_BYTES = 10_000_000
_OneOrMore = Annotated[
    list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value or [])
]


class _Range(BaseModel):
    gte: int | None = None


class _Ranges(BaseModel):
    system_gpu_count: _Range = _Range()


class _Words(BaseModel):
    gpu: _OneOrMore = []
    stage: _OneOrMore = []
    backend: str | None = None


class _Condition(BaseModel):
    ranges: _Ranges = _Ranges()
    wildcards: _Words = _Words()
    terms: _Words = _Words()


class _Block(BaseModel):
    condition: _Condition = _Condition()
    tests: _OneOrMore = []


def read_test_db(path: str, data: bytes) -> Iterator[tuple[Stage, list[str]]]:
    """Each block's stage, still without tests, and the lines that name them."""
    for name, blocks in _document(path, data).items():
        for number, fields in enumerate(blocks if isinstance(blocks, list) else (), 1):
            try:
                block = _Block.model_validate(fields)
            except ValidationError as error:
                first = error.errors()[0]
                place = ".".join(map(str, (name, number, *first["loc"])))
                raise BadInput(f"{path}: mend {place}. {first['msg']}.") from None
            yield _stage(str(name), block.condition), block.tests


def _document(path: str, data: bytes) -> dict[Any, Any]:
    if len(data) > MAX_BYTES:
        raise BadInput(f"{path} is larger than {MAX_BYTES // 10**6} MB: split it.")
    try:
        # Every value stays text, so that a GPU named 5090 is no number.
        document = yaml.load(decode(data, path).text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise BadInput(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    return document if isinstance(document, dict) else {}


def _stage(name: str, condition: _Condition) -> Stage:
    gpus, terms = condition.ranges.system_gpu_count.gte, condition.terms
    post_merge = terms.stage == ["post_merge"]
    parts = (name, gpus and f"{gpus}gpu", terms.backend, post_merge and "post_merge")
    return Stage(
        name="-".join(part for part in parts if part),
        gpu_types=tuple(
            gpu.strip("*") for gpu in condition.wildcards.gpu + terms.gpu if gpu.strip("*")
        ),
        gpus=gpus,
        post_merge=post_merge,
        backend=terms.backend,
    )
