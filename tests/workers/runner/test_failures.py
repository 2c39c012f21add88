import sys

import pytest

from tests.tools import program
from tests.workers.runner.conftest import assert_passed, run_in, statuses

LIB = {
    "lib.py": """
        class Pool:
            def take(self, count):
                assert count < 3, f"too many for {object()}"
                return count

        def take(count):
            return Pool().take(count)
    """
}
SIGNATURE = "AssertionError in lib.py:Pool.take: too many for <object object at <address>>"


def failure_of(run, body, files=None, **fields):
    head = "import multiprocessing, os, subprocess, sys, pytest, lib\nPY = sys.executable\n"
    source = head + "def test_it():\n" + "".join(f"    {line}\n" for line in body.splitlines())
    done = run({**LIB, **(files or {}), "test_it.py": source}, "test_it.py", **fields)
    assert len(done.failures) == 1, done.output
    return done.failures[0]


def test_a_failure_has_frames_locals_and_a_signature(run):
    failure = failure_of(run, "print('hello')\nlib.take(7)")
    frame = failure.frames[0]
    assert (frame.path, frame.line, frame.function) == ("lib.py", 3, "Pool.take")
    assert (frame.locals["count"].type, frame.locals["count"].text) == ("builtins.int", "7")
    assert frame.locals["self"].defined_in == "lib.py"
    assert (failure.phase, failure.signature, failure.output) == ("call", SIGNATURE, "hello\n")


def test_each_way_that_a_test_ends(run):
    source = """
        import unittest, pytest

        @pytest.fixture
        def bad_start(): raise OSError("start")

        @pytest.fixture
        def bad_end():
            yield
            raise OSError("end")

        class Hostile:
            def __repr__(self): raise SystemExit

        def test_setup(bad_start): pass
        def test_teardown(bad_end): pass
        def test_skip(): pytest.skip("no model")
        def test_repr(value=Hostile()): assert 0
        @pytest.mark.xfail(reason="known")
        def test_xfail(): assert 0
        @pytest.mark.xfail(strict=True)
        def test_strict(): pass

        class Case(unittest.TestCase):
            def test_subtests(self):
                for n in (0, 1, 0):
                    with self.subTest(n=n):
                        self.assertEqual(n, 0)
    """
    results = run({"test_ends.py": source}).results
    ends = {r.test.rpartition("_")[2]: r.failure.phase if r.failure else r.reason for r in results}
    assert ends == {
        "setup": "setup",
        "teardown": "teardown",
        "skip": "no model",
        "repr": "call",
        "xfail": "known",
        "strict": "call",
        "subtests": "call",
    }


def test_the_chain_ends_with_the_innermost_cause(run):
    body = "try:\n    lib.take(7)\nexcept Exception as error:\n    raise OSError('no') from error"
    assert [raised.type for raised in failure_of(run, body).chain] == ["OSError", "AssertionError"]


CHILD = "[PY, '-c', 'import lib; lib.take(7)']"
QUIET = "stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL"
SCRIPTS = {
    "middle.py": f"import subprocess, sys\nPY = sys.executable\nsubprocess.check_call({CHILD})",
    "tidy.py": "import sys, lib\ntry:\n    lib.take(7)\nexcept Exception:\n    sys.exit(3)",
    "logs.py": "import logging, lib\ntry: lib.take(7)\nexcept Exception: logging.exception('')",
}


@pytest.mark.parametrize(
    "body",
    [
        f"subprocess.run({CHILD}, check=True, {QUIET})",
        f"assert subprocess.run([PY, 'middle.py'], {QUIET}).returncode == 0",
        f"if subprocess.call({CHILD}, env={{'A': '1'}}, {QUIET}): raise RuntimeError('it died')",
        "assert os.system('python tidy.py') == 0",
        f"subprocess.run([PY, 'logs.py'], {QUIET})\nassert os.path.exists('answer')",
        *(
            f"child = multiprocessing.get_context('{method}').Process(target=lib.take, args=(7,))\n"
            "child.start(); child.join(); assert child.exitcode == 0"
            for method in ("spawn", "fork")
        ),
        "with multiprocessing.get_context('spawn').Pool(1) as pool: pool.map(lib.take, [7])",
    ],
    ids=["quiet", "two down", "own env", "tidy exit", "logged", "spawn", "fork", "pool"],
)
def test_the_cause_comes_from_the_descendant(run, body):
    failure = failure_of(run, body, SCRIPTS, trace=True)
    assert failure.signature == SIGNATURE
    assert failure.cause.process and failure.frames[0].locals["count"].text == "7"
    assert 3 in failure.executed["lib.py"]


def test_a_child_that_cannot_be_watched_is_read_from_its_output(run):
    code = "import os, sys; sys.path.append(os.getcwd()); import lib; lib.take(7)"
    failure = failure_of(run, f"subprocess.run([PY, '-I', '-c', {code!r}], check=True)")
    assert (failure.cause.type, failure.frames[0].path) == ("AssertionError", "lib.py")


@pytest.mark.parametrize(
    "body",
    [
        f"with pytest.raises(subprocess.CalledProcessError): subprocess.check_call({CHILD})",
        f"assert subprocess.call({CHILD}) == 1",
        f"done = subprocess.run({CHILD})\nassert done.returncode != 0",
    ],
)
def test_an_error_that_the_test_expected_is_no_cause(run, body):
    failure = failure_of(run, f"{body}\nassert lib.take(1) == 2")
    assert [raised.process for raised in failure.chain] == [""]


def test_another_tests_child_is_no_cause(run):
    source = f"""
        import subprocess, sys
        PY = sys.executable
        def test_expects(): assert subprocess.call({CHILD})
        def test_fails(): assert 1 == 2
    """
    (failure,) = run({**LIB, "test_it.py": source}).failures
    assert len(failure.chain) == 1


def test_a_server_that_outlives_a_test_reports_to_the_test_in_hand(run):
    server = """
        import sys, traceback, lib
        for line in sys.stdin:
            try:
                print(lib.take(int(line)), flush=True)
            except Exception:
                traceback.format_exc()
                print("error", flush=True)
    """
    source = """
        import subprocess, sys, pytest

        @pytest.fixture(scope="session")
        def ask():
            server = subprocess.Popen([sys.executable, "server.py"], stdin=-1, stdout=-1, bufsize=0)
            yield lambda text: server.stdin.write(text) and server.stdout.readline()
            server.kill()

        def test_small(ask): assert ask(b"1\\n") == b"1\\n"
        def test_large(ask): assert ask(b"7\\n") == b"7\\n"
    """
    small, large = run({**LIB, "server.py": server, "test_it.py": source}, trace=True).results
    assert large.failure.signature == SIGNATURE
    assert 4 in small.executed["lib.py"] and large.executed["lib.py"] == (3, 7)


def test_a_hang_gives_every_process_stack(run):
    body = "subprocess.run([PY, '-c', 'import slow; slow.hang()'])"
    source = f"import subprocess, sys\nPY = sys.executable\ndef test_it():\n    {body}"
    files = {"slow.py": "import time\ndef hang():\n    time.sleep(999)", "test_it.py": source}
    for timeout in (2, 10, 60):  # A busy machine may need longer to get as far as the hang.
        done = run(files, timeout=timeout)
        if done.failures and len(done.failures[0].chain) == 2 and done.failures[0].cause.frames:
            break
    (failure,) = done.failures
    assert (done.timed_out, failure.phase) == (True, "timeout")
    assert [frame.function for frame in failure.frames] == ["hang", "test_it"]


CRASH = {"native.py": "import ctypes\ndef crash():\n    ctypes.string_at(0)"}


def test_a_segfault_is_a_failure_and_later_tests_still_run(run):
    source = """
        import os, native
        def test_before(): pass
        def test_crash(): native.crash()
        def test_exit(): os._exit(0)
        def test_after(): pass
    """
    done = run({**CRASH, "test_it.py": source})
    assert list(statuses(done).values()) == ["passed", "failed", "failed", "passed"]
    crash, gone = done.failures
    assert (crash.phase, gone.phase) == ("crash", "crash")
    assert crash.signature == "SIGSEGV in native.py:crash: Segmentation fault"


def test_a_segfault_in_a_child_or_at_import(run):
    body = "subprocess.check_call([PY, '-c', 'import native; native.crash()'])"
    assert failure_of(run, body, CRASH).signature.startswith("SIGSEGV in native.py:crash")
    done = run(
        {**CRASH, "test_a.py": "import native\nnative.crash()", "test_b.py": "def test_b(): 1"}
    )
    assert statuses(done) == {"test_a.py": "failed", "test_b.py::test_b": "passed"}


RANKS = """
    from mpi4py import MPI
    import lib
    lib.take(7 * MPI.COMM_WORLD.rank)
    MPI.COMM_WORLD.barrier()
"""


def test_the_cause_comes_from_a_rank_of_mpirun(open_runner):
    mpirun = program("mpirun", "apt-get install openmpi-bin")
    runner = open_runner(python=sys.executable)
    command = f"[{mpirun!r}, '-n', '2', PY, '-m', 'mpi4py', 'ranks.py']"
    body = f"subprocess.check_call({command}, {QUIET})"
    failure = failure_of(lambda *a, **k: run_in(runner, *a, **k), body, {"ranks.py": RANKS})
    assert failure.signature == SIGNATURE
    assert failure.cause.process.endswith("rank 1")


def test_under_a_launcher_one_failing_rank_fails_the_test(open_runner):
    launcher = [program("mpirun", "apt-get install openmpi-bin"), "-n", "2"]
    source = """
        import os, lib
        def test_all(): assert os.environ["OMPI_COMM_WORLD_SIZE"] == "2"
        def test_one(): lib.take(7 * int(os.environ["OMPI_COMM_WORLD_RANK"]))
    """
    runner = open_runner({**LIB, "test_it.py": source}, paths=[{"path": ".", "launcher": launcher}])
    assert_passed(run_in(runner, None, "test_it.py::test_all"))
    assert [
        failure.signature for failure in run_in(runner, None, "test_it.py::test_one").failures
    ] == [SIGNATURE]


def test_a_test_that_hangs_is_stopped_and_the_others_still_run(run):
    tests = "def test_spins():\n    while True: pass\ndef test_next(): pass\n"
    done = run({"test_it.py": tests}, test_timeout=1)

    assert (done.hung, done.timed_out) == (["test_it.py::test_spins"], False)
    assert done.failures[0].frames[0].function == "test_spins"
    assert done.results[1].status == "passed"


@pytest.mark.parametrize("more", ["", "--doctest-continue-on-failure"])
def test_a_doctest_fails_with_its_example_s_own_error(run, more):
    files = {
        "pytest.ini": f"[pytest]\naddopts = --doctest-glob=*.rst {more}\n",
        "raises.rst": ">>> import lib\n>>> lib.take(7)\n7\n>>> 1\n2\n",
        "wrong.rst": ">>> 1 + 1\n3\n>>> 1\n2\n",
    }
    raises, wrong = run({**LIB, **files}, "raises.rst", "wrong.rst").failures
    assert raises.error.message.startswith("AssertionError: too many for <object")
    assert wrong.error.message == "1 + 1 prints something else\nExpected:\n3\nGot:\n2\n"
