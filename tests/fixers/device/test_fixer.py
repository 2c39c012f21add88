"""What the fixer proposes, with the `meta` device in a GPU's place."""

import builtins
import os
from textwrap import dedent

import pytest
import torch

from fixers.device.fixer import Device
from fixers.device.recording import Expression
from fixers.device.same_argument import same_argument
from fixers.source import Source
from tests.fixers.quick_lab import QuickLab

HEADER = "import numpy as np\nimport torch\nfrom torch import nn\n"
INPUTS = "from lib import *\nx = torch.ones(4, 4, device='meta')\nh = torch.ones(4, 4).half()\n"


@pytest.fixture(autouse=True)
def no_recorder_left(monkeypatch):
    monkeypatch.setattr(torch, "compile", torch.compile)
    yield
    vars(builtins).pop("__seen__", None)
    torch.jit._state.enable()


def files(code, call):
    return {"lib.py": HEADER + dedent(code), "test_it.py": f"{INPUTS}def test_it():\n    {call}\n"}


def new_lines(code, call, older=None):
    """The lines that the first proposal to cure the test writes, or why there is none."""
    trees = [files(one, call) for one in (older, code) if one]
    lab = QuickLab(trees)
    (failure,) = lab.trial().failures
    for proposal in list(Device().propose(failure, Source.of(trees[-1]), lab)):
        if lab.trial(proposal.edits).passed:
            old, new = lab.source["lib.py"].lines, lab.source.after(proposal.edits)["lib.py"].lines
            return [line.strip() for line in new if line not in old]
    return lab.declined


CASES = {
    "factory, with a sibling and a list that is meant for the host": (
        """
        def prefill(scores, mask=None):
            steps = torch.arange(scores.shape[-1])
            return scores + (steps[:, None] - steps[None, :])
        def decode(logits, n):
            return logits.masked_fill(torch.arange(n) > 2, 0)
        def sizes(logits):
            return (torch.ones(logits.size(0)) * logits.sum(-1).cpu()).tolist()
        """,
        "prefill(x)",
        "steps = torch.arange(scores.shape[-1], device=scores.device)",
        "return logits.masked_fill(torch.arange(n, device=logits.device) > 2, 0)",
    ),
    "siblings behind a condition, and beside a tensor that is computed": (
        """
        def prefill(scores):
            return scores + torch.arange(4)
        def verify(target, draft, n):
            ratio = target / draft
            steps = None if n is None else torch.arange(n)
            return ratio.clamp(max=1) * steps
        def late(target, draft):
            steps = torch.arange(3)
            ratio = target / draft
            return ratio.clamp(max=1) * steps
        """,
        "prefill(x)",
        "return scores + torch.arange(4, device=scores.device)",
        "steps = None if n is None else torch.arange(n, device=ratio.device)",
        "steps = torch.arange(3, device=target.device)",
    ),
    "a wide softmax, and its sibling in other words": (
        """
        def prefill(q, k, v):
            p = (q @ k.T).float().softmax(-1)
            return p @ v
        def decode(q, keys, values):
            weights = torch.softmax(q @ keys.T, -1, dtype=torch.float32)
            return torch.einsum("ab,bc->ac", weights, values)
        def wide(q, values):
            return q.float().softmax(-1) @ values.float()
        """,
        "prefill(h, h, h)",
        "return p.to(v.dtype) @ v",
        'return torch.einsum("ab,bc->ac", weights.to(values.dtype), values)',
    ),
    "another module with a plain tensor": (
        """
        class Bias(nn.Module):
            def __init__(self):
                super().__init__()
                self.slopes = torch.ones(4)
            def forward(self, scores):
                return scores * self.slopes
        class Shift(nn.Module):
            def __init__(self):
                super().__init__()
                self.by = torch.zeros(4)
            def forward(self, scores):
                return scores + self.by
        """,
        "Bias().to('meta')(x)",
        'self.register_buffer("slopes", torch.ones(4), persistent=False)',
        'self.register_buffer("by", torch.zeros(4), persistent=False)',
    ),
    "an optional tensor is no source of the device": (
        """
        def bias(n, mask=None, *, scores):
            return torch.arange(n)[:, None] * torch.ones(n) + scores
        """,
        "bias(4, x, scores=x)",
        "return torch.arange(n, device=scores.device)[:, None] * "
        "torch.ones(n, device=scores.device) + scores",
    ),
    "a running sum keeps its dtype": (
        """
        def total(rows):
            acc = torch.zeros(4)
            for row in rows:
                acc += row * torch.ones(4, device=row.device)
                acc = acc + row
            return acc
        """,
        "total(x)",
        "acc = torch.zeros(4, device=rows.device)",
    ),
    "padding takes the dtype too": (
        "def pad(t):\n    return torch.cat([t, torch.zeros(1, 4)])\n",
        "pad(x)",
        "return torch.cat([t, torch.zeros(1, 4, device=t.device, dtype=t.dtype)])",
    ),
    "a device that is written down": (
        "def shift(t):\n    return t + torch.ones(4, device='meta')\n",
        "shift(h)",
        "return t + torch.ones(4, device=t.device)",
    ),
    "plain attributes of a module": (
        """
        class Rope(nn.Module):
            def __init__(self):
                super().__init__()
                angles = torch.arange(4.0)
                self.cos = angles.cos()
                self.sin = angles.sin()
                self.calls = torch.zeros(1)
            def forward(self, t):
                return t * self.cos[:4]
            def back(self, t):
                return t * self.sin, self.calls.item()
        """,
        "Rope().to('meta')(x)",
        'self.register_buffer("cos", angles.cos(), persistent=False)',
        'self.register_buffer("sin", angles.sin(), persistent=False)',
    ),
    "a plain list of modules": (
        """
        class Stack(nn.Module):
            def __init__(self):
                super().__init__()
                self.norms = [nn.RMSNorm(4) for _ in range(2)]
            def forward(self, t):
                for norm in self.norms:
                    t = norm(t)
                return t
        """,
        "Stack().to('meta')(x)",
        "self.norms = nn.ModuleList([nn.RMSNorm(4) for _ in range(2)])",
    ),
    "a cached helper, and its other caller": (
        """
        from functools import cache
        @cache
        def slopes(n):
            return 2.0 ** -torch.arange(n)
        def add(a, b):
            return a + b
        def prefill(scores):
            bias = slopes(4)
            return add(scores, bias)
        def decode(scores):
            return scores - slopes(1)[0:]
        """,
        "prefill(x)",
        "bias = slopes(4).to(scores.device)",
        "return scores - slopes(1)[0:].to(scores.device)",
    ),
    "a helper that gives two": (
        """
        def table(n):
            return torch.ones(n), torch.zeros(n)
        def turn(q):
            cos, _ = table(4)
            return q * cos
        """,
        "turn(x)",
        "return q * cos.to(q.device)",
    ),
    "a constant is moved after it is cut": (
        "TABLE = torch.ones(99, 4)\ndef place(t):\n    return t + TABLE[:4]\n",
        "place(x)",
        "return t + TABLE[:4].to(t.device)",
    ),
    "a parameter that the caller leaves out": (
        """
        class Cache:
            def __init__(self, n, device=None):
                self.keys = torch.zeros(n, device=device)
        def attend(q):
            return q + Cache(4).keys
        """,
        "attend(x)",
        "return q + Cache(4, device=q.device).keys",
    ),
    "what is meant for the CPU stays there": (
        """
        class Offload:
            def __init__(self, like):
                self.kept = torch.ones(4, 4, device="cpu")
            def read(self, q):
                old = self.kept
                return q + old
        """,
        "Offload(x).read(x)",
        "return q + old.to(q.device)",
    ),
    "an array": (
        "def scale(t):\n    w = torch.from_numpy(np.ones(4))\n    return t * w\n",
        "scale(x)",
        "w = torch.from_numpy(np.ones(4)).to(t.device)",
    ),
    "a seeded draw keeps its numbers": (
        "def noise(t):\n    return t + torch.rand(4, generator=torch.Generator().manual_seed(1))\n",
        "noise(x)",
        "return t + torch.rand(4, generator=torch.Generator().manual_seed(1)).to(t.device)",
    ),
    "a wide result is cast where it leaves its function": (
        """
        def norm(t):
            wide = t.float()
            return wide * wide.pow(2).mean(-1, keepdim=True).rsqrt()
        def block(t, w):
            return norm(t) @ w
        """,
        "block(h, h)",
        "return (wide * wide.pow(2).mean(-1, keepdim=True).rsqrt()).to(t.dtype)",
    ),
    "positions are not narrowed": (
        """
        def embed(t, layer):
            angles = torch.arange(4.0).sin()
            return layer(t + angles)
        """,
        "embed(h, nn.Linear(4, 4).half())",
        "return layer((t + angles).to(t.dtype))",
    ),
    "a filled factory takes the dtype": (
        """
        def attend(scores, v):
            mask = torch.full((4, 4), float("-inf")).triu(1)
            return (scores + mask).softmax(-1) @ v
        """,
        "attend(h, h)",
        'mask = torch.full((4, 4), float("-inf"), dtype=v.dtype).triu(1)',
    ),
    "a wide softmax, twice": (
        """
        def prefill(scores, v):
            probs = scores.softmax(-1, dtype=torch.float32)
            return probs @ v
        def decode(scores, v):
            probs = scores[-1:].softmax(-1, dtype=torch.float32)
            return probs @ v  # One row.
        """,
        "prefill(h, h)",
        "return probs.to(v.dtype) @ v",
        "return probs.to(v.dtype) @ v  # One row.",
    ),
    "a cast is not cast back": (
        "def logits(t, w):\n    return t.float() @ w.T\n",
        "logits(h, h)",
        "return t.float() @ w.T.float()",
    ),
    "what is written to keeps its dtype": (
        """
        class Cache:
            def __init__(self):
                self.keys = torch.zeros(8, 4, dtype=torch.bfloat16)
            def put(self, slots, k):
                self.keys[slots] = k
        """,
        "Cache().put(torch.arange(4), h)",
        "self.keys[slots] = k.to(self.keys.dtype)",
    ),
    "an index": (
        "def pick(t, ids):\n    return nn.functional.one_hot(ids, 4) * t\n",
        "pick(h, torch.zeros(4, dtype=torch.int32))",
        "return nn.functional.one_hot(ids.long(), 4) * t",
    ),
    "a mask, in each call that does not compute its own": (
        """
        def hide(t, mask):
            return t.masked_fill(mask, 0)
        def clear(t, pads):
            return t.masked_fill_(mask=pads[0], value=0)
        def cut(t):
            low = t < 0
            return t.masked_fill(low, 0)
        """,
        "hide(h, h.long())",
        "return t.masked_fill(mask.bool(), 0)",
        "return t.masked_fill_(mask=pads[0].bool(), value=0)",
    ),
    "both factors of an adapter": (
        """
        class Adapter:
            def load(self, saved, like):
                self.pair = saved["a"].to(like.device), saved["b"].to(like.device), 2
                return self
            def apply(self, t):
                down, up, by = self.pair
                return t + nn.functional.linear(nn.functional.linear(t, down), up) * by
        """,
        "Adapter().load({'a': torch.ones(2, 4), 'b': torch.ones(4, 2)}, h).apply(h)",
        "return t + nn.functional.linear(nn.functional.linear(t, down.to(t.dtype)), "
        "up.to(t.dtype)) * by",
    ),
    "NumPy, in the two functions that get their values from one": (
        """
        def scores(t):
            return t.float().requires_grad_()
        def mean(t):
            values = scores(t)
            return values.numpy().mean()
        def worst(t):
            return scores(t)[0].numpy().min()
        def counts():
            return torch.ones(2).numpy()
        """,
        "mean(h)",
        "return values.detach().cpu().numpy().mean()",
        "return scores(t)[0].detach().cpu().numpy().min()",
    ),
    "NumPy has no bfloat16": (
        "def stack(rows):\n    return np.stack(rows)\n",
        "stack([h.bfloat16()])",
        "return np.stack([item.detach().cpu().float().numpy() for item in rows])",
    ),
    "TorchScript": (
        """
        def inner(t):
            return t + torch.ones(4)
        def outer(t):
            return torch.jit.trace(inner, t)(t)
        """,
        "outer(x)",
        "return t + torch.ones(4, device=t.device)",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_odd_tensor_becomes_like_its_partner(name):
    code, call, *expected = CASES[name]
    assert new_lines(code, call) == expected


def test_other_lengths_go_to_the_host_and_a_list_stays_usable():
    given = ["lengths", "mask.sum(1)", "sizes", "[2, 1]", "lengths.cpu()"]
    calls = "".join(f"nn.utils.rnn.pack_padded_sequence(t, {one})\n" for one in given)
    source = Source.of({"lib.py": HEADER + calls})
    file = source["lib.py"]
    refused = Expression(file, file.statement_at(4).value.args[1])
    texts = [edit.text for edit in same_argument(refused, ".cpu()", source)]
    assert sorted(texts) == ["mask.sum(1).cpu()", "torch.as_tensor(sizes).cpu()"]


def test_a_buffer_that_checkpoints_held_is_saved_again():
    module = """
        class Scale(nn.Module):
            def __init__(self):
                super().__init__()
                {}
            def forward(self, t):
                return t * self.by
    """
    older = module.format('self.register_buffer("by", torch.ones(4))')
    lines = new_lines(module.format("self.by = torch.ones(4) * 2"), "Scale().to('meta')(x)", older)
    assert lines == ['self.register_buffer("by", torch.ones(4) * 2)']


def test_a_result_that_is_meant_to_be_wide_is_not_cast_to_suit_a_test():
    code = "def logits(t):\n    return t.float() * 2\n"
    assert new_lines(code, "torch.testing.assert_close(logits(h), h * 2)") == []


def test_watching_changes_nothing_that_code_computes():
    code = """
        class Base:
            def sizes(self): return (1,)
        class Shapes(Base):
            def sizes(self, *more, last=None):
                found = super().sizes()
                found += 2, *more
                self.count = 0
                self.count += len(f"{found!r}") if not(last) else -1
                return [n for n in found if (twice := n * 2) and twice < self.count]
        def scale(t):
            return t * torch.tensor(Shapes().sizes(3, 4))
    """
    expected = "return t * torch.tensor(Shapes().sizes(3, 4), device=t.device)"
    assert new_lines(code, "scale(x)") == [expected]


def test_compilers_are_switched_off_without_a_variable_that_would_end_warm_forks():
    code = "def shift(t):\n    return t + torch.ones(4)\n"
    lab = QuickLab([files(code, "shift(x)")])
    list(Device().propose(lab.trial().failures[0], lab.source, lab))
    assert {"TORCHDYNAMO_DISABLE", "PYTORCH_JIT"}.isdisjoint(os.environ)
    assert torch.compile(backend="eager")(files) is files


def test_a_twin_of_the_culprit_with_no_partner_stops_the_patch():
    older = "def bias(t):\n    return t\n"
    code = "def bias(t):\n    return t + torch.arange(4)\n"
    code += "def shift(t, by):\n    return by(t, torch.arange(4))\n"
    (why,) = new_lines(code, "bias(x)", older)
    assert "would mend only half" in why


def test_a_sibling_is_mended_beside_any_function_of_torch():
    code = "def bias(t):\n    return t + torch.ones(4)\n"
    code += "def undo(bins):\n    return torch.istft(bins, 4, window=torch.hann_window(4))\n"
    code += "def decay(base):\n    return torch.pow(base, torch.arange(4))\n"
    assert new_lines(code, "bias(x)")[1:] == [
        "return torch.istft(bins, 4, window=torch.hann_window(4, device=bins.device))"
    ]


@pytest.mark.parametrize(("parameter", "stops"), [("wave", True), ("wave: float", False)])
def test_a_twin_beside_what_may_be_a_tensor_stops_the_patch(parameter, stops):
    code = "def bias(t):\n    return t + torch.ones(4)\n"
    code += f"def fade({parameter}):\n    return wave * torch.ones(4)\n"
    (result,) = new_lines(code, "bias(x)")
    assert ("would mend only half" in result) == stops


def test_a_dtype_with_no_kernel_is_widened_and_cast_back():
    code = "def invert(m):\n    return torch.linalg.solve_triangular(m, m * 2, upper=True)\n"
    assert new_lines(code, "assert invert(h).dtype == h.dtype") == [
        "return torch.linalg.solve_triangular(m.float(), (m * 2).float(), upper=True).to(m.dtype)"
    ]


def test_the_same_field_in_another_call_is_a_tensor_too():
    code = "from torch.nn.utils.rnn import pack_padded_sequence\n"
    source = Source.of({"lib.py": code + "pack_padded_sequence(t, batch.lengths)\n" * 2})
    file = source["lib.py"]
    refused = Expression(file, file.statement_at(2).value.args[1])
    (edit,) = same_argument(refused, ".cpu()", source)
    assert edit.text == "batch.lengths.cpu()"
