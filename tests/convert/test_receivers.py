"""Which values are taken for tensors, and code that must stay as it is in order to work."""

import textwrap

import pytest
from porting import write_tree

import torchferry
from torchferry.conversion import convert_source

OPENING = "from typing import List, Optional\nimport numpy as np\nfrom torch import Tensor, nn\n"


def last_line(text):
    converted, _ = convert_source(OPENING + textwrap.dedent(text), "paddle")
    return converted.strip().splitlines()[-1].strip()


@pytest.mark.parametrize(
    ("annotation", "before", "after"),
    [
        ("Tensor", "x.max(1)", "ferry.max(x, 1)"),
        ("Optional[Tensor]", "(x * 2).max(1)", "ferry.max((x * 2), 1)"),
        ("'Tensor | None'", "x.max(1)", "ferry.max(x, 1)"),
        ("Tensor", "x = y(x.max(1))", "x = y(ferry.max(x, 1))"),
        ("Tensor", "x = y(x); x.max(1)", "x = y(x); ferry.on(x).max(1)"),
        ("Tensor", "while y: x = x.max(1)", "while y: x = ferry.on(x).max(1)"),
        ("Tensor", "x.clone()", "ferry.on(x).clone()"),
        ("Tensor | np.ndarray", "x.max(1)", "ferry.on(x).max(1)"),
        ("np.ndarray", "x.max(1)", "ferry.on(x).max(1)"),
        ("int", "x += 1", None),
        ("set", "x.add(y)", None),
        ("List[int]", "x.sort()", None),
        ("Optional[str]", "x.split(y)", None),
        ("nn.Module", "x.to(y)", None),
        ("object", "x.device.type, y.device.index", None),
        ("float", "x += y", "x = ferry.iadd(x, y)"),
        ("float", "(x * 2).max(1)", "ferry.on(x * 2).max(1)"),
        ("list", "x.max(1)", "ferry.on(x).max(1)"),
    ],
)
def test_an_annotation_is_trusted_unless_the_code_contradicts_it(annotation, before, after):
    assert last_line(f"def f(x: {annotation}, y):\n    {before}\n") == (after or before)


@pytest.mark.parametrize(
    ("stores", "line", "is_rewritten"),
    [
        ("self.a = set()", "self.a.add(x)", False),
        ("self.a = nn.ReLU()", "self.a.to(x)", False),
        ("self.a = 0", "self.a += 1", False),
        ("self.a = 0", "self.a += x", True),
        ("self.a = 0; x.a = x", "self.a += 1", True),
        ("self.a = 0; setattr(self, 'a', x)", "self.a += 1", True),
        ("self.a = None", "self.a.max(1)", True),
        ("self.a = 0", "self.a.max(1)", True),
        ("pass", "self.a += 1", True),
    ],
)
def test_an_attribute_is_what_its_class_stores_there(stores, line, is_rewritten):
    text = f"class A:\n def __init__(self, x): {stores}\n def f(self, x):\n  {line}\n"
    assert (last_line(text) != line) == is_rewritten


@pytest.mark.parametrize(
    ("bases", "above", "is_rewritten"),
    [
        ("nn.Module", "", False),
        ("Base", "def split(self, n): ...", False),
        ("Base", "def __init__(self): self.split = print", False),
        ("nn.Module", "@staticmethod", True),
        ("object", "", True),
        ("Tensor", "", True),
    ],
)
def test_self_may_be_a_tensor(bases, above, is_rewritten):
    text = f"class A({bases}):\n {above}\n def f(self):\n  self.split(1)\n"
    assert last_line(text) == ("ferry.on(self).split(1)" if is_rewritten else "self.split(1)")


@pytest.mark.parametrize(("bases", "count"), [("object", 1), ("Tensor", 0)])
def test_a_class_that_overrides_functions_and_is_no_tensor_is_announced(bases, count):
    text = f"{OPENING}class A({bases}):\n def __torch_function__(*args): ...\n"
    assert convert_source(text, "paddle")[0].count("ferry.expect_torch_function()") == count


@pytest.mark.parametrize(
    ("above", "below", "is_rewritten"),
    [
        ("import numba\n@numba.njit", "", False),
        ("import numba as nb\n@nb.jit(nopython=True)", "", False),
        ("from numba import cuda\n@cuda.jit", "", False),
        ("from .compat import njit\n@njit(cache=True)", "", False),
        ("try: from numba import jit\nexcept ImportError: jit = print\n@jit", "", False),
        ("import numba\nfast = numba.jit(cache=True)\n@fast", "", False),
        ("import numba", "fast = numba.jit(cache=True)(f)", False),
        ("import jax, functools\n@functools.partial(jax.jit, inline=True)", "", False),
        ("import numba\n@numba.jit(forceobj=True)", "", True),
        ("import numba, torch\n@torch.jit.script", "", True),
    ],
)
def test_a_function_for_another_compiler_stays(above, below, is_rewritten):
    body = "def f(x, i):\n    i -= 1\n    return x.max(), [v.shape for v in x]\n"
    converted, _ = convert_source(f"{OPENING}{above}\n{body}{below}\n", "paddle")
    assert (body not in converted) == is_rewritten


@pytest.mark.parametrize(
    ("call", "changed"),
    [
        ("import_module('helper')", ["helper.py"]),
        ("util.spec_from_file_location('m', 'tool.py')", ["tool.py"]),
        ("import_module(name)", ["helper.py", "plugins/extra.py"]),
        ("import_module('json')", []),
    ],
)
def test_tensors_reach_a_file_that_is_loaded_by_name(tmp_path, call, changed):
    helper = "def halves(x):\n    return x.split(2)\n"
    files = dict.fromkeys(["helper.py", "plugins/extra.py", "setup.py"], helper)
    files["tool.py"] = helper + "if __name__ == '__main__': ...\n"
    files["a.py"] = f"import importlib, torch\nimportlib.{call}\n"
    result = torchferry.check(write_tree(tmp_path, files), to="paddle")
    assert {"a.py", *changed} <= set(result.changed)
    assert "setup.py" not in result.changed and (changed or result.changed == ("a.py",))
