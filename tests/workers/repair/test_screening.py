"""A repair finds the same with screening as without, in fewer fresh processes."""

import pytest

from tests.repos import make_repo, project
from workers.host import Host
from workers.repair.repair import repair
from workers.repair.report import RepairRequest
from workers.runner.execution.executor import Executor
from workers.runner.options import MachineOptions
from workers.trials.options import RepairOptions

PAGES = {
    "pages.py": """
        from functools import lru_cache


        @lru_cache
        def last_on(page, size, total):
            last = (page - 1) * size
            return min(last, total)
    """,
    "test_pages.py": """
        from pages import last_on


        def test_full_page():
            assert (last_on(0, 10, 25), last_on(1, 7, 25)) == (10, 14)


        def test_short_page():
            assert last_on(3, 10, 15) == 15


        def test_empty():
            assert last_on(1, 10, 0) == 0
    """,
}


@pytest.mark.full
def test_screening_changes_only_the_number_of_processes(tmp_path, monkeypatch):
    repo, sessions, execute = make_repo(tmp_path / "pages", PAGES), [], Executor.execute
    monkeypatch.setattr(Executor, "execute", lambda *args: sessions.append(1) or execute(*args))

    def repaired(screen):
        sessions.clear()
        usual = project(repo)
        options = usual.options.model_copy(update={"screen": screen})
        request = RepairRequest(
            project=usual.model_copy(update={"options": options}),
            tests=("test_pages.py::test_full_page",),
            options=RepairOptions(max_repeats=3, fixers=("small-bug",)),
        )
        report = repair(request, Host(MachineOptions(slots=1, gpus=())))
        return report, len(sessions)

    (screened, few), (plain, many) = repaired(True), repaired(False)
    assert plain.patch, plain.rejected
    assert (screened.patch, screened.rejected) == (plain.patch, plain.rejected)
    assert few < many - 5
