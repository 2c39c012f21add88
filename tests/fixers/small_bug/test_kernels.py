import pytest

from fixers.problem import Failure, Raised
from fixers.small_bug.repairs.kernels import kernel_slips
from fixers.small_bug.statement import SuspectStatement
from fixers.source import Source

SOUND = """\
import triton
import triton.language as tl

@triton.jit
def dots(x_ptr, y_ptr, out_ptr, x_stride, y_stride, group, n_heads, n, BLOCK: tl.constexpr):
    row = tl.program_id(0) % n_heads
    shared = row // group
    acc = tl.zeros([BLOCK], tl.float32)
    for block in range(tl.cdiv(n, BLOCK)):
        cols = block * BLOCK + tl.arange(0, BLOCK)
        inside = cols < n
        x = tl.load(x_ptr + row * x_stride + cols, mask=inside, other=0)
        y = tl.load(y_ptr + shared * y_stride + cols, mask=inside, other=0)
        acc += x * y
    tl.store(out_ptr + row, tl.sum(acc) / n)

def launch(x, y, out):
    dots[(len(x),)](x, y, out, x.stride(0), y.stride(0), 2, len(x), x.shape[1], BLOCK=64)
"""


def repaired(code):
    """Each repaired text, and whether the code shows its fault."""
    source = Source.of({"lib.py": code})
    file = source["lib.py"]
    raised = Raised(type="AssertionError", message="")
    failure = Failure(test="t", phase="call", chain=(raised,), signature="")
    statements = set(filter(None, map(file.statement_at, range(1, len(file.lines) + 1))))
    suspects = (SuspectStatement(failure, source, file, one, None) for one in statements)
    found = (repair for suspect in suspects for repair in kernel_slips(suspect))
    return {(file.patched(one.edits).decode(), one.from_code) for one in found}


@pytest.mark.parametrize(
    ("right", "slip", "is_shown"),
    [
        ("shared * y_stride", "shared * x_stride", True),
        ("shared * y_stride", "shared", True),
        ("row // group", "row % n_heads", True),
        ("shared * y_stride", "row * y_stride", True),
        ("y_stride + cols, mask=inside, other=0", "y_stride + cols", True),
        ("acc += x", "acc = x", True),
        ("tl.cdiv(n, BLOCK)", "n // BLOCK", True),
        ("y.stride(0)", "x.stride(0)", True),
        ("tl.sum(acc) / n", "tl.sum(acc) / BLOCK", False),
    ],
)
def test_the_sound_kernel_is_among_the_repairs(right, slip, is_shown):
    assert (SOUND, is_shown) in repaired(SOUND.replace(right, slip))
