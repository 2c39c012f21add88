import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.repos import commit, git, make_repo
from tests.workers.repair.scripted import repair_with
from workers.history.bisection import Bisection

GOOD, BAD = "def half(n):\n    return n / 2\n", "def half(n):\n    return n // 2\n"
TEST = {"test_half.py": "from maths import half\n\n\ndef test_half():\n    assert half(3) > 1.4\n"}


def diagnose(monkeypatch, repo):
    return repair_with(monkeypatch, repo, tests=("test_half",), options={"budget": 120})


@pytest.mark.full
def test_todays_test_is_carried_back_past_commits_that_cannot_run(tmp_path, monkeypatch):
    repo = make_repo(tmp_path / "full", {"maths.py": GOOD})
    commit(repo, {"maths.py": GOOD + "def broken(:\n"})
    commit(repo, {"maths.py": GOOD})
    culprit = commit(repo, {"maths.py": BAD}, "Keep halves whole (#77)")
    commit(repo, {"maths.py": BAD + "def broken(:\n"})
    commit(repo, {"maths.py": f"# Maths.\n{BAD}"})
    commit(repo, TEST)
    git(tmp_path, "clone", "--depth=2", f"file://{repo}", "shallow")

    report = diagnose(monkeypatch, repo)
    shallow = diagnose(monkeypatch, tmp_path / "shallow")

    assert (report.culprit.commit.id, report.culprit.pull_request) == (culprit, 77)
    assert "moved the mean by -0.5: a shift" in report.measurements[0].text
    assert shallow.culprit is None
    assert "shallow" in shallow.notes[0]


def test_a_failure_as_old_as_the_first_commit_has_no_culprit(tmp_path, monkeypatch):
    repo = make_repo(tmp_path, {"maths.py": BAD, **TEST})
    commit(repo, {"README": "Maths."})
    report = diagnose(monkeypatch, repo)

    assert report.culprit is None
    assert "as old as the first commit" in report.notes[0]


@pytest.mark.full
def test_a_test_and_its_code_that_arrived_together_name_that_commit(tmp_path, monkeypatch):
    repo = make_repo(tmp_path, {"README": "Maths."})
    culprit = commit(repo, {"maths.py": BAD, **TEST})
    commit(repo, {"README": "More maths."})

    assert diagnose(monkeypatch, repo).culprit.commit.id == culprit


@pytest.mark.full
def test_the_commit_that_brought_a_test_is_not_blamed_for_its_later_expectation(
    tmp_path, monkeypatch
):
    repo = make_repo(tmp_path, {"README": "Maths."})
    commit(repo, {"maths.py": BAD, "test_half.py": TEST["test_half.py"].replace("1.4", "0.4")})
    changed = commit(repo, TEST)
    culprit = diagnose(monkeypatch, repo).culprit

    assert (culprit.commit.id, culprit.parent_passed) == (changed, False)


def test_code_that_gives_a_test_a_new_parameter_is_the_culprit(tmp_path, monkeypatch):
    test = """
        import maths, pytest

        @pytest.mark.parametrize("size", maths.SIZES)
        def test_half(size):
            assert maths.half(size) * 2 == size
    """
    repo = make_repo(tmp_path, {"maths.py": f"SIZES = [2]\n{BAD}", "test_half.py": test})
    culprit = commit(repo, {"maths.py": f"SIZES = [2, 3]\n{BAD}"})

    assert diagnose(monkeypatch, repo).culprit.commit.id == culprit


def test_a_commit_that_only_moved_the_code_is_not_blamed(tmp_path, monkeypatch):
    old_test = TEST["test_half.py"].replace("maths", "sums")
    repo = make_repo(tmp_path, {"sums.py": BAD, "test_half.py": old_test})
    commit(repo, {"sums.py": None, "maths.py": BAD, **TEST})

    assert diagnose(monkeypatch, repo).culprit is None


@pytest.mark.full
def test_a_culprit_next_to_a_commit_that_cannot_run_is_only_a_range(tmp_path, monkeypatch):
    repo = make_repo(tmp_path, {"maths.py": GOOD, **TEST})
    good = git(repo, "rev-parse", "HEAD")
    commit(repo, {"maths.py": "def half(:\n"})
    bad = commit(repo, {"maths.py": BAD})
    report = diagnose(monkeypatch, repo)

    assert report.culprit is None
    assert f"{good[:10]}..{bad[:10]}" in report.notes[0]


def test_running_out_of_memory_gives_the_peaks_around_the_culprit(tmp_path, monkeypatch):
    repo = make_repo(tmp_path, {"maths.py": GOOD, **TEST})
    greedy = "def half(n):\n    held = b'x' * 2**27\n    return bytearray(2**60)\n"
    commit(repo, {"maths.py": greedy})
    peaks, holders = diagnose(monkeypatch, repo).measurements[:2]
    before, at, *_ = peaks.text.splitlines()

    assert int(at.split()[3]) - int(before.split()[3]) > 100
    assert "128 MiB  maths.py:2  held = " in holders.text


def test_bisection_reaches_the_first_commit_if_that_is_among_the_changes():
    bisection = Bisection(5, changes=[1, 2, 3, 4], states={0: "bad", 2: "bad", 3: "bad"})
    assert bisection.next() == 4


@given(st.data(), st.integers(2, 5000))
def test_bisection_finds_the_boundary_in_few_steps(data, size):
    culprit = data.draw(st.integers(0, size - 2))
    others = st.integers(1, size - 1)
    broken = data.draw(st.sets(others, max_size=3)) - {culprit, culprit + 1}
    changes = sorted(data.draw(st.sets(others, max_size=9)) | {size - 2})
    bisection = Bisection(size, changes, data.draw(st.lists(others, max_size=2)))

    while (at := bisection.next()) is not None:
        bisection.states[at] = "skip" if at in broken else "bad" if at <= culprit else "good"

    if size - 1 not in broken:
        assert (bisection.bad, bisection.good) == (culprit, culprit + 1)
    assert len(bisection.states) <= 4 * size.bit_length() + 12
