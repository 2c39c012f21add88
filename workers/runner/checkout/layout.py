"""Which modules are the repository's own, and where they are imported from."""

import sys
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath

from fixers.source import is_test_path

_SOURCE_FOLDERS = ("src", "lib", "python")
OTHERS_CODE = frozenset(
    {"3rdparty", "third_party", "vendor", "vendored", "external", "examples", "docs", "stubs"}
)


def import_roots(paths: Collection[str], configured: Sequence[str]) -> list[str]:
    if configured:
        return list(configured)
    folders = {
        folder
        for folder, _, rest in (path.partition("/") for path in paths)
        if folder in _SOURCE_FOLDERS and rest.endswith(".py") and (folder == "src" or "/" in rest)
    }
    return [".", *sorted(folder for folder in folders if f"{folder}/__init__.py" not in paths)]


def editable_roots(search_path: Sequence[Path], checkout: Path | None) -> list[str]:
    """The folders of the checkout that the interpreter's `.pth` files name."""
    folders = (path.resolve() for path in search_path if not path.name.endswith("-packages"))
    inside = (folder for folder in folders if checkout and folder.is_relative_to(checkout))
    return [f.relative_to(checkout or f).as_posix() for f in inside if "/lib/python3" not in str(f)]


def own_names(paths: Collection[str], roots: Sequence[str]) -> dict[str, str]:
    """The repository's top-level modules and packages, each with the folder that holds it."""
    names = {}
    depth = max(root.count("/") for root in roots) + 2
    for path in paths:
        if not path.endswith(".py") or path.count("/") > depth:
            continue
        file = PurePosixPath(path)
        is_package = file.name == "__init__.py"
        module = file.parent if is_package else file.with_suffix("")
        folder = str(module.parent)
        is_top = is_package and folder not in OTHERS_CODE and f"{folder}/__init__.py" not in paths
        if (folder in roots or (is_top and "/" not in folder)) and not is_test_path(path):
            names[module.name] = folder
    return {name: folder for name, folder in names.items() if name not in sys.stdlib_module_names}


def importable(paths: Collection[str]) -> frozenset[str]:
    """The modules and packages that are inside no package."""
    modules = (p.removesuffix(".py").removesuffix("/__init__") for p in paths if p.endswith(".py"))
    halves = (module.rpartition("/") for module in modules)
    return frozenset(name for folder, _, name in halves if f"{folder}/__init__.py" not in paths)
