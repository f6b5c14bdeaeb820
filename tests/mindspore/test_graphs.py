"""Converted modules under MindSpore's own tools: `ms.jit`, `ms.grad` and checkpoints."""

import json

import pytest
from porting import run_script, write_tree

import torchferry

MODELS = """
    import torch
    import torch.nn as nn
    import torch.nn.functional as F

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.stem = nn.Sequential(
                nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(inplace=True),
                nn.MaxPool2d(3, 2, 1),
            )
            self.cells = nn.ModuleList([nn.Conv2d(4, 4, 1, groups=2)])
            self.head, self.drop = nn.Linear(8, 5), nn.Dropout(0.0)

        def forward(self, x):
            x = self.stem(x)
            y = self.cells[0](x)
            y += x
            y = F.adaptive_avg_pool2d(torch.cat([y, F.gelu(x)], 1), 1)
            y = self.head(self.drop(y.view(y.size(0), -1)))
            return F.log_softmax(y, dim=1)[:, 1:] / x.shape[0]

    class Noisy(nn.Module):
        def forward(self, x):
            return F.dropout(x, 0.5)

    class Branching(nn.Module):
        def forward(self, x):
            return x if x.sum() > 0 else -x

    class Looping(nn.Module):
        def forward(self, x):
            return sum(x[n] for n in range(x.size(0)))

    def copy_of(model):
        other = Net()
        other.load_state_dict(model.state_dict())
        return other.train(model.training)
"""
DRIVER = """
    import json, os, traceback
    import mindspore as ms
    import numpy as np
    import models

    random = np.random.default_rng(0)
    BATCH = ms.Tensor(shape=[None, 3, 8, 8], dtype=ms.float32)

    def images(count, height=8, width=8):
        return ms.Tensor(random.standard_normal((count, 3, height, width), "float32"))

    def close(a, b):
        np.testing.assert_allclose(a.asnumpy(), b.asnumpy(), 1e-4, 1e-5)

    def compiled(model, like=BATCH):
        model.set_inputs(like)
        return ms.jit(model)

    def error_of(work):
        try:
            work().asnumpy()
        except Exception as error:
            return str(error)
        return ""

    def dynamic_batch():
        model, traces = models.Net().set_train(False), []
        reference = models.copy_of(model)
        model.register_forward_hook(lambda *_: traces.append(1))
        run = compiled(model)
        for x in map(images, (2, 1, 7)):
            close(run(x), reference(x))
        for name, value in model.state_dict().items():
            value.data.copy_(value + 1)
        close(run(x), models.copy_of(model)(x))
        assert len(traces) == 1

    def dynamic_images():
        model = models.Net().eval()
        run = compiled(model, ms.Tensor(shape=[None, 3, None, None], dtype=ms.float32))
        for x in (images(2, 9, 6), images(3, 4, 11)):
            close(run(x), model(x))

    def automatic_dynamic_shapes():
        model = models.Net().eval()

        @ms.jit(dynamic=1)
        def run(x):
            return model(x) * 2

        for x in map(images, (2, 3, 4, 5)):
            close(run(x), model(x) * 2)
        assert "set_inputs" in error_of(lambda: run(images(2, 4, 16)))

    def training_in_a_graph():
        model = models.Net()
        reference, run = models.copy_of(model), compiled(model)
        for x in map(images, (2, 5)):
            gradients = ms.grad(lambda x: run(x).sum(), None, model.trainable_params())(x)
            reference.zero_grad()
            reference(x).sum().backward()
            for gradient, parameter in zip(gradients, reference.parameters()):
                close(gradient, parameter.grad)
        for ours, theirs in zip(model.buffers(), reference.buffers()):
            close(ours, theirs)

    def dropout_draws_again():
        run, x = compiled(models.Noisy()), images(4)
        assert (run(x).asnumpy() != run(x).asnumpy()).any()

    def what_a_graph_cannot_take():
        assert "values on the host" in error_of(lambda: compiled(models.Branching())(images(2)))
        assert "dynamic axis" in error_of(lambda: compiled(models.Looping())(images(2)))

    def native_gradients_then_backward():
        model, dense, x = models.Net().eval(), ms.nn.Dense(2, 1, "ones"), images(2)
        native = ms.grad(model)(x)
        assert ms.grad(dense)(ms.Tensor([[3.0, 4.0]])).asnumpy().tolist() == [[1, 1]]
        leaf = ms.Tensor(x.asnumpy())
        leaf.requires_grad = True
        model(leaf).sum().backward()
        close(leaf.grad, native)

    def native_training_cell():
        model = models.Net()
        optimizer = ms.nn.SGD(model.trainable_params(), 0.1)
        step = ms.nn.TrainOneStepCell(ms.nn.WithLossCell(model, ms.nn.MSELoss()), optimizer)
        x, y = images(4), ms.Tensor(np.zeros((4, 4), "float32"))
        losses = [float(step(x, y)) for _ in range(3)]
        assert losses[2] < losses[0] and int(model.stem[1].num_batches_tracked) == 3

    def native_cell_inside():
        model = models.Net()
        model.head = ms.nn.Dense(8, 5)
        model.eval()(images(2)).sum().backward()
        assert not model.head.training and model.head.weight.grad.shape == (5, 8)

    def native_checkpoint():
        model, other, x = models.Net(), models.Net().eval(), images(2)
        model(x)
        ms.save_checkpoint(model, "net.ckpt")
        saved = ms.load_checkpoint("net.ckpt")
        assert "stem.0.weight" in saved
        ms.load_param_into_net(other, saved)
        close(other(x), model.eval()(x))

    def writes_free_their_memory():
        def resident():
            with open("/proc/self/statm") as status:
                return int(status.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

        weight, sizes = ms.Parameter(np.ones(2**20, "float32")), []
        for _ in range(60):
            x = ms.ops.neg(weight)
            x[...] = x * 2
            sizes.append(resident())
        assert sizes[-1] - sizes[10] < 40 * 2**20, sizes

    results = {}
    for name in NAMES:
        try:
            results[name] = globals()[name]()
        except Exception:
            results[name] = traceback.format_exc()
    print(json.dumps(results))
"""
NAMES = [
    "dynamic_batch",
    "dynamic_images",
    "automatic_dynamic_shapes",
    "training_in_a_graph",
    "dropout_draws_again",
    "what_a_graph_cannot_take",
    "native_gradients_then_backward",
    "native_training_cell",
    "native_cell_inside",
    "native_checkpoint",
    "writes_free_their_memory",
]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")
    out = folder / "out"
    torchferry.convert(
        write_tree(folder / "src", {"models.py": MODELS}), to="mindspore", output=out
    )
    write_tree(out, {"driver.py": DRIVER.replace("NAMES", repr(NAMES))})
    return json.loads(run_script(out / "driver.py", cwd=out).splitlines()[-1])


@pytest.mark.parametrize("name", NAMES)
def test_with_mindspores_own_tools(results, name):
    assert results[name] is None, results[name]
