import pytest

from fixers.node_ids import holds

TEST = "tests/unit/test_a.py::TestA::test_b[x/y]"


@pytest.mark.parametrize(
    "outer", [".", "tests", "tests/unit/", "tests/unit/test_a.py", TEST.partition("[")[0], TEST]
)
def test_an_id_lies_in_its_folders_file_and_function(outer):
    assert holds(outer, TEST)


@pytest.mark.parametrize("outer", ["test", "unit", "tests/unit/test_a.py::Test", TEST[:-1]])
def test_a_mere_start_of_an_id_does_not_hold_it(outer):
    assert not holds(outer, TEST)
