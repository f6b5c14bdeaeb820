"""Where tensors lie on Paddle, with a stand-in accelerator of two cards plugged in.

The expected values follow PyTorch's documentation of CUDA. They were not run on a GPU.
"""

import importlib.util
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from porting import run_script, write_tree

import torchferry

PROGRAM = """
    import json
    import torch
    import torch.nn.functional as F
    from torch import nn

    def places(*tensors):
        return sorted({str(tensor.device) for tensor in tensors})

    def computed(x):
        index = torch.zeros(2, dtype=torch.long, device=x.device)
        return [x + 1, 1 / x, x > 0, x.double() * 2, x[index], F.dropout(x), x.new_ones(1),
                torch.rand_like(x), torch.where(x > 0, x, 0), x.tril(), F.one_hot(index, 2)]

    found = {}
    found["host"] = places(torch.arange(2), torch.tensor([1]), *computed(torch.randn(2, 2)))
    found["card"] = places(*computed(torch.randn(2, 2, device="cuda")))

    layer = nn.Linear(2, 2)
    optimizer = torch.optim.Adam(layer.parameters())
    layer(torch.ones(2)).sum().backward()
    optimizer.step()
    found["a model on the host"] = places(layer.weight, layer.weight.grad)

    far, near = torch.ones(2, device="cuda", requires_grad=True), torch.ones(2, requires_grad=True)
    ((far * 3).cpu() * near * 2).cuda().sum().backward()
    found["gradients"] = [[x.grad.tolist(), *places(x.grad)] for x in (far, near)]

    with torch.device("cuda:1"):
        found["default device"] = places(torch.zeros(1), nn.Linear(1, 1).weight)
    torch.cuda.set_device(1)
    found["current card"] = places(torch.ones(1).cuda(), torch.ones(1, device="cuda") + 1)
    print(json.dumps(found))
"""
EXPECTED = {
    "host": ["cpu"],
    "card": ["cuda:0"],
    "a model on the host": ["cpu"],
    "gradients": [[[6, 6], "cuda:0"], [[6, 6], "cpu"]],
    "default device": ["cuda:1"],
    "current card": ["cuda:1"],
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    if shutil.which("g++") is None:
        pytest.skip("the stand-in device is compiled with g++")
    folder, plugins = tmp_path_factory.mktemp("placement"), tmp_path_factory.mktemp("plugins")
    paddle = importlib.util.find_spec("paddle").submodule_search_locations[0]
    flags = ["-std=c++17", "-shared", "-fPIC", "-DPADDLE_WITH_CUSTOM_DEVICE", f"-I{paddle}/include"]
    source = Path(__file__).with_name("stand_in.cc")
    subprocess.run(["g++", *flags, source, "-o", plugins / "stand_in.so"], check=True, timeout=300)
    write_tree(folder / "source", {"main.py": PROGRAM})
    torchferry.convert(folder / "source", to="paddle", output=folder / "port")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUSTOM_DEVICE_ROOT", str(plugins))
        return json.loads(run_script(folder / "port/main.py").splitlines()[-1])


@pytest.mark.parametrize("name", EXPECTED)
def test_tensors_lie_where_pytorch_puts_them(found, name):
    assert found[name] == EXPECTED[name]
