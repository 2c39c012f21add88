"""At an `AttributeError` for `NAME`, lists what the object has from classes of libraries."""

from __future__ import annotations

import inspect
import sys
import sysconfig
from types import FrameType
from typing import Any

NAME = ""


def is_installed(cls: type) -> bool:
    file = getattr(sys.modules.get(cls.__module__), "__file__", None) or ""
    is_standard = file.startswith(sysconfig.get_path("stdlib"))
    return is_standard or "-packages/" in file or cls.__module__ in sys.builtin_module_names


def probe(frame: FrameType, arg: Any) -> dict[str, str] | None:
    """Each public member, with its docstring."""
    owner = getattr(arg[1], "obj", None)
    if getattr(arg[1], "name", None) != NAME or isinstance(owner, (type(sys), type(None))):
        return None
    classes = (owner if isinstance(owner, type) else type(owner)).__mro__
    foreign = list(filter(is_installed, classes))
    members = {name: member for cls in reversed(foreign) for name, member in vars(cls).items()}
    if classes[0] in foreign:
        members = {**dict.fromkeys(getattr(owner, "__dict__", ())), **members}
    return {
        name: (inspect.getdoc(member) or "")[:5000] if member is not None else ""
        for name, member in members.items()
        if not name.startswith("_")
    }
