"""The converter reads the support package as text. What it reads is what Python imports."""

import json

from porting import run_script

from torchferry.conversion import write_support
from torchferry.scan import torch_names
from torchferry.targets.support_index import support_index

NAMESPACES = """
    torch torch.nn torch.nn.functional torch.nn.init torch.nn.utils torch.nn.modules.conv
    torch.optim torch.optim.lr_scheduler torch.utils.data torch.autograd torch.amp torch.cuda
    torch.distributed torch.distributions torch.linalg torch.fft torch.special torch.jit
"""
PROGRAM = """
import functools, json, ferry
def exists(path):
    try:
        value = functools.reduce(getattr, path, ferry)
    except AttributeError:
        return False
    return type(value).__module__ != "typing"
print(json.dumps({name: exists(path) for name, path in json.load(open("paths.json")).items()}))
"""


def test_a_name_is_convertible_exactly_when_the_package_has_it(tmp_path):
    index = support_index("paddle")
    names = [f"{space}.{n}" for space in NAMESPACES.split() for n in torch_names.star_names(space)]
    found = {name: index.find(name) for name in names if not index.find(name).limit}
    paths = {
        name: name.split(".")[1:] if each.path is None else each.path
        for name, each in found.items()
    }
    write_support(tmp_path, "paddle")
    (tmp_path / "paths.json").write_text(json.dumps(paths))
    (tmp_path / "run.py").write_text(PROGRAM)
    exists = json.loads(run_script("run.py", cwd=tmp_path))
    assert sum(exists.values()) > 500
    assert [name for name in found if exists[name] != (found[name].path is not None)] == []
