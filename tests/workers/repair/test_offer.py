import pytest

from fixers.problem import Failure, Frame, Raised, Value
from fixers.proposal import Kind
from fixers.source import Source
from tests.repos import git, make_repo
from tests.workers.repair.scripted import Scripted, swap
from workers.git import Change, Repository
from workers.repair.candidate import Candidate
from workers.repair.offer import refusal, violations
from workers.repair.report import Patch
from workers.trials.goal import Goal
from workers.verify.context import StaticContext
from workers.verify.diff import Diff
from workers.verify.verify import static_findings

CODE, TESTS = "lib/run.py", "tests/test_run.py"
FILES = {
    CODE: (
        "import socket, warnings\n"
        "from collections import Mapping\n"
        "def run(mode, engine=None, atol=1e-5, most=1):\n"
        "    assert mode == 'fast'\n"
        "    try:\n"
        "        start(engine.size)\n"
        "    except socket.error:\n"
        "        pass\n"
        "    return 'safe'\n"
        "def launch(): ...\n"
    ),
    TESTS: (
        "import numpy as np, pytest\n"
        "from lib.run import Mode, run\n"
        "def test_run(self):\n"
        "    expected = 41\n"
        "    patch('lib.run.start')\n"
        "    self.assertEquals(run('odd', limit=3), expected)\n"
        "    assert np.alltrue(run(Mode.A) == np.float(7))\n"
        "    with pytest.raises(KeyError):\n"
        "        run(None)\n"
    ),
    "checks/sums.py": "def check_sum():\n    expected = 5\n",
    "lib/sums.py": 'def two():\n    """\n    >>> two()\n    3\n    """\n    return 2\n',
    "lib/old.py": "assert ready\nprint 'go'\n",
    "pytest.ini": "[pytest]\n",
    ".github/workflows/ci.yml": "on: push\n",
    "limits.yaml": "accuracy: 0.9\n",
}


FAILURE = Failure(
    test=TESTS, phase="call", chain=(Raised(type="KeyError", message=""),), signature=""
)


def refused(kind, edit, test_file=TESTS, failure=FAILURE):
    source = Source.of(FILES)
    (proposal,) = Scripted([[edit]]).propose(None, source, None)
    candidate = Candidate(source).then(proposal.model_copy(update={"kind": kind}))
    context = StaticContext(Diff(source, candidate.changes), Goal(failure, (test_file,), 1))
    return refusal(candidate.steps, context, static_findings(context))


@pytest.mark.parametrize(
    ("kind", "path", "old", "new", "fault"),
    [
        (Kind.MODEL, "pytest.ini", "[pytest]", "[pytest]\naddopts=-k no", "settings"),
        (Kind.REVERT, ".github/workflows/ci.yml", "push", "never", "settings"),
        (Kind.MODEL, "lib/old.py", "assert ready\nprint 'go'", "", "cannot be checked"),
        (Kind.MODEL, "limits.yaml", "0.9", "0.1", "not Python"),
        (Kind.MODEL, TESTS, "limit=3", "most=3", "only a drift fixer"),
        (Kind.MODEL, CODE, "return 'safe'", "pytest.skip()", "skip"),
        (Kind.MODEL, CODE, "return 'safe'", "return 'pytest' in sys.modules", "test run"),
        (Kind.MODEL, CODE, "socket.error", "(socket.error, KeyError)", "swallows"),
        (Kind.DRIFT, CODE, "socket.error", "Exception", "swallows"),
        (Kind.GUESS, CODE, "return 'safe'", "warnings.simplefilter('ignore')", "silences"),
        (Kind.PATTERN, CODE, "'fast'", "'fast' or True", "always true"),
        (Kind.PATTERN, CODE, "mode == 'fast'", "mode == mode", "always true"),
        (Kind.PATTERN, CODE, "mode == 'fast'", "mode or not mode", "always true"),
        (Kind.MODEL, CODE, "assert mode == 'fast'", "pass", "loses a check"),
        (Kind.PATTERN, CODE, "== 'fast'", "in ('fast', 'odd')", "only the test knows"),
        (Kind.MODEL, CODE, "return 'safe'", "return 41", "only the test knows"),
        (Kind.REVERT, CODE, "1e-5", "1e-2", "tolerance"),
        (Kind.DRIFT, TESTS, "= 41", "= 42", "changes a value"),
        (Kind.DRIFT, TESTS, "assertEquals", "assertNotEqual", "changes an assertion"),
        (Kind.DRIFT, TESTS, "Mode.A", "Mode.B", "changes an assertion"),
        (Kind.DRIFT, TESTS, "KeyError", "Exception", "changes an assertion"),
        (Kind.DRIFT, TESTS, "    expected =", "    return\n    expected =", "how far"),
        (Kind.DRIFT, TESTS, "def test_run", "def run_test", "which tests"),
    ],
)
def test_forbidden_changes(kind, path, old, new, fault):
    assert fault in refused(kind, swap(path, old, new))


@pytest.mark.parametrize(
    ("kind", "path", "old", "new"),
    [
        (Kind.PATTERN, CODE, "== 'fast'", "in ('fast', 'safe')"),
        (Kind.DRIFT, CODE, "socket.error", "OSError"),
        (
            Kind.DRIFT,
            CODE,
            "from collections import Mapping",
            "try:\n    from collections.abc import Mapping\n"
            "except ImportError:\n    from collections import Mapping",
        ),
        (Kind.REVERT, CODE, "assert mode == 'fast'", "pass"),
        (Kind.DRIFT, TESTS, "assertEquals", "assertEqual"),
        (Kind.DRIFT, TESTS, "np.alltrue", "np.all"),
        (Kind.DRIFT, TESTS, "np.float", "float"),
        (Kind.DRIFT, TESTS, "limit=3", "most=3"),
        (Kind.DRIFT, TESTS, "lib.run.start", "lib.run.launch"),
    ],
)
def test_allowed_changes(kind, path, old, new):
    assert refused(kind, swap(path, old, new)) is None


@pytest.mark.parametrize(
    ("path", "old", "new", "is_refused"),
    [
        ("checks/sums.py", "5", "1", True),
        ("lib/sums.py", "3", "2", True),
        ("lib/sums.py", "return 2", "return 2 + 1", False),
    ],
)
def test_a_failing_test_is_kept_from_edits_whatever_its_files_name(path, old, new, is_refused):
    assert bool(refused(Kind.MODEL, swap(path, old, new), path)) == is_refused


def test_product_code_is_not_bent_for_a_fake():
    fake = Value(type="types.SimpleNamespace", text="namespace()")
    raised = Raised(
        type="AttributeError",
        message="'types.SimpleNamespace' object has no attribute 'size'",
        frames=(Frame(path=CODE, line=6, function="run", locals={"engine": fake}),),
    )
    failure = Failure(test=TESTS, phase="call", chain=(raised,), signature="")
    fallback = swap(CODE, "engine.size", "getattr(engine, 'size', 0)")

    assert "SimpleNamespace" in refused(Kind.DRIFT, fallback, failure=failure)
    assert refused(Kind.REVERT, swap(CODE, "engine.size", "0"), failure=failure)
    assert not refused(Kind.DRIFT, swap(CODE, ".size", ".length"), failure=failure)


@pytest.mark.parametrize(
    ("path", "content", "fault"),
    [
        (CODE, b"import os\n", "no fixer proposed"),
        ("limits.yaml", b"", "no fixer proposed"),
        ("limits.yaml", None, "no fixer proposed"),
        ("../outside.py", b"", "not a file of the repository"),
    ],
)
def test_a_patch_from_a_runner_cannot_smuggle_a_change(tmp_path, path, content, fault):
    repo = make_repo(tmp_path, FILES)
    changes = (Change(path=path, content=content),)
    base = git(repo, "rev-parse", "HEAD")
    patch = Patch(base=base, tree="", changes=changes, diff="", edits=(), steps=())

    assert fault in violations(Repository(repo), patch)[0]


@pytest.mark.parametrize(
    ("new", "is_refused"),
    [
        ("np.all(run(Mode.A) == np.float(7)).ravel()", False),
        ("np.all(run(Mode.A) == np.float(7), axis=0)", False),
        ("np.all(run(Mode.A) == np.float(7)).any()", True),
        ("np.all(run(Mode.B) == np.float(7)).ravel()", True),
    ],
)
def test_an_assertion_may_follow_a_removed_function_to_its_successor(new, is_refused):
    error = Raised(type="AttributeError", message="module 'numpy' has no attribute 'alltrue'")
    edit = swap(TESTS, "np.alltrue(run(Mode.A) == np.float(7))", new)
    gone = FAILURE.model_copy(update={"chain": (error,)})
    assert bool(refused(Kind.DRIFT, edit, failure=gone)) == is_refused
    assert refused(Kind.DRIFT, edit)
