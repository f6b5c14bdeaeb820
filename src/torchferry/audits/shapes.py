"""Finds where a shape comes to depend on data, and which values inherit that."""

import ast
from dataclasses import dataclass
from typing import Literal

from torchferry.audits.flow import Flow, argument, arguments
from torchferry.catalog.tables import words

_SOURCES = words("nonzero argwhere unique unique_consecutive masked_select")
_SOURCE_PRIMITIVES = words("NonZero Unique UniqueConsecutive MaskedSelect")
_MASKS = words("""
    eq ne gt ge lt le equal not_equal greater greater_equal less less_equal isnan isinf isfinite
    isin isclose logical_and logical_or logical_xor logical_not bool
""")
# With no axis, these give a scalar.
_REDUCTIONS = words("""
    sum mean max min amax amin prod std var norm median any all argmax argmin
""")
_COUNTS = words("len numel size shape nelement")
# These make a shape out of a number.
_SHAPERS = words("""
    zeros ones empty full rand randn randint arange range randperm eye linspace view reshape
    expand broadcast_to repeat tile narrow topk new_zeros new_ones new_full
""")
# These keep the shape of their first operand, whatever the indices.
_UPDATES = ("scatter", "index_add", "index_put", "index_copy", "index_fill", "masked_scatter")
_SCALARS = words("item dim ndim dtype device int float")


@dataclass(frozen=True)
class Dependence:
    """A `mask` is a bool tensor of static shape. A `count` is a size that depends on data."""

    kind: Literal["mask", "shape", "count"]
    origins: frozenset[ast.expr] = frozenset()
    is_mask: bool = False


MASK = Dependence("mask", is_mask=True)


class Shapes(Flow[Dependence]):
    """`origins` names each expression whose result has a data-dependent shape."""

    def run(self) -> None:
        self.origins: dict[ast.expr, str] = {}
        self._layers = self._source_primitives()
        super().run()

    def origins_of(self, nodes: list[ast.expr], kind: str = "shape") -> frozenset[ast.expr]:
        facts = (self.facts.get(node) for node in nodes)
        return frozenset(o for fact in facts if fact and fact.kind == kind for o in fact.origins)

    def operands(self, call: ast.Call) -> list[ast.expr]:
        if isinstance(call.func, ast.Attribute) and call.func not in self.names:
            return [call.func.value, *arguments(call)]
        return arguments(call)

    def reaching(self, call: ast.Call) -> frozenset[ast.expr]:
        """The origins of the data-dependent shapes that a call receives or is asked to make."""
        operands = self.operands(call)
        counted = self.origins_of(operands, "count") if _short_name(call) in _SHAPERS else ()
        return self.origins_of(operands).union(counted)

    def join(self, first: Dependence | None, second: Dependence | None) -> Dependence | None:
        if first and second and first.kind == second.kind:
            return Dependence(first.kind, first.origins | second.origins, first.is_mask)
        return second if second and (not first or second.kind == "shape") else first

    def derive(self, node: ast.expr) -> Dependence | None:
        match node:
            case ast.Call():
                return self._call(node)
            case ast.Subscript(ctx=ast.Load()):
                return self._index(node)
            case ast.Attribute(attr=name) if name in _COUNTS:
                return _fact("count", self.origins_of([node.value]))
            case ast.Attribute(attr=name) if name in _SCALARS:
                return None
            case ast.Compare(ops=[ast.Is() | ast.IsNot() | ast.In() | ast.NotIn()]):
                return None
            case ast.Compare():
                return self._masking([node.left, *node.comparators])
            case ast.IfExp():
                return self.join(self.facts.get(node.body), self.facts.get(node.orelse))
        parts = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        is_logic = isinstance(
            getattr(node, "op", None), ast.BitAnd | ast.BitOr | ast.BitXor | ast.Invert
        )
        if is_logic and any(map(self._is_mask, parts)):
            return self._masking(parts)
        return _fact("shape", self.origins_of(parts)) or _fact(
            "count", self.origins_of(parts, "count")
        )

    def _is_mask(self, node: ast.expr) -> bool:
        return node in self.facts and self.facts[node].is_mask

    def _masking(self, operands: list[ast.expr]) -> Dependence:
        origins = self.origins_of(operands)
        return Dependence("shape", origins, is_mask=True) if origins else MASK

    def _origin(self, node: ast.expr, api: str) -> Dependence:
        self.origins[node] = api
        return Dependence("shape", frozenset([node]))

    def _index(self, node: ast.Subscript) -> Dependence | None:
        indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        # A parameter that is called a mask is taken for one, as nothing else can show it.
        named = (getattr(index, "id", "") for index in indices if index not in self.facts)
        if any(map(self._is_mask, indices)) or any(
            n == "mask" or n.endswith("_mask") for n in named
        ):
            return self._origin(node, "boolean indexing")
        origins = self.origins_of([node.value, *indices]) | self.origins_of(indices, "count")
        if not origins and self._is_mask(node.value):
            return MASK
        return _fact("shape", origins) or _fact("count", self.origins_of([node.value], "count"))

    def _call(self, node: ast.Call) -> Dependence | None:
        api = self.names.get(node.func, "")
        name, operands = api.rpartition(".")[2] or _short_name(node), self.operands(node)
        if not api and self._is_foreign(node.func):
            return None
        if name in _SOURCES or (name == "where" and api and len(operands) == 1):
            return self._origin(node, api or f"Tensor.{name}")
        if primitive := self._layers.get(ast.unparse(node.func) if self._layers else ""):
            return self._origin(node, primitive)
        if name in _COUNTS:
            return _fact("count", self.origins_of(operands))
        if name in _MASKS or self._makes_bool(node):
            return self._masking(operands)
        is_whole = len(operands) == 1 and name in _REDUCTIONS
        is_builtin = isinstance(node.func, ast.Name) and name in _SCALARS
        if is_whole or is_builtin or name in ("item", "dim") or name.endswith(("loss", "entropy")):
            return None
        if name.startswith(_UPDATES) or name.startswith("tensor_scatter"):
            return _fact("shape", self.origins_of(operands[:1]))
        keeps_mask = name in ("any", "all", "view", "reshape", "flatten", "squeeze", "unsqueeze")
        if keeps_mask and operands and self._is_mask(operands[0]):
            return self._masking(operands)
        return _fact("shape", self.reaching(node))

    def _makes_bool(self, call: ast.Call) -> bool:
        dtypes = [argument(call, "dtype"), *call.args[-1:]]
        return any(
            self.names.get(node, "").endswith((".bool", ".bool_")) for node in dtypes if node
        )

    def _is_foreign(self, function: ast.expr) -> bool:
        """Whether this is another library's function, such as `np.unique`."""
        owner = getattr(function, "value", None)
        bindings = self.module.scopes.all_bindings.get(getattr(owner, "id", ""), ())
        return any(binding.imported for binding in bindings)

    def _source_primitives(self) -> dict[str, str]:
        """How the code spells each instance of a primitive such as `ops.NonZero()`."""
        found = {}
        for use in self.module.uses:
            if use.call and use.name.rpartition(".")[2] in _SOURCE_PRIMITIVES:
                targets = getattr(self.module.parents[use.call], "targets", [use.call])
                found[ast.unparse(targets[0])] = use.name
        return found


def _short_name(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _fact(kind: Literal["shape", "count"], origins: frozenset[ast.expr]) -> Dependence | None:
    return Dependence(kind, origins) if origins else None
