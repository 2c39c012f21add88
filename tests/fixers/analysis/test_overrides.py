from fixers.analysis.overrides.forbidden import HookRename
from fixers.analysis.overrides.hooks import Hook
from fixers.source import Source
from fixers.syntax.classes import classes_in

CODE = """\
class Table:
    def save(self):
        return self._store()

class LedgerWhoseNameIsFarTooLongForTheTitleOfAPullRequest(Table):
    def save(self):
        return 1
"""


def test_a_rename_with_long_names_gets_a_plain_title():
    source = Source.of({"lib.py": CODE})
    base, offender = classes_in(source["lib.py"])
    rename = HookRename(source, base, "save", Hook("_store", {}, fits=True), offender)

    assert rename.proposal([], "subclass-guard").title == "Move a forbidden override to its hook"
