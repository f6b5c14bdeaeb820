"""Walking a module's children, parameters and buffers."""

from typing import Any, Callable, Iterator, Optional, Set, Tuple

from ... import _backend as B

Named = Iterator[Tuple[str, Any]]


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def _walk(module: Any, seen: Optional[Set[int]], prefix: str) -> Named:
    if seen is not None:
        if id(module) in seen:
            return
        seen.add(id(module))
    yield prefix, module
    for name, child in module._modules.items():
        if child is not None:
            yield from _walk(child, seen, _joined(prefix, name))


def _members(module: Any, table: str, prefix: str, recurse: bool, distinct: bool) -> Named:
    seen: Set[int] = set()
    owners = _walk(module, set() if distinct else None, prefix) if recurse else [(prefix, module)]
    for path, owner in owners:
        for name, member in list(getattr(owner, table).items()):
            if member is not None and not (distinct and id(member) in seen):
                seen.add(id(member))
                yield _joined(path, name), member


class Tree:
    """The part of `Module` that finds things in it.

    Keywords that PyTorch lacks come from the target's own tools, and go to its own method.
    """

    def named_modules(
        self, memo: Any = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Named:
        return _walk(self, set(map(id, memo or ())) if remove_duplicate else None, prefix)

    def modules(self) -> Iterator[Any]:
        return (module for _, module in self.named_modules())

    def named_children(self) -> Named:
        return _members(self, "_modules", "", False, True)

    def children(self) -> Iterator[Any]:
        return (module for _, module in self.named_children())

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True, **native: Any
    ) -> Named:
        if native:
            return B.ModuleClass.named_parameters(self, prefix, **native)
        return _members(self, "_parameters", prefix, recurse, remove_duplicate)

    def parameters(self, recurse: bool = True, **native: Any) -> Iterator[B.Tensor]:
        if native:
            return B.ModuleClass.parameters(self, **native)
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True, **native: Any
    ) -> Named:
        if native:
            return B.ModuleClass.named_buffers(self, prefix, **native)
        return _members(self, "_buffers", prefix, recurse, remove_duplicate)

    def buffers(self, recurse: bool = True, **native: Any) -> Iterator[B.Tensor]:
        if native:
            return B.ModuleClass.buffers(self, **native)
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def get_submodule(self, target: str) -> Any:
        module = self
        for name in target.split(".") if target else ():
            module = getattr(module, name)
            if not isinstance(module, B.ModuleClass):
                raise AttributeError(f"`{name}` is not an nn.Module")
        return module

    def set_submodule(self, target: str, module: Any, strict: bool = False) -> None:
        if strict:
            self.get_submodule(target)
        path, _, name = target.rpartition(".")
        setattr(self.get_submodule(path), name, module)

    def _member(self, table: str, target: str) -> B.Tensor:
        path, _, name = target.rpartition(".")
        members = getattr(self.get_submodule(path), table)
        if name not in members:
            raise AttributeError(f"`{target}` is not among the module's {table[1:]}")
        return members[name]

    def get_parameter(self, target: str) -> B.Tensor:
        return self._member("_parameters", target)

    def get_buffer(self, target: str) -> B.Tensor:
        return self._member("_buffers", target)

    def apply(self, fn: Callable[[Any], Any]) -> Any:
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self
