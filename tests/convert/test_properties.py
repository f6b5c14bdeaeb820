"""Properties over generated programs."""

import ast
import io
import tokenize
import warnings

from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from torchferry.conversion import convert_source

SEEDED = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=300,
    suppress_health_check=list(HealthCheck),
)
PLAIN_ATOMS = ["x", "y", "self", "1", "'中'", "'torch.cat'", "[]", "ferry", "paddle", "np.ones(2)"]
TORCH_ATOMS = [
    *("torch", "torch.cat", "torch.ones(2)", "torch.long", "torch.Tensor", "torch.fx.Graph"),
    *(
        "nn.Module",
        "nn.Nope",
        "cat",
        "fx",
        "tv.ops",
        "(torch  # dot\n . cat)",
        "(torch  # dot\n . no)",
    ),
]
EXPRESSIONS = [
    *("{0}.split({1})", "({0}).chunk({1})", "({0}).shape", "({0}).size()[1:]", "({0}).q_scale()"),
    *("({0}  # a )\n  .clone(  # b\n ))", "(({0})).clone()", "({0}).chunk(v for v in {1})"),
    *("({0} + {1})", "({0})[{1}]", "({0})({1})", "(lambda x: {0})", "[{0} for x in {1}]"),
    *("({0} if {1} else x)", "getattr({0}, {1})", "(w := {0})", "(not({0}).real)"),
    *('f"{{ {0} }}"', 'f"""a\n{{ {0} !r:{{ {1} }}}}"""', '(f"{{x.shape}}"\n f"{{ {0} }}")'),
]
STATEMENTS = [
    *(
        "{0}",
        "x = {0}",
        "x += {0}",
        "x-={0},{1}",
        "(x) *= {0}",
        "({0})[{1}] //= 2",
        "({0}).data += {1}",
    ),
    *("x.y @= \\\n {0}", "({0}).data = {1}", "z: {0} = {1}", "del ({0}).grad", "# {{comment}}"),
    *(
        "if({0}).shape: x += {1}; y = 1",
        "@{0}\ndef f(x: {1}): return(x).shape",
        "class C({0}): x += {1}",
    ),
    *("def g(x, torch=1):\n\tx += yield {0}  # c", "with {0} as y: pass", "os = 3", "'''doc'''"),
]
OPERATORS = {"iadd": ast.Add(), "isub": ast.Sub(), "imul": ast.Mult(), "imatmul": ast.MatMult()}
IMPORTS = [
    *("import torch", "import torch, sys  # c", "import torch.nn as nn; import torch.fx"),
    *("from torch import (nn,  # a\n  fx,  # b\n  cat)", "from torch import (  # a\n fx)"),
    *("from torch import *", "from torch \\\n import cat, fx", "import torchvision as tv"),
    *(
        "from torchvision import *",
        "if x: import torch",
        "def h():\n  import torch.nn\n  torch.cat",
    ),
    *(
        "try:\n  import torch, apex as tv\nexcept ImportError:\n  torch = None",
        "x = 1; import torch",
    ),
]


def filled(templates, parts):
    return st.builds(str.format, st.sampled_from(templates), parts, parts)


@st.composite
def programs(draw, with_torch):
    atoms = st.sampled_from(PLAIN_ATOMS + TORCH_ATOMS * with_torch)
    expressions = st.recursive(atoms, lambda inner: filled(EXPRESSIONS, inner), max_leaves=6)
    lines = draw(st.lists(filled(STATEMENTS, expressions), min_size=1, max_size=4))
    if with_torch:
        imports = draw(st.lists(st.sampled_from(IMPORTS), min_size=1, max_size=4))
        lines = draw(st.permutations(imports + lines))
    opening = draw(
        st.sampled_from(["", '"""Doc."""\n', '"Doc"; ', "from __future__ import annotations\n"])
    )
    text = (opening + "\n".join(lines)).replace("\n", draw(st.sampled_from(["\n", "\r\n"])))
    assume(compiles(text))
    return text


def compiles(text):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(text, "<generated>", "exec")
        except SyntaxError:
            return False
    return True


def comments(text):
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    found = (token.string for token in tokens if token.type == tokenize.COMMENT)
    return sorted(comment for comment in found if comment != "# isort: skip")


@SEEDED
@given(programs(with_torch=False))
def test_code_without_pytorch_comes_out_as_it_went_in(text):
    assert convert_source(text, "paddle") == (text, [])


@SEEDED
@given(programs(with_torch=True))
def test_valid_input_gives_output_that_compiles_keeps_comments_and_imports_no_torch(text):
    converted, findings = convert_source(text, "paddle")
    assert compiles(converted), converted
    assert comments(converted) == comments(text)
    assert "syntax-error" not in {finding.code for finding in findings}
    for node in ast.walk(ast.parse(converted)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = getattr(node, "module", None)
            assert not any((module or alias.name).startswith("torch") for alias in node.names)


@SEEDED
@given(st.text())
def test_any_text_gives_a_result_or_a_finding(tail):
    converted, findings = convert_source("import torch\n" + tail, "paddle")
    assert findings or "import ferry" in converted


class Unwrap(ast.NodeTransformer):
    """Undoes the wrapping of receivers and of augmented assignments."""

    def visit_Call(self, node):
        self.generic_visit(node)
        return node.args[0] if support_call(node) in ("on", "slot") else node

    def visit_Assign(self, node):
        self.generic_visit(node)
        if support_call(node.value) not in OPERATORS:
            return node
        left, right = node.value.args
        assert ast.unparse(left) == ast.unparse(node.targets[0])
        return ast.AugAssign(node.targets[0], OPERATORS[support_call(node.value)], right)


def support_call(node):
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name(id="ferry_"), attr=name)):
            return name


@SEEDED
@given(programs(with_torch=False))
def test_wrapping_changes_nothing_else_in_the_tree(text):
    text += "\nferry = 0  # torchferry: tensors\n"
    tree = Unwrap().visit(ast.parse(convert_source(text, "paddle")[0]))
    added = "import ferry as ferry_"
    tree.body = [node for node in tree.body if not ast.unparse(node).startswith(added)]
    assert ast.dump(tree) == ast.dump(ast.parse(text))
