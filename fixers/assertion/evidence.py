"""Looks in product code for signs that a rejected state is intended."""

import ast
from functools import cached_property

from fixers.analysis.mentions import mentions, spoken
from fixers.analysis.nodes import strings_in
from fixers.analysis.widenings.handlers import StateUses, key
from fixers.assertion.option import CheckContext, Option
from fixers.syntax.calls import parameters
from fixers.syntax.names import Definition, last_name


class Intent:
    """What the code says of the state that an option admits."""

    def __init__(self, context: CheckContext, option: Option) -> None:
        self.context, self.option, self.check = context, option, context.check
        clause = option.clause
        self._subject = last_name(clause.subject) or clause.about
        keys = {key(option.new), *option.aliases} - {""}
        self._uses = StateUses(
            context.source, self.check, keys, self._subject, clause.form == "type"
        )

    @cached_property
    def handlers(self) -> list[str]:
        """The places behind the check that have code for this very state."""
        return list(dict.fromkeys(use.place for use in self._uses.handlers))

    @cached_property
    def evidence(self) -> list[str]:
        accepted = {key(node).removeprefix("is_").upper() for node in self.option.accepted}
        alike = self._uses.grouped_with(accepted) or self._uses.grouped_with(
            set(map(key, self.option.accepted))
        )
        found = [f"{place} already handles it" for place in self.handlers[:2]]
        found += [f"{use.place} treats it like the accepted states" for use in alike]
        found += [f"{use.place} declares it" for use in self._uses.uses if self._declares(use)]
        default = (
            parameters(self.check.function).get(self._subject) if self.check.function else None
        )
        if default and key(default) in self._uses.keys:
            found.append("it is the default")
        return list(dict.fromkeys(found))[:3]

    @property
    def is_known_to_check(self) -> bool:
        """Whether the check's comments or message name the state that its condition leaves out."""
        check = self.check
        lines, first = check.file.lines, check.statement.lineno
        while first > 1 and lines[first - 2].lstrip().startswith("#"):
            first -= 1
        texts = [line.partition("#")[2] for line in lines[first - 1 : check.last_line]]
        texts += [text for message in check.messages for text in strings_in(message.node)]
        return any(mentions(text, spoken(self.option.new)) for text in texts)

    def _declares(self, use: Definition) -> bool:
        """Whether it stands in an annotation of the checked function or class."""
        for outer in use.file.ancestors(use.node):
            if isinstance(outer, ast.arguments):
                return use.file.parents[outer] is self.check.function
            if isinstance(outer, ast.AnnAssign):
                return use.file.parents[outer] in self.check.file.ancestors(self.check.statement)
        return False
