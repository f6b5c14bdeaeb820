"""`torchferry export`, from the PyTorch source to a file that the target's own API has run."""

import functools
import json
import shutil
from pathlib import Path

import pytest
import torch
from click.testing import CliRunner

import torchferry
from torchferry.cli import main
from torchferry.verification.servers import standing

TARGETS = ["paddle", "mindspore"]
FILES = {"paddle": ["net.json", "net.pdiparams"], "mindspore": ["net.mindir"]}
MODELS = {
    "ResNet": ["float32[B,3,H,W]"],
    "UNet": ["float32[B,3,8,12]"],
    "Classifier": ["int64[B,3]:0..19"],
    "Rotary": ["int64[B,T]:0..19", "mask=bool[B,T]"],
}


@pytest.fixture(scope="module", autouse=True)
def frameworks_start_once():
    with standing(*TARGETS):
        yield


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "source"
    folder.mkdir()
    shutil.copy(Path(__file__).with_name("nets.py"), folder)
    return folder


@pytest.fixture(scope="module")
def port(source):
    @functools.cache
    def converted(target):
        torchferry.convert(source, to=target, output=source.with_name(target))
        file = source.with_name(target) / "nets.py"
        file.write_text(file.read_text().replace("PLANTED = False", "PLANTED = True"))
        return file.parent

    return converted


def command(*words):
    return CliRunner().invoke(main, ["export", *map(str, words)])


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("target", TARGETS)
def test_a_model_matches_at_several_sizes(source, port, tmp_path, target, name):
    result = torchferry.export(
        source, port(target), tmp_path / "deploy/net", model=f"nets:{name}", inputs=MODELS[name]
    )
    assert result.verification.status == "match", result.verification.first_divergence
    assert sorted(case.sizes["B"] for case in result.verification.cases) == [1, 2, 5]
    assert result.files == [str(tmp_path / "deploy" / each) for each in FILES[target]]
    assert sorted(file.name for file in (tmp_path / "deploy").iterdir()) == FILES[target]
    if name == "Rotary":
        assert result.inputs == ["input_0", "mask"]
        assert result.outputs == ["output['logits']", "output['states'][0]", "output['states'][1]"]


@pytest.mark.parametrize("target", TARGETS)
def test_what_cannot_be_exported_gets_its_line_and_reason(source, port, tmp_path, target):
    arguments = ["--model", "nets:Loop", "--input", "float32[B,3]", "-o", tmp_path / "net"]
    done = command(source, port(target), *arguments)
    lines = (port(target) / "nets.py").read_text().splitlines()
    line = next(n for n, text in enumerate(lines, 1) if text.endswith("# needs the size"))
    assert done.exit_code == 1 and f"nets.py:{line}" in done.output, done.output
    assert "Give that axis a fixed size" in " ".join(done.output.split())
    assert not list(tmp_path.iterdir())


def test_the_file_holds_the_given_weights_and_a_wrong_export_leaves_it(source, port, tmp_path):
    torch.save({"weight": torch.full((1, 3), 1234.5)}, tmp_path / "trained.pt")
    arguments = [source, port("paddle"), "--input", "float32[B,3]", "-o", tmp_path / "net.json"]
    done = command(*arguments, "--model", "nets:Scale", "--weights", tmp_path / "trained.pt")
    written = (tmp_path / "net.pdiparams").read_bytes()
    assert done.exit_code == 0 and f"Wrote {tmp_path / 'net.json'}" in done.output, done.output
    assert torch.full((3,), 1234.5).numpy().tobytes() in written

    done = command(*arguments, "--model", "nets:Scale(faulty=True)", "--format", "json")
    report = json.loads(done.stdout)
    assert (done.exit_code, report["ok"], report["files"]) == (1, False, [])
    assert report["verification"]["first_divergence"]["kind"] == "values"
    assert (tmp_path / "net.pdiparams").read_bytes() == written


@pytest.mark.parametrize(
    ("target", "arguments", "message"),
    [
        ("paddle", "--input float32[B,3] -o net", "--model"),
        ("paddle", "--model nets:Scale -o net", "needs an --input"),
        ("paddle", "--model nets:Scale --input float32[B,3] -o .", "is a folder"),
        ("npu", "--model nets:Scale --input float32[B,3] -o net", "paddle or mindspore"),
    ],
)
def test_bad_arguments(source, port, target, arguments, message):
    done = command(source, port(target), *arguments.split())
    assert done.exit_code == 2 and message in done.output, done.output
