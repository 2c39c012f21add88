import pytest

from fixers.problem import Failure, Raised
from fixers.small_bug.repairs import repairs
from fixers.small_bug.statement import SuspectStatement
from fixers.source import Source

ASSERT = "CUDA error: device-side assert triggered"


@pytest.mark.parametrize(
    ("code", "message", "expected"),
    [
        ("d.clamp(min=0, max=self.num_buckets)", ASSERT, ["self.num_buckets - 1"]),
        ("torch.clamp(d, 0, table.shape[0])", "index out of range in self", ["table.shape[0] - 1"]),
        ("min(at, len(rows))", "list index out of range", ["len(rows) - 1"]),
        ("seen % size + steps", ASSERT, ["(seen % size + steps) % size"]),
        ("d.clamp(0, self.max_distance)", ASSERT, []),
        ("d.clamp(0, self.num_buckets - 1)", ASSERT, []),
        ("d.clamp(0, self.num_buckets)", "shapes differ", []),
    ],
)
def test_a_bound_that_is_a_size_is_tried_first_for_a_refused_index(code, message, expected):
    source = Source.of({"lib.py": f"import torch\ndef f():\n    index = {code}\n"})
    raised = Raised(type="RuntimeError", message=message)
    failure = Failure(test="t", phase="call", chain=(raised,), signature="")
    file = source["lib.py"]
    found = repairs(SuspectStatement(failure, source, file, file.statement_at(3), None))
    assert [one.edits[0].text for one in found if one.from_code] == expected
