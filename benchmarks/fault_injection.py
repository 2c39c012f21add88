"""Injects seeded one-line faults into PyPI packages, and judges the patches by withheld tests.

Each fault gets a repository of one commit, from which a third of the test functions are taken out.
A patch is right if the package's whole suite passes with it. Exits with 1 unless at least 20
patches are offered and 90% of them are right. Downloads the packages and makes an environment.
"""

import argparse
import ast
import json
import random
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from harness import BOT, git, make_repo

from fixers.proposal import Edit
from fixers.source import SourceFile, is_test_path

# Release, import root, package folder, tests.
PACKAGES = [
    ("cachetools==5.5.0", "src", "src/cachetools", "tests"),
    ("h11==0.14.0", ".", "h11", "h11/tests --ignore=h11/tests/test_against_stdlib_http.py"),
    ("semver==3.0.2", "src", "src/semver", "tests --ignore=tests/test_docstrings.py"),
    ("toolz==1.0.0", ".", "toolz", "toolz/tests --ignore=toolz/tests/test_inspect_args.py"),
]
FLIPS = {
    "boundary": {"<": "<=", "<=": "<", ">": ">=", ">=": ">"},
    "operator": {"==": "!=", "!=": "==", "+": "-", "-": "+", "*": "+", "and": "or", "or": "and"}
    | {"in": "not in", "not in": "in", "is": "is not", "is not": "is"},
}
# The last two are kinds that no fixer knows, to see whether it is tempted by them.
KINDS = (*FLIPS, "off by one", "swapped arguments", "truthiness", "missing return", "misspelt name")
KINDS += ("deleted statement", "other variable")


@dataclass(frozen=True)
class Package:
    root: Path
    imports: str
    folder: str
    suite: list[str]


def run(*command: str | Path, **options: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, **options)


def fetch(release: str, work: Path) -> Path:
    name = release.replace("==", "-")
    if not (work / name).is_dir():
        sdist = (
            "download",
            "--no-deps",
            "--no-binary",
            release.split("==")[0],
            "-d",
            work,
            release,
        )
        run(sys.executable, "-m", "pip", *sdist, check=True)
        with tarfile.open(work / f"{name}.tar.gz") as archive:
            archive.extractall(work, filter="data")
    return work / name


def first_failure(python: Path, package: Package, repo: Path) -> str | None:
    """The first test that fails; empty if the suite hangs or cannot start; None if all pass."""
    options = ("-xq", "--tb=no", "-rfE", "-o", "addopts=", "-p", "no:cacheprovider")
    env = {"PYTHONPATH": str(repo / package.imports), "PYTHONDONTWRITEBYTECODE": "1"}
    try:
        done = run(python, "-m", "pytest", *options, *package.suite, cwd=repo, env=env, timeout=40)
    except subprocess.TimeoutExpired:
        return ""
    named = (line for line in done.stdout.splitlines() if line.startswith(("FAILED", "ERROR ")))
    return next(named, " ").split(" ", 1)[1].split(" - ")[0] if done.returncode else None


def operator_faults(
    node: ast.expr, left: ast.expr, right: ast.expr, file: SourceFile
) -> Iterator[tuple[str, Edit]]:
    start, end = file.span(left)[1], file.span(right)[0]
    between = file.text[start:end]
    operator = between.strip("() \n")
    for kind, flips in FLIPS.items():
        if operator in flips:
            yield kind, file.edit(start, end, between.replace(operator, flips[operator]))
    if operator in ("is", "is not") and file.code(right) == "None":
        yield (
            "truthiness",
            file.replace(node, "not " * (operator == "is") + file.code(left)),
        )


def faults_at(node: ast.AST, file: SourceFile) -> Iterator[tuple[str, Edit]]:
    match node:
        case (
            ast.BinOp(left, _, right)
            | ast.Compare(left, [_], [right])
            | ast.BoolOp(_, [left, right])
        ):
            yield from operator_faults(node, left, right, file)
        case ast.Constant(value) if type(value) is int:
            yield "off by one", file.replace(node, str(value + 1))
        case ast.Call(args=args):
            for one, other in pairwise(args):
                swapped = f"{file.code(other)}, {file.code(one)}"
                yield (
                    "swapped arguments",
                    file.edit(file.span(one)[0], file.span(other)[1], swapped),
                )
        case ast.Return(ast.Call() as value):
            yield "missing return", file.replace(node, file.code(value))
        case ast.Expr(ast.Call()) | ast.AugAssign() | ast.Assign(targets=[ast.Attribute()]):
            yield "deleted statement", file.replace(node, "pass")
        case ast.Name(name, ast.Load()):
            names = [argument.arg for argument in file.function_at(node.lineno).args.args]
            if name in names and len(name) > 4:
                yield "misspelt name", file.replace(node, name[:-2] + name[:-3:-1])
            for other in [n for n in names if name in names and n not in (name, "self", "cls")][:1]:
                yield "other variable", file.replace(node, other)


def faults(package: Package, seed: int) -> Iterator[tuple[str, str, bytes]]:
    """Kind, path and faulty text, with the kinds taking turns."""
    found: dict[str, list[tuple[SourceFile, Edit]]] = {kind: [] for kind in KINDS}
    for path in sorted((package.root / package.folder).glob("*.py")):
        file = SourceFile(str(path.relative_to(package.root)), path.read_bytes())
        for node in file.parents:
            if any(
                isinstance(outer, ast.FunctionDef)
                and outer.body[0].lineno <= getattr(node, "lineno", 0)
                for outer in file.ancestors(node)
            ):
                for kind, edit in faults_at(node, file):
                    found[kind].append((file, edit))
    for edits in found.values():
        random.Random(seed).shuffle(edits)
    while any(found.values()):
        for kind in (kind for kind in KINDS if found[kind]):
            file, edit = found[kind].pop()
            if SourceFile(file.path, data := file.patched([edit])).tree:
                yield kind, file.path, data


def withhold(repo: Path) -> None:
    for path in repo.rglob("*.py"):
        file = SourceFile(str(path.relative_to(repo)), path.read_bytes())
        tests = [
            node
            for node in (file.parents if is_test_path(file.path) else ())
            if isinstance(node, ast.FunctionDef) and node.name.startswith("test")
            # One that another test calls must stay.
            if zlib.crc32(node.name.encode()) % 3 == 0 and file.text.count(f"{node.name}(") == 1
        ]
        edits = []
        for test in tests:
            first = min(node.lineno for node in (test, *test.decorator_list))
            edits.append(file.replace_lines(first, test.end_lineno, f"{file.indent(first)}pass\n"))
        path.write_bytes(file.patched(edits))


def judge(python: Path, package: Package, repo: Path, test: str, path: str) -> tuple[str, str]:
    make_repo(repo)
    options = ("--repo", repo, "--python", python, "--pythonpath", package.imports)
    suite = " ".join([*package.suite, "-o", "addopts="])
    done = run(*BOT, "fix", "--json", *options, f"--suite={suite}", test)
    (repo.parent / f"{repo.name}.json").write_text(done.stdout or done.stderr)
    report = json.loads(done.stdout) if done.returncode in (0, 1) and done.stdout else None
    if report is None or report["outcome"] != "fixed":
        return "declined" if report else "crashed", ""
    git(repo, "checkout", "--quiet", report["commit"])
    original, patched = (
        ast.dump(ast.parse((root / path).read_bytes())) for root in (package.root, repo)
    )
    for file in package.root.rglob("*.py"):
        if is_test_path(name := str(file.relative_to(package.root))):
            shutil.copy(file, repo / name)
    if first_failure(python, package, repo) is not None:
        return "wrong", ", ".join(report["fixers"])
    return "restored" if original == patched else "right", ", ".join(report["fixers"])


def trial_package(
    python: Path, package: Package, count: int, seed: int, work: Path
) -> list[tuple[str, str]]:
    visible = Path(shutil.copytree(package.root, work / f"{package.root.name}-{seed}"))
    withhold(visible)
    for root in (package.root, visible):
        if (red := first_failure(python, package, root)) is not None:
            sys.exit(f"{root.name} fails with no fault: {red}")
    grades: list[tuple[str, str]] = []
    for number, (kind, path, data) in enumerate(faults(package, seed)):
        repo = Path(shutil.copytree(visible, work / f"{visible.name}-{number}"))
        (repo / path).write_bytes(data)
        # A fault that no visible test catches would never become a ticket.
        if test := first_failure(python, package, repo):
            grade, fixers = judge(python, package, repo, test, path)
            grades.append((kind, grade))
            print(f"{grade:9}{repo.name:24}{kind:19}{fixers}", flush=True)
        if len(grades) == count:
            break
    return grades


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=25, help="for each package")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--at-once", type=int, default=1, help="packages to work on side by side")
    parser.add_argument("--work", type=Path, help="a folder in which to keep the repositories")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.at_once) as pool:
        work = (options.work or Path(scratch)).absolute()
        python = work / "venv/bin/python"
        if not python.exists():
            run(sys.executable, "-m", "venv", work / "venv", check=True)
            run(python, "-m", "pip", "install", "pytest==8.4.2", check=True)
        packages = [
            Package(fetch(release, work), imports, folder, suite.split())
            for release, imports, folder, suite in PACKAGES
        ]
        graded = pool.map(
            lambda p: trial_package(python, p, options.faults, options.seed, work), packages
        )
        grades = [grade for package in graded for grade in package]
    for kind in KINDS:
        print(f"{kind:19}{dict(Counter(grade for of, grade in grades if of == kind))}")
    total = Counter(grade for _, grade in grades)
    right = total["right"] + total["restored"]
    offered = right + total["wrong"]
    print(f"{len(grades)} faults, {offered} patches offered, {right} right")
    print(f"{total['restored']} of them restore the original code; {total['crashed']} runs crashed")
    return int(offered < 20 or right < 0.9 * offered)


if __name__ == "__main__":
    sys.exit(main())
