"""pytest's node ids: `path/to/file.py::Class::function[parameters]`, or any start of that."""

import re


def file_of(node_id: str) -> str:
    return node_id.partition("::")[0]


def holds(outer: str, node_id: str) -> bool:
    """Whether `node_id` is `outer`, or lies in that folder, file, class or function."""
    starts = (f"{outer.rstrip('/')}/", f"{outer}::", f"{outer}[")
    return outer in (node_id, ".") or node_id.startswith(starts)


def holders(node_id: str) -> list[str]:
    """`node_id`, and each folder, file, class and function that holds it."""
    return [node_id, *(node_id[: end.start()] for end in re.finditer(r"/|::|\[", node_id))]


def without_parameters(node_id: str) -> str:
    return node_id.partition("[")[0]


def function_name(node_id: str) -> str:
    """The last name of an id, without its parameters. For a file or a folder, that is its path."""
    return without_parameters(node_id).rpartition("::")[2]
