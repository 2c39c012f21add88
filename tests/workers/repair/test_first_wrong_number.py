import pytest

from tests.tools import ON_A_GPU
from tests.workers.repair.numeric import red_build
from workers.repair.explain.first_wrong_number import first_wrong_number

NET = """
    import numpy, torch
    from torch import nn

    def norm(x):
        variance = x.float().pow(2).mean(-1, keepdim=True)
        return (x * torch.rsqrt(variance + 1e-6)).to(x.dtype)

    class Layer(nn.Module):
        def __init__(self, depth):
            super().__init__()
            self.mix, self.depth = nn.Linear(64, 64), depth

        def forward(self, x):
            hidden = torch.arange(64, device=x.device) > 60
            weights = x.masked_fill(hidden, -1e9).softmax(-1)
            gain = 1 if self.depth == 3 else 1.0
            return x + self.mix(x * gain) + weights

    def model():
        return nn.Sequential(*map(Layer, range(6)))

    def look_up(table, length):
        positions = torch.arange(length, device=table.device)
        return nn.functional.embedding(positions, table)

    def centre(rows):
        return rows - rows.mean(0)

    def jitter(x):
        return x + torch.tensor(numpy.random.default_rng().random(4) + 0)

    class Graphed:
        def __init__(self):
            self.x, self.graph = torch.zeros(4, device="cuda"), torch.cuda.CUDAGraph()
            with torch.cuda.graph(self.graph):
                self.y = (self.x + 1) * 2

        def run(self, x):
            self.x.copy_(x)
            self.graph.replay()
            return self.y.clone()

    def size(x):
        return x.abs()
"""
SLIPS = {
    "x.float().pow": "x.pow",
    "-1e9": "-torch.inf",
    "1 if self": "1.5 if self",
    "arange(length,": "arange(1, length + 1,",
    "mean(0)": "mean()",
    "+ 0)": "+ 1)",
    "return x.abs()": "x = x / x.min()\n        return x.abs()",
    "self.x.copy_(x)": "self.x = x",
}
TESTS = """
    import numpy, torch, net
    from torch.testing import assert_close

    def test_norm():
        x = torch.linspace(-900, 900, 64, device=DEVICE)
        assert_close(net.norm(x.half()).float().sigmoid(), net.norm(x).sigmoid(), atol=.01, rtol=0)

    def test_layers():
        model, x = net.model().to(DEVICE), torch.randn(8, 64, device=DEVICE)
        got = model(x)
        model[3].depth = 0
        assert_close(got, model(x))

    def test_index():
        net.look_up(torch.ones(8, 2, device=DEVICE), 8).tolist()

    def test_numpy():
        assert not net.centre(numpy.arange(6.0).reshape(3, 2)).sum(0).any()

    def test_unseeded():
        assert net.jitter(torch.zeros(4)).max() < 1

    def test_new_step():
        assert net.size(torch.arange(3.0, device=DEVICE)).sum() == 3

    def test_graph():
        assert net.Graphed().run(torch.ones(4, device=DEVICE)).tolist() == [4] * 4
"""


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=ON_A_GPU)])
def build(request, tmp_path_factory):
    bad = NET
    for old, new in SLIPS.items():
        bad = bad.replace(old, new)
    good = {"net.py": NET, "test_it.py": TESTS.replace("DEVICE", repr(request.param))}
    with red_build(tmp_path_factory.mktemp("net"), good, {"net.py": bad}) as built:
        yield built


def explain(build, test, *, has_culprit=True):
    culprit = build.culprit if has_culprit else None
    return first_wrong_number(build.goal(test), culprit, build.harness)


@pytest.mark.parametrize("reference", ["the last good commit", "a run in float32"])
def test_an_overflow_is_named_where_it_happens(build, reference):
    found, _ = explain(build, "test_norm", has_culprit=reference != "a run in float32")

    assert (found.reference, found.operation, found.line) == (reference, "pow", 5)
    assert (found.got.dtype, found.got.infinite, found.error) == ("float16", 46, None)
    assert (found.expected.dtype, found.expected.high) == ("float32", 810_000)


def test_the_layer_is_named_past_a_difference_that_heals(build):
    found, culprit = explain(build, "test_layers")

    assert (found.module, found.operation) == ("3", "mul")
    assert found.error == pytest.approx(0.5)
    first = next(at for at, layer in enumerate(found.layers) if layer.is_first)
    assert first and all(layer.error == 0 for layer in found.layers[:first])
    assert found.layers[-1].error > 0.05
    assert (culprit.first_wrong_line, culprit.is_numeric_fault) == (("net.py", 17), False)


@pytest.mark.parametrize(("has_culprit", "operation"), [(True, "arange"), (False, "embedding")])
def test_an_index_out_of_range_is_followed_to_where_it_was_made(build, has_culprit, operation):
    found, culprit = explain(build, "test_index", has_culprit=has_culprit)

    assert found.operation == operation
    assert "indices from 1 to 8 and shape [8, 2]" in found.summary
    assert "`net.py:23`" in found.summary and "`net.py:24`" in found.summary
    assert not has_culprit or culprit.is_numeric_fault


@pytest.mark.full
def test_a_step_that_the_last_good_commit_lacks_is_named_too(build):
    found, culprit = explain(build, "test_new_step")

    assert (found.operation, found.got.nans, culprit.is_numeric_fault) == ("abs", 1, True)
    assert "`div` in `size` (`net.py:44`)" in found.summary


@pytest.mark.full
def test_numpy_is_compared_by_function(build):
    found, _ = explain(build, "test_numpy")
    assert (found.function, found.operation, found.got.high) == ("centre", "return", 2.5)


@pytest.mark.full
def test_numbers_that_differ_from_run_to_run_are_not_blamed(build):
    assert explain(build, "test_unseeded")[0] is None


@pytest.mark.parametrize("build", [pytest.param("cuda", marks=ON_A_GPU)], indirect=True)
@pytest.mark.parametrize("reference", ["the last good commit", "eager execution"])
def test_a_replayed_operation_is_named(build, reference):
    found, _ = explain(build, "test_graph", has_culprit=reference != "eager execution")

    assert (found.reference, found.operation, found.line) == (reference, "add", 36)
    assert (found.got.high, found.expected.high) == (1, 2)
