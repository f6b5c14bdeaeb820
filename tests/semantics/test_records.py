"""What is derived from the operations' records agrees with PyTorch, and with the runtime."""

import functools
import json
import subprocess
import sys

import pytest
from porting import run_script, write_tree
from targets_under_test import TARGETS, interpreter

from torchferry.conversion import write_support
from torchferry.targets.support_index import support_index

PYTORCH = """
import json, types, torch
overridable = {f for each in torch.overrides.get_overridable_functions().values() for f in each}
spaces = {"": torch, **{n: getattr(torch, n) for n in ("linalg", "fft", "special")}}
spaces["nn.functional"] = torch.nn.functional
kinds = (types.FunctionType, types.BuiltinFunctionType)
print(json.dumps({
    "methods": [n for n in dir(torch.Tensor) if n[0] != "_" and callable(getattr(torch.Tensor, n))],
    "functions": [
        [path, n] for path, space in spaces.items() for n, f in vars(space).items()
        if not n.startswith(("_", "sym_")) and isinstance(f, kinds) and f in overridable
    ],
}))
"""
RUNTIME = """
import importlib, json, os, sys
target = importlib.import_module("mindspore" if sys.argv[1] == "mindspore" else "paddle")
classes = {}
if sys.argv[1] != "fluid":
    names = ["Tensor", "pir.Value", "dtype", "Type", "Parameter", "nn.Cell", "nn.Layer"]
    for name in names:
        try:
            classes[name] = eval("target." + name)
        except AttributeError:
            pass
before = {name: dict(vars(cls)) for name, cls in classes.items()}
import ferry
from ferry._core import kernels, operations
for folder, _, files in os.walk("ferry"):
    for file in files:
        path = os.path.join(folder, file)
        if file.endswith(".py") and "@kernel" in open(path, encoding="utf-8").read():
            importlib.import_module(path[:-3].replace(os.sep, "."))
kernels.check_every_kernel_is_bound()
outside = []
for path, name in json.load(open("functions.json")):
    function = vars(importlib.import_module(("ferry." + path).strip("."))).get(name)
    if callable(function) and not isinstance(function, operations.Operation):
        outside.append(name)
print(json.dumps({
    "methods": [name for name in operations.methods if name[0] != "_"],
    "outside": outside,
    "replaced": [
        [owner, name] for owner, cls in classes.items() for name, value in before[owner].items()
        if vars(cls)[name] is not value
    ],
}))
"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    done = subprocess.run([sys.executable, "-c", PYTORCH], capture_output=True, timeout=300)
    pytorch = json.loads(done.stdout)

    @functools.cache
    def on(target):
        if target == "pytorch":
            return pytorch
        folder = tmp_path_factory.mktemp(target)
        write_support(folder, target)
        write_tree(folder, {"run.py": RUNTIME, "functions.json": json.dumps(pytorch["functions"])})
        return json.loads(run_script("run.py", target, cwd=folder, python=interpreter(target)))

    return on


def test_each_of_pytorchs_methods_has_a_record_or_is_listed_as_unported(found):
    tables = support_index("paddle").tensor
    assert not tables["UNPORTED_METHODS"] & set(found("paddle")["methods"])
    assert tables["METHODS"] == set(found("pytorch")["methods"])


@pytest.mark.parametrize("target", TARGETS)
def test_the_converter_reads_the_methods_that_the_runtime_has(found, target):
    tables = support_index(target).tensor
    assert set(found(target)["methods"]) == tables["METHODS"] - tables["UNPORTED_METHODS"]


def test_what_pytorch_lets_a_subclass_override_passes_the_dispatch_point(found):
    assert found("paddle")["outside"] == []


@pytest.mark.parametrize("target", ["paddle", "mindspore"])
def test_the_table_of_patches_lists_all_that_is_replaced(found, target):
    listed = [
        [owner, name]
        for row in support_index(target).native["PATCHES"]
        for owner in row["on"].split()
        for name in row["names"].split()
    ]
    assert len(found(target)["replaced"]) > 30
    assert [each for each in found(target)["replaced"] if each not in listed] == []
