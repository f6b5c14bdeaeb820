"""A damaged or hostile file gets a clear refusal, at a bounded cost, and leaves nothing behind."""

import argparse
import io
import json
import os
import pickle
import random
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import safetensors.torch
import torch

# The limits are the kernel's, so a file that runs away ends the process, and fails the test.
CONVERT_ALL = """
import json, pathlib, resource, sys
import torchferry.checkpoints.conversion
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**29,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
folder, messages = pathlib.Path(sys.argv[1]), {}
for file in sorted(folder.glob("*.in")):
    try:
        torchferry.weights(file, file.with_suffix(".safetensors"))
    except torchferry.TorchferryError as error:
        messages[file.stem] = str(error)
print(json.dumps(messages))
"""
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")


def refusals(folder, files):
    for name, data in files.items():
        (folder / f"{name}.in").write_bytes(data)
    done = subprocess.run(
        [sys.executable, "-c", CONVERT_ALL, folder], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    messages = json.loads(done.stdout)
    written = {f"{name}.safetensors" for name in files.keys() - messages.keys()}
    assert {file.name for file in folder.iterdir() if file.suffix != ".in"} == written
    assert not [text for text in messages.values() if "MemoryError" in text or len(text) > 600]
    return messages


def saved(content, **options):
    stream = io.BytesIO()
    torch.save(content, stream, **options)
    return stream.getvalue()


BASE = torch.arange(12.0).reshape(3, 4)
CONTENT = {
    "a": BASE,
    "b": [BASE.t(), BASE.bfloat16()],
    "c": np.arange(3),
    "d": argparse.Namespace(e={1}),
}
INTACT = {
    "zip": saved(CONTENT),
    "legacy": saved(CONTENT, _use_new_zipfile_serialization=False),
    "safetensors": safetensors.torch.save({"a": BASE, "b": BASE.long()}),
}


def with_entry(name, change):
    """The intact zip, with one entry changed and its checksum right."""
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(INTACT["zip"])) as old, zipfile.ZipFile(stream, "w") as new:
        for entry in old.namelist():
            data = old.read(entry)
            new.writestr(entry, change(data) if entry == f"archive/{name}" else data)
    return stream.getvalue()


def mutated(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(data))
        new = chance.choice([chance.randbytes(1), b"\xff\xff\xff\x7f", b"\0", chance.randbytes(8)])
        data[start : start + chance.choice([len(new), len(new), 0, 9])] = new
    return bytes(data)


def test_every_truncation_is_refused(tmp_path):
    files = {
        f"{kind}{n}": data[:n] for kind, data in INTACT.items() for n in range(0, len(data), 7)
    }
    assert refusals(tmp_path, files).keys() == files.keys()


def test_random_damage_is_refused_or_gives_a_sound_file(tmp_path):
    chance = random.Random(0)
    files = {
        f"{kind}{n}": mutated(data, chance) for kind, data in INTACT.items() for n in range(300)
    }
    for n in range(500):
        files[f"pickle{n}"] = with_entry("data.pkl", lambda data: mutated(data, chance))
    messages = refusals(tmp_path, {**files, "intact": INTACT["zip"]})
    assert len(messages) > len(files) / 2
    for name in files.keys() - messages.keys():
        output = tmp_path / f"{name}.safetensors"
        assert safetensors.torch.load_file(output)
        if name.startswith("zip"):  # It has checksums, so what passes is unchanged.
            assert output.read_bytes() == (tmp_path / "intact.safetensors").read_bytes()


class Calls:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


def doubling(kind, depth=60):
    value = kind([BASE])
    for _ in range(depth):
        value = kind([value, value])
    return value


def test_hostile_files(tmp_path):
    def zipped(pickled):
        return with_entry("data.pkl", lambda _: b"\x80\x02" + pickled + b".")

    cyclic = [BASE]
    cyclic.append(cyclic)
    numbers = list(range(20000))
    makes_folder = Calls(os.mkdir, (str(tmp_path / "made"),))
    header = json.dumps({"a": {"dtype": "F32", "shape": [2**40], "data_offsets": [0, 4]}}).encode()
    cases = {
        "call": (saved({"a": BASE, "b": makes_folder}), "mkdir"),
        "old_call": (saved(makes_folder, _use_new_zipfile_serialization=False), "mkdir"),
        "bare_pickle": (pickle.dumps(makes_folder), "runs no code"),
        "nested_load": (saved(Calls(torch.storage._load_from_bytes, (b"",))), "runs no code"),
        "whole_model": (saved(torch.nn.ReLU()), "state_dict()"),
        "named_class": (saved(Calls(np.ndarray, ((10**10,),))), "runs no code"),
        "class_state": (zipped(b"cargparse\nNamespace\n}b"), "did not make"),
        "allocation": (saved(Calls(bytearray, (10**11,))), "int where"),
        "memo": (zipped(b"Nr\xff\xff\xff\x7f"), "no tensor"),
        "length": (zipped(b"\x8e" + struct.pack("<Q", 2**40)), "damaged"),
        "deep_key": (zipped(b"}N" + b"\x85" * 100_000 + b"Ns"), "unreasonably large"),
        "wide_key": (zipped(b"}N" + b"q\0h\0\x86" * 80 + b"Ns"), "unreasonably large"),
        "copies": (saved([Calls(set, (numbers,)) for _ in range(9000)]), "expands"),
        "doubling": (saved(doubling(list)), "expands"),
        "cycle": (saved(cyclic), "contains itself"),
        "expansion": (saved(torch.zeros(1).expand(2**20, 2**20)), "far larger"),
        "short_data": (with_entry("data/0", lambda data: data[:-4]), "cut short"),
        "flipped_bit": (INTACT["zip"].replace(BASE.numpy().tobytes(), bytes(48)), "checksum"),
        "newer": (with_entry("version", lambda _: b"11\n"), "newer"),
        "header": (struct.pack("<Q", len(header)) + header + bytes(4), "past the end"),
        "pointer": (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    }
    messages = refusals(tmp_path, {name: data for name, (data, _) in cases.items()})
    assert {
        n: messages.get(n) for n, (_, text) in cases.items() if text not in messages.get(n, "")
    } == {}
