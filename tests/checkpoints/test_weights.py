import argparse
import collections
import datetime
import http
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import safetensors.torch
import torch
from click.testing import CliRunner

import torchferry
from torchferry.checkpoints.shared import records
from torchferry.checkpoints.state import read_state_dict
from torchferry.cli import main


def every_kind():
    base = torch.arange(24.0).reshape(4, 6) / 7
    return {
        "base": base,
        "transposed": base.t(),
        "corner": base[1::2, 2:5],
        "repeated": base[0].expand(2, 6),
        "scalar": torch.tensor(3),
        "empty": torch.zeros(0, 3),
        "parameter": torch.nn.Parameter(base * 2),
        "权重": base > 1,
        **{
            name: (base * 5).to(getattr(torch, name))
            for name in ("uint8", "int8", "int16", "int32", "float16", "bfloat16", "float64")
        },
        "float8_e4m3fn": (base - 2).to(torch.float8_e4m3fn),
        "float8_e5m2": (base - 2).to(torch.float8_e5m2),
        "float8_e4m3fnuz": (base - 2).to(torch.float8_e4m3fnuz),
        "float8_e5m2fnuz": (base - 2).to(torch.float8_e5m2fnuz),
        "float8_e8m0fnu": (base + 1).to(torch.float8_e8m0fnu),
    }


def assert_equal(expected, actual):
    assert set(actual) == set(expected)
    for name, tensor in expected.items():
        assert (actual[name].dtype, actual[name].shape) == (tensor.dtype, tensor.shape), name
        assert torch.equal(actual[name].double(), tensor.double()), name


@pytest.mark.parametrize(
    "options", [{}, {"_use_new_zipfile_serialization": False}, {"pickle_protocol": 5}], ids=str
)
def test_every_dtype_and_layout_reaches_safetensors_and_comes_back(tmp_path, options):
    state = every_kind()
    torch.save(state, tmp_path / "in.pt", **options)
    result = torchferry.weights(tmp_path / "in.pt", tmp_path / "out.safetensors")
    assert (result.names, result.notes) == (tuple(state), ())
    assert_equal(state, safetensors.torch.load_file(result.output))
    torchferry.weights(result.output, tmp_path / "back.pt")
    assert_equal(state, torch.load(tmp_path / "back.pt", mmap=True))


def test_npz_widens_what_numpy_lacks_and_says_so(tmp_path):
    state = every_kind()
    torch.save(state, tmp_path / "in.pth")
    result = torchferry.weights(tmp_path / "in.pth", tmp_path / "out.npz")
    narrow = [name for name in state if name.startswith(("bfloat", "float8"))]
    assert [name for name in narrow if any(name in note for note in result.notes)] == narrow
    with np.load(result.output) as arrays:
        actual = {name: torch.from_numpy(arrays[name]) for name in arrays}
    assert_equal({**state, **{name: state[name].float() for name in narrow}}, actual)


NATIVE_LOADERS = {
    ".pdparams": """
from paddle import load as own
from safetensors.paddle import load_file as shared
read = lambda x: x.astype('float64').numpy()""",
    ".ckpt": """
from mindspore import load_checkpoint as own
shared, read = lambda path: own(path, format='safetensors'), lambda x: x.asnumpy()""",
}
REPORT = """
import json, sys
describe = lambda x: [str(x.dtype).lower(), list(x.shape), read(x).astype(float).tolist()]
files = own(sys.argv[1]), shared(sys.argv[2])
print(json.dumps([{name: describe(x) for name, x in file.items()} for file in files]))
"""


@pytest.mark.parametrize("suffix", NATIVE_LOADERS)
def test_the_target_reads_its_own_format_and_safetensors(tmp_path, suffix):
    state, outputs = every_kind(), [tmp_path / f"out{suffix}", tmp_path / "out.safetensors"]
    # Paddle's loader fails on any empty tensor in safetensors, whoever wrote the file.
    common = {name: x for name, x in state.items() if "float8" not in name and x.numel()}
    for content, output in zip((state, common), outputs, strict=True):
        torch.save(content, tmp_path / "in.bin")
        torchferry.weights(tmp_path / "in.bin", output)
    command = [sys.executable, "-c", NATIVE_LOADERS[suffix] + REPORT, *outputs]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    own, shared = json.loads(done.stdout.splitlines()[-1])
    assert list(own) == list(state) and set(shared) == set(common)
    for name, (dtype, shape, values) in (*own.items(), *shared.items()):
        wanted = "float32" if "float8" in name else str(state[name].dtype).removeprefix("torch.")
        assert (dtype.removeprefix("paddle."), shape) == (wanted, list(state[name].shape)), name
        assert values == state[name].double().tolist(), name


@pytest.mark.parametrize("name", records.NOT_IN_NUMPY)
def test_every_bit_pattern_decodes_as_in_pytorch(name):
    raw = records.raw_dtype(name)
    codes = np.arange(256**raw.itemsize).astype(raw)
    expected = torch.frombuffer(codes, dtype=getattr(torch, name)).float().numpy()
    np.testing.assert_array_equal(records.decode(codes, name), expected)
    if "fnu" not in name:  # No target has these, so no port writes them.
        again = records.decode(records.encode(expected, name), name)
        np.testing.assert_array_equal(again, expected)


def test_a_view_spread_over_a_large_storage(tmp_path):
    large = torch.arange(6_000_000, dtype=torch.int32).reshape(3000, 2000)
    state = {"column": large[:, 7], "transposed": large.t(), "row": large[5]}
    torch.save(state, tmp_path / "in.pt")
    output = torchferry.weights(tmp_path / "in.pt", tmp_path / "out.safetensors").output
    assert_equal(state, safetensors.torch.load_file(output))


@pytest.mark.parametrize("suffix", [".bin", ".safetensors"])
def test_shards(tmp_path, suffix):
    state = {f"layer.{n}": torch.full((2,), float(n)) for n in range(4)}
    homes = {name: f"part-{n % 2}{suffix}" for n, name in enumerate(state)}
    save = torch.save if suffix == ".bin" else safetensors.torch.save_file
    for home in set(homes.values()):
        save({name: state[name] for name in state if homes[name] == home}, tmp_path / home)
    index = tmp_path / f"model{suffix}.index.json"
    index.write_text(json.dumps({"weight_map": homes}))
    for source in (index, tmp_path):
        result = torchferry.weights(source, tmp_path / "joined" / "all.pt")
        assert result.names == tuple(state)
        assert_equal(state, torch.load(result.output))
    for wrong, message in (({"x": f"part-0{suffix}"}, "does not have"), ({"x": "../a"}, "outside")):
        index.write_text(json.dumps({"weight_map": wrong}))
        with pytest.raises(torchferry.TorchferryError, match=message):
            torchferry.weights(index, tmp_path / "no.npz")


@pytest.fixture
def training(tmp_path):
    model = torch.nn.Linear(2, 1)
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.ones(2)).backward()
    optimizer.step()
    content = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "epoch": 3}
    torch.save({**content, "args": argparse.Namespace(rate=0.1)}, tmp_path / "run.pt")
    return tmp_path / "run.pt"


def test_a_training_checkpoint_is_flattened_or_picked_from(training, tmp_path):
    whole = torchferry.weights(training, tmp_path / "all.npz")
    assert whole.names[:3] == ("model.weight", "model.bias", "optimizer.state.0.step")
    assert "'optimizer.param_groups', 'epoch', 'args'" in whole.notes[0]
    assert "--key model" in whole.notes[1]
    part = torchferry.weights(training, tmp_path / "part.npz", key="optimizer.state.1")
    assert part.names == ("step", "exp_avg", "exp_avg_sq")
    assert list(read_state_dict(training)) == ["weight", "bias"]


class Options(dict):
    def __getnewargs_ex__(self):
        return (), {"rate": 0.1}


@pytest.mark.parametrize(
    "options", [{}, {"_use_new_zipfile_serialization": False}, {"pickle_protocol": 4}], ids=str
)
def test_foreign_objects_beside_the_chosen_part_are_skipped(tmp_path, options):
    state, source = torch.nn.BatchNorm1d(2).state_dict(), tmp_path / "run.pt"
    beside = {
        "config": Options(when=datetime.date(2020, 1, 1), by=collections.defaultdict(Options)),
        "ema": torch.nn.Linear(1, 1),
        "graph": torch.eye(2).to_sparse(),
        "levels": {http.HTTPStatus.OK: torch.ones(1)},
    }
    torch.save({**beside, "model": state}, source, **options)
    output = torchferry.weights(source, tmp_path / "out.pt", key="model").output
    assert_equal(state, torch.load(output))
    for key in (None, "ema._parameters", *beside):
        with pytest.raises(torchferry.TorchferryError, match="runs no code"):
            torchferry.weights(source, tmp_path / "no.pt", key=key)


def test_a_repacked_zip(training, tmp_path):
    with (
        zipfile.ZipFile(training) as old,
        zipfile.ZipFile(tmp_path / "new.pt", "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name))
    weight, _ = read_state_dict(tmp_path / "new.pt")["weight"]
    np.testing.assert_array_equal(weight, read_state_dict(training)["weight"][0])


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("run.pt -o out.safetensors --key model", 0, "Wrote 2 tensors to out.safetensors"),
        ("run.pt -o out.onnx", 2, "end its name with .safetensors"),
        ("run.pt -o run.pt", 2, "is the input"),
        ("run.pt -o out.npz --key net", 2, "model, optimizer, epoch, args"),
        ("run.pt -o out.npz --key epoch", 2, "holds no tensor"),
        ("absent.pt -o out.npz", 2, "does not exist"),
        ("run.pt -o run.pt/out.npz", 2, "cannot convert"),
    ],
)
def test_the_command(training, monkeypatch, arguments, status, message):
    monkeypatch.chdir(training.parent)
    result = CliRunner().invoke(main, ["weights", *arguments.split()])
    assert (result.exit_code, message in result.output) == (status, True), result.output
    assert len(list(training.parent.iterdir())) == 1 + (status == 0)


def test_no_framework_is_needed(training, tmp_path):
    code = (
        "import sys; sys.modules.update(torch=None, paddle=None, mindspore=None);"
        "import torchferry; torchferry.weights(*sys.argv[1:])"
    )
    subprocess.run([sys.executable, "-c", code, training, tmp_path / "out.ckpt"], check=True)
    assert (tmp_path / "out.ckpt").stat().st_size
