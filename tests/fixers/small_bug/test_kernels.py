import pytest

from fixers.problem import Failure, Raised
from fixers.small_bug.repairs import repairs
from fixers.small_bug.statement import SuspectStatement
from fixers.small_bug.twins import twins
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


def all_repairs(code, message=""):
    source = Source.of({"lib.py": code})
    file = source["lib.py"]
    raised = Raised(type="AssertionError", message=message)
    failure = Failure(test="t", phase="call", chain=(raised,), signature="")
    statements = set(filter(None, map(file.statement_at, range(1, len(file.lines) + 1))))
    suspects = (SuspectStatement(failure, source, file, one, None) for one in statements)
    return [repair for suspect in suspects for repair in repairs(suspect)]


def repaired(code, message=""):
    """Each repaired text, and whether the code shows its fault."""
    found = all_repairs(code, message)
    return {(one.suspect.file.patched(one.edits).decode(), one.from_code) for one in found}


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


TOTAL = """\
import torch
import triton
import triton.language as tl

@triton.jit
def add_up(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    cols = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(out_ptr, tl.sum(tl.load(x_ptr + cols, mask=cols < n, other=0)))

def total(x):
    x = x.contiguous()
    out = x.new_zeros(1)
    add_up[(1,)](x, out, len(x), BLOCK=triton.next_power_of_2(len(x)))
    return out
"""


@pytest.mark.parametrize(
    ("right", "slip", "message"),
    [
        ("new_zeros", "new_empty", ""),
        ("    x = x.contiguous()\n", "", ""),
        ("triton.next_power_of_2(len(x))", "len(x)", "arange's range must be a power of 2"),
        (".to(tl.int64)", "", "CUDA error: an illegal memory access was encountered"),
    ],
)
def test_the_sound_launch_is_among_the_repairs(right, slip, message):
    assert TOTAL in dict(repaired(TOTAL.replace(right, slip), message))


def test_a_block_that_grows_gets_its_masks():
    sound = TOTAL.replace("tl.program_id(0).to(tl.int64) * BLOCK + ", "")
    code = sound.replace(", mask=cols < n, other=0", "")
    code = code.replace("triton.next_power_of_2(len(x))", "len(x)")
    assert sound in dict(repaired(code, "arange's range must be a power of 2"))


def test_a_block_does_not_grow_where_no_mask_is_known():
    code = TOTAL.replace(", mask=cols < n, other=0", "").replace("triton.next_power_of_2", "")
    found = dict(repaired(code, "arange's range must be a power of 2"))
    assert not any("next_power_of_2" in text for text in found)


def test_a_fault_that_the_code_shows_is_repeated_in_other_functions_but_a_guess_is_not():
    code = TOTAL.replace("new_zeros", "new_empty")
    code += code[code.index("def total") :].replace("total", "other").replace("out", "sums")
    own = [one for one in all_repairs(code) if getattr(one.suspect.function, "name", "") == "total"]
    assert len(own) > 1
    assert [twin.edits[0].text for one in own for twin in twins(one)] == ["x.new_zeros"]


def test_a_long_axis_changes_places_in_the_grid_and_in_the_kernel():
    code = SOUND.replace("program_id(0)", "program_id(1)").replace("(len(x),)", "(2, len(x))")
    sound = SOUND.replace("(len(x),)", "(len(x), 2)")
    assert (sound, True) in repaired(code, "Triton Error [CUDA]: invalid argument")
