"""Looks in product code for signs that a rejected state is intended, or refused on purpose."""

import ast
import re
from dataclasses import replace
from functools import cached_property

from fixers.assertion.checks import conditions_around, is_in_check
from fixers.assertion.option import Option, Scene
from fixers.source import SourceFile, is_test_path
from fixers.syntax.calls import parameters
from fixers.syntax.classes import class_around
from fixers.syntax.commas import Collection
from fixers.syntax.names import Function, last_name
from fixers.syntax.words import words

_REFUSING = re.compile(
    r"\b(?:not|no|never|cannot|unsupported|would|unsafe|reject\w*|refus\w*|forbid\w*|except|"
    r"exclud\w*|invalid|illegal|break\w*|lose[sn]?|corrupt\w*|deprecated|removed)\b|n't",
    re.IGNORECASE,
)
_INCLUSIVE = re.compile(
    r"inclusive|at most|at least|up to|(?:no|not be) (?:more|less|fewer|greater|larger|longer) than"
    r"|exceed|non-?negative|or equal|<=|>=|the most|max(?:imum)?\b|min(?:imum)?\b",
    re.IGNORECASE,
)
_EXCLUSIVE = re.compile(r"exclusive|strictly|half-open|reserved|\[\w+, ?[\w.]+\)", re.IGNORECASE)
_SYNONYMS = {
    "float64": ("fp64", "double"),
    "float32": ("fp32",),
    "float16": ("fp16",),
    "bfloat16": ("bf16",),
    "str": ("string",),
    "int": ("integer",),
    "bool": ("boolean",),
}


def spoken(code: ast.AST | str) -> str:
    """A member, type or predicate as prose would call it."""
    node = ast.parse(code, mode="eval").body if isinstance(code, str) else code
    if isinstance(node, ast.Constant):
        return str(node.value)
    return re.sub(r"^_*(?:is|has|uses)_", "", last_name(node) or ast.unparse(node))


def mentions(text: str, name: str) -> bool:
    """Whether prose names a state, in any letter case, plural or common abbreviation."""
    said = f" {' '.join(words(text))} "
    forms = (" ".join(words(name)), *_SYNONYMS.get(name, ()))
    return any(form and re.search(rf" {re.escape(form)}s? ", said) for form in forms)


class Intent:
    """What the code says of the state that an option admits."""

    def __init__(self, scene: Scene, option: Option) -> None:
        self.scene, self.option = scene, option
        self.check = scene.check
        self.name = spoken(option.new)

    @cached_property
    def handlers(self) -> list[str]:
        """The places behind the check that have code for this very state."""
        places = (
            f"{file.path}:{node.lineno}"
            for file, node in self._uses
            if any(conditions_around(file, node)) and self._is_behind_check(file, node)
        )
        return list(dict.fromkeys(places))

    @cached_property
    def evidence(self) -> list[str]:
        found = [f"{place} already handles it" for place in self.handlers[:2]]
        if self.option.clause.form == "bound":
            return found + self._inclusive_wording()
        for file, node in self._uses:
            place = f"{file.path}:{node.lineno}"
            if self._is_beside_accepted(file, node):
                found.append(f"{place} treats it like the accepted states")
            elif self._is_declared(file, node):
                found.append(f"{place} declares it")
        if any(mentions(s, self.name) and not _REFUSING.search(s) for s in self._documentation):
            found.append("the docstring names it")
        return list(dict.fromkeys(found))[:3]

    @property
    def is_mistaken_for(self) -> str | None:
        """The accepted value in whose unmarked last branch a new string would land."""
        if not self.option.new.endswith(("'", '"')):
            return None
        accepted = [ast.unparse(node) for node in self.option.accepted]
        as_options = (replace(self.option, new=code, aliases=frozenset()) for code in accepted)
        unmarked = [one.new for one in as_options if not Intent(self.scene, one).handlers]
        return unmarked[0] if len(unmarked) == 1 < len(accepted) else None

    @cached_property
    def objection(self) -> str | None:
        """A comment, docstring or message which says that the state is refused on purpose."""
        for sentence in (*self._comments, *self._documentation, *self._messages):
            if self.option.clause.form == "bound":
                if _EXCLUSIVE.search(sentence):
                    return sentence
            elif mentions(sentence, self.name) and _REFUSING.search(sentence):
                return sentence
        return None

    @cached_property
    def _uses(self) -> list[tuple[SourceFile, ast.expr]]:
        """Where product code names the state, other than to check for it."""
        new = ast.parse(self.option.new, mode="eval").body
        keys = {_key(new), *self.option.aliases} - {""}
        needles = [key.strip("'") for key in keys] if self.option.clause.form != "bound" else [""]
        files = self.scene.source.mentioning(*needles) if all(needles) else [self.check.file]
        return [
            (file, node)
            for file in files
            if not is_test_path(file.path)
            for node in file.parents
            if isinstance(node, ast.expr) and _key(node) in keys and not is_in_check(file, node)
            if self._is_about_subject(file, node)
        ]

    def _is_about_subject(self, file: SourceFile, node: ast.expr) -> bool:
        """A number, a type or `None` turns up everywhere, so it counts only beside the subject."""
        clause = self.option.clause
        is_common = clause.form == "type" or (
            isinstance(node, ast.Constant) and not isinstance(node.value, str)
        )
        if not is_common:
            return True
        subject = last_name(clause.subject) or clause.about
        if self.check.function and parameters(self.check.function).get(subject) is node:
            return True
        for outer in file.ancestors(node):
            if isinstance(outer, ast.Dict) and node in outer.keys:
                return self._is_table_for(file, outer, subject)
            if isinstance(outer, ast.Compare | ast.Call | ast.arg | ast.AnnAssign):
                is_order = isinstance(outer, ast.Compare) and isinstance(
                    outer.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE
                )
                return not is_order and subject in _tested(outer)
        return False

    def _is_table_for(self, file: SourceFile, table: ast.Dict, subject: str) -> bool:
        name = _table_name(file, table)
        lookups = (
            n for n in ast.walk(self.check.function or table) if isinstance(n, ast.Subscript)
        )
        return any(last_name(n.value) == name and last_name(n.slice) == subject for n in lookups)

    @cached_property
    def _reach(self) -> set[str]:
        """The names that the check's function uses, and those that its callees there use."""
        names = _names(self.check.function) if self.check.function else set()
        if self.check.caller:
            caller = self.scene.source[self.check.caller.path].function_at(self.check.caller.line)
            is_validator = self.check.function and not any(
                isinstance(n, ast.Return) and n.value for n in ast.walk(self.check.function)
            )
            if caller and is_validator and not is_test_path(self.check.caller.path):
                names |= _names(caller) | {caller.name}
        nearby = (n for n in self.check.file.parents if isinstance(n, Function) and n.name in names)
        return names.union(*map(_names, nearby))

    def _is_behind_check(self, file: SourceFile, node: ast.expr) -> bool:
        function, owner = file.function_at(node.lineno), class_around(file, node)
        if function is None:
            tables = (n for n in file.ancestors(node) if isinstance(n, ast.Dict))
            return any(_table_name(file, table) in self._reach for table in tables)
        is_own_class = owner and owner == class_around(self.check.file, self.check.statement)
        return function is self.check.function or function.name in self._reach or bool(is_own_class)

    def _is_beside_accepted(self, file: SourceFile, node: ast.expr) -> bool:
        accepted = set(map(_key, self.option.accepted))
        accepted |= {name.removeprefix("is_").upper() for name in accepted}
        group = file.parents[node]
        if isinstance(group, ast.Compare):
            group = file.parents[group]
        is_group = isinstance(group, Collection | ast.BoolOp)
        decides = any(isinstance(n, ast.If | ast.IfExp) for n in file.ancestors(node))
        return (
            is_group
            and decides
            and any(_key(other) in accepted for other in ast.walk(group) if other is not node)
        )

    def _is_declared(self, file: SourceFile, node: ast.expr) -> bool:
        """Whether an annotation or default of the checked function or class names the state."""
        for outer in file.ancestors(node):
            if isinstance(outer, ast.arguments):
                return file.parents[outer] is self.check.function
            if isinstance(outer, ast.AnnAssign):
                return class_around(file, outer) == class_around(
                    self.check.file, self.check.statement
                )
        return False

    def _inclusive_wording(self) -> list[str]:
        sides = [spoken(side) for side in self.option.accepted]
        prose = [
            s
            for s in (*self._documentation, *self._comments)
            if any(mentions(s, side) for side in sides)
        ]
        plain = (*self._messages, *prose)
        return [
            f"its own wording includes the edge: {text.strip()}"
            for text in plain
            if _INCLUSIVE.search(text)
        ][:1]

    @cached_property
    def _messages(self) -> list[str]:
        nodes = (node for message in self.check.messages for node in ast.walk(message.node))
        return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]

    @cached_property
    def _documentation(self) -> list[str]:
        scopes: list[ast.AST | None] = [self.check.function]
        if self.check.function and self.check.function.name in ("__init__", "__post_init__"):
            scopes.append(self.check.file.parents[self.check.function])
        docs = (
            ast.get_docstring(s) or "" for s in scopes if isinstance(s, Function | ast.ClassDef)
        )
        return [sentence for doc in docs for sentence in _sentences(doc)]

    @cached_property
    def _comments(self) -> list[str]:
        """The comments inside the check and just above it."""
        lines, first = self.check.file.lines, self.check.statement.lineno
        while first > 1 and lines[first - 2].lstrip().startswith("#"):
            first -= 1
        last = max(self.check.line, self.check.condition.end_lineno or 0)
        comments = (line.partition("#")[2].strip() for line in lines[first - 1 : last])
        return _sentences(" ".join(comment or "." for comment in comments))


def _sentences(text: str) -> list[str]:
    return [
        " ".join(s.split()) for s in re.split(r"[.;](?:\s|$)|\n\n|\n(?=\s*\w+:)", text) if s.strip()
    ]


def _key(node: ast.AST) -> str:
    """What identifies a state in code, however its owner is spelt."""
    if isinstance(node, ast.Constant | ast.Compare):
        return ast.unparse(node)
    return last_name(node) or ""


def _names(scope: ast.AST) -> set[str]:
    return set(filter(None, map(last_name, ast.walk(scope))))


def _tested(node: ast.AST) -> set[str | None]:
    """The names that a comparison, `isinstance` or annotation is about."""
    match node:
        case ast.Compare(left) | ast.Call(ast.Name("isinstance"), [left, _]) | ast.AnnAssign(left):
            return {last_name(left), ast.unparse(left)}
    return {node.arg} if isinstance(node, ast.arg) else set()


def _table_name(file: SourceFile, table: ast.Dict) -> str | None:
    match file.parents[table]:
        case ast.Assign([target]) | ast.AnnAssign(target):
            return last_name(target)
    return None
