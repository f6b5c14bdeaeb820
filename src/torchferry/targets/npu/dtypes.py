"""The dtypes that source shows, held against Ascend's lists, and the casts that mend a call."""

import ast
import re
from dataclasses import dataclass

from torchferry.audits.flow import Flow, argument
from torchferry.catalog.ascend import DTYPES, Entry
from torchferry.catalog.tables import listing, words

_ALIASES = {
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "byte": "uint8",
    "char": "int8",
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "cfloat": "complex64",
    "cdouble": "complex128",
}
_FLOAT_FACTORIES = words("zeros ones empty rand randn eye linspace")
_KEEP_DTYPE = words("""
    clone detach contiguous view reshape flatten squeeze unsqueeze transpose permute t expand
    repeat cuda npu cpu to requires_grad_ neg relu cat stack zeros_like ones_like empty_like
    rand_like randn_like full_like Parameter list tuple
""")
# Operations that only compute: they return no view of an operand, and keep no state in one.
_EXACT_IN_INTEGERS = words("""
    add sub mul pow neg abs maximum minimum clamp addcmul matmul mm bmm mv dot copy relu chunk_cat
    split_with_sizes_copy
""")
_COMPUTING = _EXACT_IN_INTEGERS | words("""
    acos acosh addbmm addcdiv addmm addmv amax amin argmax argmin argsort asin asinh atan atan2
    atanh baddbmm cdist ceil cos cosh cross cummax cummin cumprod cumsum div einsum erf erfc
    erfinv exp exp2 expm1 floor fmod inverse lerp log log10 log1p log2 log_softmax logaddexp logit
    logsumexp max mean median min norm outer prod reciprocal remainder round rsqrt sigmoid sign
    sin sinh softmax sort sqrt square std sum tan tanh topk trace trunc var
""")
_COMPUTING_FUNCTIONALS = re.compile(
    r"torch\.nn\.functional\.(\w*_loss|\w*entropy\w*|\w*pool\dd|conv\w+|\w*(soft|hard)\w+|"
    r"(layer|group|rms)_norm|linear|bilinear|gelu|silu|mish|elu|selu|celu|glu|relu6?|leaky_relu|"
    r"prelu|logsigmoid|normalize|cosine_similarity|interpolate|grid_sample|kl_div|unfold|fold|"
    r"scaled_dot_product_attention)"
)
# What to compute in instead.
_WIDER = {
    "bfloat16": "float32",
    "float16": "float32",
    "uint8": "int32",
    "int8": "int32",
    "int16": "int32",
}
_NARROWER = {"float64": "float32", "complex128": "complex64", "int64": "int32"}


def dtype_named(word: str) -> str | None:
    word = _ALIASES.get(word, word)
    return word if word in DTYPES or word.startswith("float8_") else None


@dataclass(frozen=True)
class Known:
    """The dtype of a tensor or a list of them; or, with `is_dtype`, a dtype as a value."""

    dtype: str
    is_dtype: bool = False


class Dtypes(Flow[Known]):
    def of(self, node: ast.expr | None) -> str | None:
        return self.facts[node].dtype if node in self.facts else None

    def join(self, first: Known | None, second: Known | None) -> Known | None:
        return first if first == second else None

    def derive(self, node: ast.expr) -> Known | None:
        facts = self.facts
        match node:
            case ast.Call():
                return self._call(node)
            case ast.List(elts=[first, *_]) | ast.Tuple(elts=[first, *_]):
                return facts.get(first) if len(set(map(facts.get, node.elts))) == 1 else None
            case (
                ast.ListComp(elt=value)
                | ast.GeneratorExp(elt=value)
                | ast.Subscript(value=value)
                | ast.UnaryOp(op=ast.USub(), operand=value)
            ):
                return facts.get(value)
            case ast.IfExp():
                return self.join(facts.get(node.body), facts.get(node.orelse))
            case ast.BinOp(left=left, right=right):
                known = {
                    facts.get(side) for side in (left, right) if not isinstance(side, ast.Constant)
                }
                fact = known.pop() if len(known) == 1 else None
                return (
                    fact if fact and ("float" in fact.dtype or isinstance(left, ast.List)) else None
                )
        namespace, _, word = self.names.get(node, "").rpartition(".")
        dtype = dtype_named(word) if namespace == "torch" else None
        return Known(dtype, is_dtype=True) if dtype else None

    def _call(self, node: ast.Call) -> Known | None:
        api = self.names.get(node.func, "")
        name = (
            api.rpartition(".")[2] or getattr(node.func, "attr", "") or getattr(node.func, "id", "")
        )
        receiver = node.func.value if not api and isinstance(node.func, ast.Attribute) else None
        takes_dtype = receiver is not None and name in ("to", "type", "view")
        given = [argument(node, "dtype"), *(node.args if takes_dtype else ())]
        stated = [self.facts[each] for each in given if each in self.facts]
        if stated and (api or takes_dtype or name.startswith("new_")):
            return Known(stated[0].dtype)
        if given[0] is not None or any(keyword.arg is None for keyword in node.keywords):
            return None
        if receiver is not None and not node.args and (dtype := dtype_named(name)):
            return Known(dtype)
        if api and name.endswith("Tensor") and (dtype := dtype_named(name[:-6].lower())):
            return Known(dtype)
        if api == f"torch.{name}" and name in _FLOAT_FACTORIES:
            return None if b"set_default_" in self.module.source.data else Known("float32")
        if api in ("torch.randint", "torch.randperm"):
            return Known("int64")
        if name == "to" and not all(map(_is_device, node.args)):
            return None
        first = receiver or next(iter(node.args), None)
        return self.facts.get(first) if first and name in _KEEP_DTYPE else None


def _is_device(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant | ast.JoinedStr) or "dev" in ast.unparse(node)


def describe_gap(entry: Entry, allowed: list[str], dtype: str) -> str:
    return (
        f"Ascend documents {entry.api} for {listing(allowed)}, and not for {dtype}. Such lists are"
        " conservative, so it may work."
    )


def substitute(api: str, dtype: str, allowed: list[str]) -> tuple[str, bool] | None:
    """The dtype in which the call can be made instead, and whether that loses something."""
    name = api.rpartition(".")[2].removeprefix("_foreach").strip("_")
    is_plain = api.rpartition(".")[0] in (
        "torch",
        "torch.Tensor",
        "torch.linalg",
        "torch.special",
        "torch.nn.functional",
    )
    if "int" in dtype:
        computes = is_plain and name in _EXACT_IN_INTEGERS
    else:
        computes = (is_plain and name in _COMPUTING) or bool(_COMPUTING_FUNCTIONALS.fullmatch(api))
    choice = _WIDER.get(dtype) or _NARROWER.get(dtype, "")
    return (choice, dtype in _NARROWER) if computes and choice in allowed else None
