"""A port is a real citizen of Paddle, and a good neighbour to native code."""

import json
import shutil
from pathlib import Path

import pytest
from porting import run_script, write_tree

import torchferry

NETWORKS = Path(__file__).parents[2] / "benchmarks/models/networks.py"
METHODS = """
    import torch
    import torch.nn as nn
    import torch.nn.functional as F

    class Methods(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(6, 6)
            self.register_buffer("mask", torch.tril(torch.ones(4, 6)))
            self.plain = torch.arange(6.0)

        def forward(self, x):
            y = self.fc(x).masked_fill(self.mask == 0, 0.5) + self.plain
            parts = y.split(2, dim=2)
            top, index = parts[0].max(1)
            y.mul_(2)
            y[:, 0] += 1
            flat = y.permute(0, 2, 1).contiguous().view(x.size(0) * 6, -1)
            zeros = torch.zeros(x.size(0), 2) + torch.arange(x.shape[0]).unsqueeze(1)
            lead = self.plain[None, :2].expand(x.size()[0], -1) / x.size(0)
            rest = [top + index, parts[2][:, -1], zeros, lead, flat.reshape(-1, 24), y.mean(1)]
            return torch.cat(rest, 1).softmax(-1) + torch.stack(y.chunk(2, 1)).sum() / y.numel()

    class Stock(nn.Module):
        def __init__(self):
            super().__init__()
            layer = nn.TransformerEncoderLayer(6, 2, 8, batch_first=True)
            self.encoder = nn.TransformerEncoder(layer, 2)

        def forward(self, x):
            x = self.encoder(x).unsqueeze(1)
            return F.scaled_dot_product_attention(x, x, x, is_causal=True).flatten(1)
"""
NATIVE_CALLS = """
    def native_calls():
        x = paddle.to_tensor([[1.0, 7.0, 3.0, 5.0], [9.0, 2.0, 4.0, 6.0]])
        alias = y = x * 1
        y += 1
        paddle.seed(0)
        layer = paddle.nn.TransformerEncoderLayer(4, 2, 8, dropout=0.0)
        layer(x[None]).square().mean().backward()
        wide = y[0].expand([2, 4])
        y[0, 0] = 0
        found = [
            *x.split(2, 1), x.max(1), x.sort(), x.median(1), x.equal(x), x.numel(), alias, wide,
            x.transpose([1, 0]), x.reshape([0, 2, -1]), x.flatten(start_axis=0), x[::-1], x[[1, 0]],
            x.unsqueeze([0, 1]), x.unsqueeze(axis=0).squeeze([0]), x.sum(axis=1), x.mean([0]),
            x.view([4, 2]), x.t(), x.T, x // 2, x ** 2, x > 4, layer.linear1.weight.grad,
        ]
        return [[str(t.dtype), t.numpy().tolist()] for t in found] + [isinstance(x.shape, list)]
"""
DRIVER = """
    import json, os, tempfile
    import numpy as np
    import paddle
    {native_calls}
    before = native_calls()
    import methods, networks
    found = {{"neighbour": [before, native_calls()]}}

    def export_error(model, shape, dtype):
        model.eval()
        path = os.path.join(tempfile.mkdtemp(), "model")
        paddle.jit.save(model, path, [paddle.static.InputSpec([None, *shape], dtype)])
        loaded, errors = paddle.jit.load(path), []
        for batch in (1, 3):
            x = paddle.to_tensor((np.random.rand(batch, *shape) * 9).astype(dtype))
            want, got = model(x).numpy(), loaded(x).numpy()
            assert want.shape == got.shape
            errors.append(float(np.abs(want - got).max() / np.abs(want).max()))
        return max(errors)

    found["ResNet"] = export_error(networks.ResNet(4), [3, 32, 32], "float32")
    found["Transformer"] = export_error(networks.Transformer(8, 2, 2, 10), [5], "int64")
    found["Methods"] = export_error(methods.Methods(), [4, 6], "float32")
    found["Stock"] = export_error(methods.Stock(), [4, 6], "float32")

    model = networks.ResNet(4)
    outer = paddle.nn.Sequential(model, paddle.nn.ReLU())
    optimizer = paddle.optimizer.SGD(0.1, parameters=outer.parameters())
    start = model.fc.bias.numpy()
    outer(paddle.rand([2, 3, 32, 32])).sum().backward()
    optimizer.step()
    outer.eval()
    twin = networks.ResNet(4)
    twin.set_state_dict(model.state_dict())
    found["tools"] = [
        isinstance(model, paddle.nn.Layer),
        bool((model.fc.bias.numpy() != start).any()),
        not model.bn1.training,
        list(outer.state_dict()) == ["0." + key for key in model.state_dict()],
        bool((twin.fc.bias == model.fc.bias).all()),
        bool(paddle.summary(model, (1, 3, 32, 32))["total_params"] > 0),
    ]
    print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("citizen")
    write_tree(folder / "src", {"methods.py": METHODS})
    shutil.copy(NETWORKS, folder / "src")
    torchferry.convert(folder / "src", to="paddle", output=folder / "out")
    write_tree(folder / "out", {"driver.py": DRIVER.format(native_calls=NATIVE_CALLS)})
    return json.loads(run_script(folder / "out/driver.py").splitlines()[-1])


@pytest.mark.parametrize("model", ["ResNet", "Transformer", "Methods", "Stock"])
def test_export_with_a_dynamic_batch_axis(found, model):
    assert found[model] < 1e-5


def test_native_code_keeps_its_results(found):
    before, after = found["neighbour"]
    assert before == after


def test_paddles_tools_work_on_a_converted_module(found):
    assert found["tools"] == [True] * 6
