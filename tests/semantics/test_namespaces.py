"""The support package's namespaces, and the tables that the converter trusts."""

import json

import pytest
from porting import run_script, write_tree
from targets_under_test import TARGETS, interpreter

import torchferry

AUDIT = """
    import ast, importlib, json, pathlib
    import torch

    root = pathlib.Path(torch.__file__).parent
    shadowed, imported = [], 0
    for file in sorted(root.rglob("*.py")):
        parts = file.relative_to(root.parent).with_suffix("").parts
        # These need another target, or a library that this port does not carry.
        if {"_targets", "tensorboard", "recipes"}.intersection(parts):
            continue
        name = ".".join(parts[:-1] if parts[-1] == "__init__" else parts)
        namespace = importlib.import_module(name)
        imported += 1
        for node in ast.parse(file.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
                relative = "." * node.level + node.module
                topic = importlib.import_module(relative, namespace.__package__)
                for item in ast.parse(pathlib.Path(topic.__file__).read_bytes()).body:
                    target = item.targets[0] if isinstance(item, ast.Assign) else item
                    own = getattr(target, "name", getattr(target, "id", "_"))
                    if own[0] != "_" and getattr(namespace, own) is not getattr(topic, own):
                        shadowed.append(name + "." + own)
    print(json.dumps({"shadowed": shadowed, "imported": imported}))
"""


@pytest.mark.parametrize("target", TARGETS)
def test_every_file_imports_and_no_helper_shadows_a_public_name(target, tmp_path):
    python = interpreter(target)
    write_tree(tmp_path / "src", {"audit.py": AUDIT})
    torchferry.convert(tmp_path / "src", to=target, output=tmp_path / "out")
    found = json.loads(run_script(tmp_path / "out/audit.py", python=python).splitlines()[-1])
    assert found["shadowed"] == []
    assert found["imported"] > 100
