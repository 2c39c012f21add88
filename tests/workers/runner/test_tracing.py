from fixers.lab import Probe
from tests.tools import newest_python
from tests.workers.runner.conftest import assert_passed, run_in, trial

FILES = {
    "lib.py": """
        LIMIT = 3

        def parse(text):
            try:
                return int(text)
            except ValueError:
                return None

        def squares(count):
            return [n * n for n in range(count)]

        def unused():
            return 0
    """,
    "test_lib.py": """
        import subprocess, sys, threading, lib

        def test_parse():
            assert lib.parse("x") == 1

        def test_squares():
            for count in range(50):
                lib.squares(count)

        def test_elsewhere():
            subprocess.check_call([sys.executable, "-c", "import lib; lib.parse('5')"])
            thread = threading.Thread(target=lib.parse, args=("6",))
            thread.start(); thread.join()
    """,
}


def probe(line, value, **fields):
    return Probe(path="lib.py", line=line, code=f"def probe(frame, arg): return {value}", **fields)


def values(run, number=0):
    return [seen.value for seen in run.observations if seen.probe == number]


def test_lines_by_test_and_at_import(run):
    done = run(FILES, trace=True, trace_paths=("lib.py",))
    assert [result.executed for result in done.results[:2]] == [
        {"lib.py": (4, 5, 6, 7)},
        {"lib.py": (10,)},
    ]
    assert done.failures[0].executed == {"lib.py": (1, 3, 4, 5, 6, 7, 9, 12)}
    assert 13 not in done.executed["lib.py"]
    assert done.imported == ("lib.py", "test_lib.py")


def test_a_swallowed_exception_is_kept_as_raised(run):
    (swallowed,) = run(FILES, "test_lib.py::test_parse", trace=True).failures[0].swallowed
    assert (swallowed.type, swallowed.frames[-1].line) == ("ValueError", 5)
    assert swallowed.frames[-1].locals["text"].text == "'x'"


def test_probes_fire_in_children_threads_and_at_import(run):
    probes = (probe(5, "frame.f_locals['text']"), probe(3, "frame.f_globals['LIMIT']"))
    done = run(FILES, probes=probes)
    assert values(done) == ["x", "5", "6"]
    at_import = next(seen for seen in done.observations if seen.probe == 1)
    assert (at_import.test, at_import.value) == ("", 3)
    assert [frame.function for frame in done.observations[1].stack] == ["test_parse", "parse"]


def test_probes_on_events_keep_the_latest(run):
    probes = (
        probe(10, "len(arg)", when="return", limit=3),
        probe(4, "frame.f_locals['text']", when="call"),
        probe(7, "arg[0].__name__", when="exception"),
    )
    done = run(FILES, probes=probes)
    assert (values(done), values(done, 2)) == ([47, 48, 49], ["ValueError"])
    assert values(done, 1) == ["x", "5", "6"]


def test_a_broken_probe_does_not_touch_the_test(run):
    done = run(FILES, "test_lib.py::test_squares", probes=(probe(10, "1 / 0", limit=1),))
    assert_passed(done)
    assert done.observations[0].error.startswith("ZeroDivisionError")


def test_a_snippet_sees_the_changes(runner):
    def evaluate(code):
        return runner.evaluate("HEAD", trial(FILES).changes, code)

    answer = evaluate("import lib\nprint('hi')\nresult = lib.squares(3)")
    assert (answer.value, answer.error, answer.output) == ([0, 1, 4], None, "hi\n")
    assert evaluate("raise KeyError('a')").error == "KeyError: 'a'"
    assert evaluate("result = object()").error.startswith("TypeError")
    assert evaluate("import ctypes; ctypes.string_at(0)").error.startswith("SIGSEGV")


def test_a_probe_in_a_generic_function_fires_for_that_function_alone(open_runner):
    files = {
        "lib.py": "def first[T](items: list[T]):\n    return items[0]\n",
        "test_lib.py": "import lib\ndef test_it(): lib.first([7])\n",
    }
    runner = open_runner(python=newest_python())
    assert values(run_in(runner, files, probes=(probe(2, "repr(arg)", when="return"),))) == ["7"]
