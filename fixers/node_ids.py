"""pytest's node ids: `path/to/file.py::Class::function[parameters]`, or any start of that."""


def file_of(node_id: str) -> str:
    return node_id.partition("::")[0]


def holds(outer: str, node_id: str) -> bool:
    """Whether `node_id` is `outer`, or lies in that folder, file, class or function."""
    starts = (f"{outer.rstrip('/')}/", f"{outer}::", f"{outer}[")
    return outer in (node_id, ".") or node_id.startswith(starts)
