import pytest

from fixers.lab import Result
from fixers.problem import Failure, Raised
from workers.failures.comparison import shows_error
from workers.runner.trial import Run
from workers.trials.goal import Goal


def failure(error, test="tests/test_a.py"):
    kind, _, message = error.partition(": ")
    chain = (Raised(type=kind, message=message),)
    return Failure(test=test, phase="collect", chain=chain, signature=error)


@pytest.mark.parametrize(
    ("quoted", "is_shown"),
    [
        ("AttributeError: module 'numpy' has no attribute 'float'.", True),
        ("AttributeError: module 'numpy' has no attribute 'float'. Did you mean: 'cfloat'?", True),
        ("AttributeError: module 'numpy' has no attribute 'flo...", True),
        ("AttributeError: module 'numpy' has no attribute 'float96'", False),
        ("AttributeError: module 'collections' has no attribute 'Mapping'", False),
    ],
)
def test_an_error_about_another_name_is_not_the_tickets(quoted, is_shown):
    seen = failure("AttributeError: module 'numpy' has no attribute 'float'.")
    assert shows_error(seen, quoted) == is_shown


def test_a_file_that_is_collected_at_last_and_wholly_skipped_is_not_cured():
    gone = failure("ImportError: gone")
    goal = Goal(gone, (gone.test,), seconds=1, failing={gone.test: gone})
    results = (Result(test=f"{gone.test}::test_it", status="skipped"),)
    run = Run(results=results, seed=0, cold=False, seconds=1)
    assert goal.shortfall(run) == "every test is skipped"


def test_a_goal_names_its_own_failure_and_a_tests_parameters_but_not_a_folders_tests():
    goal = Goal(failure("ImportError: gone"), ("tests", "more/test_b.py::test_b"), seconds=1)

    assert goal.names("tests/test_a.py")
    assert goal.names("more/test_b.py::test_b[1]")
    assert not goal.names("tests/test_a.py::test_a")


def test_a_test_that_fails_at_once_may_turn_out_slow():
    goal = Goal(failure("ImportError: gone"), ("tests",), seconds=1)

    assert goal.taking(700, slow_after=600).is_slow
    assert goal.taking(0.5, slow_after=600) == goal
