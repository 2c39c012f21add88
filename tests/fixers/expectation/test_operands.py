import pytest

from fixers.expectation.probes.operands import encode
from fixers.expectation.values import Operand


def test_an_approximate_list_that_is_too_long_to_write_has_no_items():
    operand = Operand.model_validate(encode(pytest.approx([0.5] * 20_000)))
    assert (operand.shape, operand.entries) == ("other", {})
