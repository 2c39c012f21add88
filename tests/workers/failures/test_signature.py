import pytest

from fixers.problem import Frame, Raised
from workers.failures.signature import normalise, signature
from workers.failures.tracebacks import last_traceback


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("<Pool at 0x7f3a2c001d90> is shut", "<Pool at 0x7f0000aa0010> is shut"),
        ("[rank0]: lost rank 1", "[rank3]: lost rank 2"),
        ("cannot reach 127.0.0.1:41233", "cannot reach 127.0.0.1:5000"),
        ("no file '/tmp/pytest-3/a0/x.json'", "no file '/tmp/pytest-9/b1/x.json'"),
        ("assert {'a', 'b'} == set()", "assert {'b', 'a'} == set()"),
        ("assert 0.123456 < 0.1", "assert 0.987654 < 0.1"),
        ("bad tensor([0.1, 0.5])\ndetails", "bad tensor([0.7, 0.2])"),
    ],
)
def test_what_varies_between_runs_is_left_out(one, other):
    assert normalise(one) == normalise(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("assert 3 == 4", "assert 2 == 4"),
        ("no attribute 'rank'", "no attribute 'port'"),
        ("support 2 modes", "support 3 modes"),
        ("flag 0x10", "flag 0x20"),
        ("needs 1.2.345", "needs 1.2.346"),
    ],
)
def test_what_tells_causes_apart_stays(one, other):
    assert normalise(one) != normalise(other)


def test_a_wrapper_alone_is_no_signature():
    frames = (Frame(path="tests/shell.py", line=3, function="call"),)
    chain = [Raised(type="CalledProcessError", message="Command 'make' failed", frames=frames)]
    assert signature(chain, "x\nno rule for a") != signature(chain, "x\nno rule for b")


def test_a_printed_chain_ends_with_its_cause():
    text = """
[rank1]: Traceback (most recent call last):
[rank1]:   File "/code/lib.py", line 4, in load
[rank1]:     return table[name]
[rank1]:            ~~~~~^^^^^^
[rank1]: KeyError: 'a'
[rank1]: The above exception was the direct cause of the following exception:
[rank1]: Traceback (most recent call last):
[rank1]:   File "/usr/run.py", line 9, in <module>
[rank1]: lib.errors.LoadError: no a
"""
    outer, inner = last_traceback(text, {"/code/lib.py": "lib.py"}.get)
    assert (outer.type, outer.message, outer.frames[0].in_repository) == (
        "LoadError",
        "no a",
        False,
    )
    assert signature([outer, inner]) == "KeyError in lib.py:load: 'a'"
