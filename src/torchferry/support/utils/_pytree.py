"""Nested containers as a flat list of leaves and a description of the nesting."""

import collections
import dataclasses
from typing import Any, Callable, Dict, Iterable, Iterator, List, NamedTuple, Optional, Tuple

from .._core.results import Size

PyTree = Any
Context = Any
KeyPath = Tuple[Any, ...]
FlattenFunc = Callable[[Any], Tuple[List[Any], Any]]
UnflattenFunc = Callable[[Iterable[Any], Any], Any]
_IsLeaf = Optional[Callable[[Any], bool]]


class NodeDef(NamedTuple):
    type: Any
    flatten_fn: FlattenFunc
    unflatten_fn: UnflattenFunc
    flatten_with_keys_fn: Any


SUPPORTED_NODES: Dict[Any, NodeDef] = {}


@dataclasses.dataclass(frozen=True)
class SequenceKey:
    idx: int

    def __str__(self) -> str:
        return f"[{self.idx!r}]"

    def get(self, sequence: Any) -> Any:
        return sequence[self.idx]


@dataclasses.dataclass(frozen=True)
class MappingKey:
    key: Any

    def __str__(self) -> str:
        return f"[{self.key!r}]"

    def get(self, mapping: Any) -> Any:
        return mapping[self.key]


@dataclasses.dataclass(frozen=True)
class GetAttrKey:
    name: str

    def __str__(self) -> str:
        return f".{self.name}"

    def get(self, obj: Any) -> Any:
        return getattr(obj, self.name)


def register_pytree_node(
    cls: Any,
    flatten_fn: FlattenFunc,
    unflatten_fn: UnflattenFunc,
    *,
    serialized_type_name: Optional[str] = None,
    to_dumpable_context: Any = None,
    from_dumpable_context: Any = None,
    flatten_with_keys_fn: Any = None,
) -> None:
    """The name and the dumpable context serve `treespec_dumps`, which is not ported."""
    if cls in SUPPORTED_NODES:
        raise ValueError(f"{cls} is already registered as pytree node.")
    SUPPORTED_NODES[cls] = NodeDef(cls, flatten_fn, unflatten_fn, flatten_with_keys_fn)


_register_pytree_node = register_pytree_node


def _dict_flatten(d: Any) -> Tuple[List[Any], Context]:
    return list(d.values()), list(d.keys())


def _dict_unflatten(values: Iterable[Any], context: Context) -> Dict[Any, Any]:
    return dict(zip(context, values))


def _dict_flatten_with_keys(d: Any) -> Tuple[List[Any], Context]:
    return [(MappingKey(key), value) for key, value in d.items()], list(d.keys())


def _register(cls: Any, context_of: Any, build: UnflattenFunc, keys_of: Any) -> None:
    def flatten(node: Any) -> Tuple[List[Any], Context]:
        return list(node.values() if isinstance(node, dict) else node), context_of(node)

    def with_keys(node: Any) -> Tuple[List[Any], Context]:
        return list(zip(keys_of(node), flatten(node)[0])), context_of(node)

    register_pytree_node(cls, flatten, build, flatten_with_keys_fn=with_keys)


def _positions(node: Any) -> Iterable[SequenceKey]:
    return map(SequenceKey, range(len(node)))


def _keys(node: Any) -> Iterable[MappingKey]:
    return map(MappingKey, node)


_register(tuple, lambda _: None, lambda values, _: tuple(values), _positions)
_register(Size, lambda _: None, lambda values, _: Size(values), _positions)
_register(list, lambda _: None, lambda values, _: list(values), _positions)
_register(collections.deque, lambda node: node.maxlen, collections.deque, _positions)
_register(
    collections.namedtuple,
    type,
    lambda values, cls: cls(*values),
    lambda node: map(GetAttrKey, node._fields),
)
_register(dict, list, _dict_unflatten, _keys)
_register(
    collections.OrderedDict,
    list,
    lambda values, keys: collections.OrderedDict(zip(keys, values)),
    _keys,
)
_register(
    collections.defaultdict,
    lambda node: [node.default_factory, list(node)],
    lambda values, context: collections.defaultdict(context[0], zip(context[1], values)),
    _keys,
)


def _get_node_type(tree: PyTree) -> Any:
    cls = type(tree)
    is_named = isinstance(tree, tuple) and hasattr(cls, "_fields") and cls not in SUPPORTED_NODES
    return collections.namedtuple if is_named else cls


def tree_is_leaf(tree: PyTree, is_leaf: _IsLeaf = None) -> bool:
    return bool(is_leaf and is_leaf(tree)) or _get_node_type(tree) not in SUPPORTED_NODES


class TreeSpec:
    def __init__(self, type: Any, context: Context, children_specs: List["TreeSpec"]) -> None:
        self.type, self.context, self.children_specs = type, context, children_specs
        self.num_children = len(children_specs)
        self.num_nodes: int = 1 + sum(child.num_nodes for child in children_specs)
        self.num_leaves: int = (
            1 if type is None else sum(child.num_leaves for child in children_specs)
        )

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, TreeSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.type, tuple(self.children_specs)))

    def __repr__(self) -> str:
        if self.is_leaf():
            return "*"
        return f"TreeSpec({self.type.__name__}, {self.context}, {self.children_specs})"

    def is_leaf(self) -> bool:
        return self.type is None

    def children(self) -> List["TreeSpec"]:
        return list(self.children_specs)

    def child(self, index: int) -> "TreeSpec":
        return self.children_specs[index]

    def unflatten(self, leaves: Iterable[Any]) -> PyTree:
        leaves = list(leaves)
        if len(leaves) != self.num_leaves:
            raise ValueError(f"got {len(leaves)} leaves for a pytree that holds {self.num_leaves}")
        return self._built(iter(leaves))

    def _built(self, leaves: Iterator[Any]) -> PyTree:
        if self.is_leaf():
            return next(leaves)
        children = [child._built(leaves) for child in self.children_specs]
        return SUPPORTED_NODES[self.type].unflatten_fn(children, self.context)

    def flatten_up_to(self, tree: PyTree) -> List[PyTree]:
        """The parts of `tree` that stand where this has leaves. Dicts are matched by key."""
        if self.is_leaf():
            return [tree]
        if self.type in _DICTS and type(tree) in _DICTS:
            keys = self.context[1] if self.type is collections.defaultdict else self.context
            fits = set(keys) == set(tree)
            children = [tree.get(key) for key in keys]
        else:
            fits = _get_node_type(tree) is self.type
            children, context = SUPPORTED_NODES[self.type].flatten_fn(tree) if fits else ([], None)
            fits = fits and context == self.context and len(children) == self.num_children
        if not fits:
            raise ValueError(f"Node mismatch: expected {self}, but got {tree_structure(tree)}.")
        pairs = zip(self.children_specs, children)
        return [part for spec, child in pairs for part in spec.flatten_up_to(child)]


_DICTS = (dict, collections.OrderedDict, collections.defaultdict)


class LeafSpec(TreeSpec):
    def __init__(self) -> None:
        super().__init__(None, None, [])


treespec_leaf = LeafSpec


def tree_flatten(tree: PyTree, is_leaf: _IsLeaf = None) -> Tuple[List[Any], TreeSpec]:
    if tree_is_leaf(tree, is_leaf):
        return [tree], LeafSpec()
    kind = _get_node_type(tree)
    children, context = SUPPORTED_NODES[kind].flatten_fn(tree)
    parts = [tree_flatten(child, is_leaf) for child in children]
    leaves = [leaf for found, _ in parts for leaf in found]
    return leaves, TreeSpec(kind, context, [spec for _, spec in parts])


def tree_unflatten(leaves: Iterable[Any], treespec: TreeSpec) -> PyTree:
    return treespec.unflatten(leaves)


def tree_leaves(tree: PyTree, is_leaf: _IsLeaf = None) -> List[Any]:
    return tree_flatten(tree, is_leaf)[0]


def tree_iter(tree: PyTree, is_leaf: _IsLeaf = None) -> Iterator[Any]:
    return iter(tree_leaves(tree, is_leaf))


def tree_structure(tree: PyTree, is_leaf: _IsLeaf = None) -> TreeSpec:
    return tree_flatten(tree, is_leaf)[1]


def tree_map(func: Any, tree: PyTree, *rests: PyTree, is_leaf: _IsLeaf = None) -> PyTree:
    leaves, spec = tree_flatten(tree, is_leaf)
    return spec.unflatten(map(func, leaves, *map(spec.flatten_up_to, rests)))


def tree_map_(func: Any, tree: PyTree, *rests: PyTree, is_leaf: _IsLeaf = None) -> PyTree:
    tree_map(func, tree, *rests, is_leaf=is_leaf)
    return tree


def tree_map_only(types: Any, func: Any, tree: PyTree, is_leaf: _IsLeaf = None) -> PyTree:
    """`types` is what `isinstance` takes, or a predicate."""
    is_predicate = callable(types) and not isinstance(types, type)
    chosen = types if is_predicate else lambda leaf: isinstance(leaf, types)
    return tree_map(lambda leaf: func(leaf) if chosen(leaf) else leaf, tree, is_leaf=is_leaf)


def tree_all(pred: Any, tree: PyTree, is_leaf: _IsLeaf = None) -> bool:
    return all(map(pred, tree_leaves(tree, is_leaf)))


def tree_any(pred: Any, tree: PyTree, is_leaf: _IsLeaf = None) -> bool:
    return any(map(pred, tree_leaves(tree, is_leaf)))


def tree_leaves_with_path(tree: PyTree, is_leaf: _IsLeaf = None) -> List[Tuple[KeyPath, Any]]:
    if tree_is_leaf(tree, is_leaf):
        return [((), tree)]
    with_keys = SUPPORTED_NODES[_get_node_type(tree)].flatten_with_keys_fn
    if with_keys is None:
        raise ValueError(f"{type(tree)} was registered without a flatten_with_keys_fn.")
    return [
        ((key, *path), leaf)
        for key, child in with_keys(tree)[0]
        for path, leaf in tree_leaves_with_path(child, is_leaf)
    ]


def tree_flatten_with_path(tree: PyTree, is_leaf: _IsLeaf = None) -> Tuple[List[Any], TreeSpec]:
    return tree_leaves_with_path(tree, is_leaf), tree_structure(tree, is_leaf)


def tree_map_with_path(func: Any, tree: PyTree, *rests: PyTree, is_leaf: _IsLeaf = None) -> PyTree:
    paths = (path for path, _ in tree_leaves_with_path(tree, is_leaf))
    return tree_map(lambda *leaves: func(next(paths), *leaves), tree, *rests, is_leaf=is_leaf)


def keystr(kp: KeyPath) -> str:
    return "".join(map(str, kp))
