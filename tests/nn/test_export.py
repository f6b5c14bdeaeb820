"""Layers under `paddle.jit.save`, reloaded and run at sizes that the export did not see."""

import json

import pytest
from porting import run_script, write_tree

import torchferry

IMAGES = "[None, 4, None, None], (3, 4, 10, 6)"
SEQUENCES = "[None, None, 4], (3, 5, 4)"
MODELS = {
    "convolutions": f"""nn.Sequential(
        nn.Conv2d(4, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(True), nn.MaxPool2d(3, 2, 1),
        nn.GroupNorm(2, 4), nn.PReLU(), nn.ConvTranspose2d(4, 4, 2, 2), nn.InstanceNorm2d(4),
        nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Dropout(), nn.Linear(16, 3)), {IMAGES}""",
    "resizing": f"""nn.Sequential(
        nn.ReflectionPad2d(1), nn.AvgPool2d(2, ceil_mode=True), nn.Upsample(scale_factor=2),
        nn.UpsamplingBilinear2d(scale_factor=2), nn.ZeroPad2d(1), nn.PixelShuffle(2), nn.SiLU(),
        nn.Upsample(scale_factor=0.5), nn.AdaptiveMaxPool2d(1)), {IMAGES}""",
    "decompositions": """nn.Sequential(
        nn.MaxPool2d(2, 1, 0, 2), nn.Upsample(size=7, mode="bicubic"), nn.AdaptiveMaxPool2d(2),
        nn.Unfold(1), nn.Fold(2, 1)), [None, 4, 8, 8], (3, 4, 8, 8)""",
    "lstm": f"First(nn.LSTM(4, 3, 2, batch_first=True, bidirectional=True)), {SEQUENCES}",
    "gru without bias": "First(nn.GRU(4, 3, bias=False)), [5, None, 4], (5, 3, 4)",
    "transformer": f"Causal(), {SEQUENCES}",
    "embedding": "Signs(), [None, None], (3, 5)",
    "sizes that cancel": "Heads(), [None, 6, 4], (3, 6, 4)",
    "weight norm": "First(nn.utils.weight_norm(nn.Conv1d(4, 3, 2))), [None, 4, None], (3, 4, 5)",
}
SCRIPT = """
import json, sys
import paddle
import torch
import torch.nn as nn

class First(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, x):
        return self.inner(x)[0]

class Causal(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = nn.Transformer(4, 2, 1, 1, 8, batch_first=True)

    def forward(self, x):
        mask = nn.Transformer.generate_square_subsequent_mask(x.size(1))
        return self.inner(x, x, tgt_mask=mask, src_key_padding_mask=x[:, :, 0] > 9)

class Signs(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(2, 3, padding_idx=0)

    def forward(self, x):
        return nn.functional.normalize(self.table((x > 0).long()))

class Heads(nn.Linear):
    def __init__(self):
        super().__init__(4, 4)
        self.norm = nn.LayerNorm(4)

    def forward(self, x):
        pairs = x.float().reshape(x.size()[:-1] + (-1, 2))
        assert pairs.size(-2) == 2
        joined = (pairs * 2).view(x.size(0), 6, -1)
        return nn.Linear.forward(self, joined) + self.norm(joined)

def difference(model, spec, shape):
    x, path = torch.randn(shape), sys.argv[1] + "/" + str(len(found))
    expected = model.eval()(x)
    try:
        paddle.jit.save(model, path, [paddle.static.InputSpec(spec, "float32")])
        return (paddle.jit.load(path)(x) - expected).abs().max().item()
    except Exception as error:
        return str(error)[-1500:]

found = {}
"""


@pytest.fixture(scope="module")
def differences(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    calls = "".join(f"found[{name!r}] = difference({code})\n" for name, code in MODELS.items())
    write_tree(folder / "src", {"main.py": f"{SCRIPT}{calls}print(json.dumps(found))\n".encode()})
    torchferry.convert(folder / "src", to="paddle", output=folder / "out")
    return json.loads(run_script(folder / "out" / "main.py", folder).splitlines()[-1])


@pytest.mark.parametrize("name", MODELS)
def test_reloaded_model_agrees(differences, name):
    assert differences[name] == pytest.approx(0, abs=1e-5), differences[name]
