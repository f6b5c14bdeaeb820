"""Edits to the places that name a part of PyTorch."""

import ast

from torchferry.rewrite.operators import found_in_context
from torchferry.rewrite.port import Port
from torchferry.rewrite.reach import chooses_at_run_time
from torchferry.scan.module import Use
from torchferry.scan.scopes import Binding
from torchferry.targets.support_index import Found

_TENSOR_CLASSES = {
    "torch.Tensor",
    "torch.FloatTensor",
    "torch.nn.Parameter",
    "torch.nn.parameter.Parameter",
}
_SWITCHES = ("torch.backends", "torch._dynamo.config")


class Names:
    def __init__(self, port: Port) -> None:
        self._port = port
        self._module = port.module
        self._plan = port.plan
        self._uses = [use for use in port.module.uses if use.name.partition(".")[0] == "torch"]
        self._added = self._added_by_user()
        self.renames_torch = self._can_rename_torch()
        # Import bindings for which a use has been reported.
        self.reported: set[ast.AST] = set()

    def rewrite(self) -> None:
        for use in self._uses:
            self._rewrite(use)
        self._guard_library_names()
        found = ((use, self._port.index.find(use.name)) for use in self._uses)
        roots = [
            use.node_for(each.covers) for use, each in found if each.is_module and not each.path
        ]
        self._plan.reaches_all = chooses_at_run_time(self._module, roots)

    def _can_rename_torch(self) -> bool:
        """Only a `torch` that plain imports at the top level bind, and nothing else, is renamed."""
        scopes, parents = self._module.scopes, self._module.parents
        bindings = scopes.top.bindings.get("torch", [])
        in_classes = any(
            isinstance(binding.scope.node, ast.ClassDef)
            for binding in scopes.all_bindings.get("torch", ())
        )
        return (
            not in_classes
            and all(b.imported == "torch" and b.scope is scopes.top for b in bindings)
            and any(parents[parents[b.node]] is self._module.tree for b in bindings)
        )

    def _added_by_user(self) -> set[str]:
        """Names that the file itself stores into PyTorch's namespaces."""
        stores = ((use, self._module.parents[use.node]) for use in self._uses)
        return {
            f"{use.name}.{node.attr}" for use, node in stores if isinstance(node, ast.Attribute)
        }

    def _bindings(self, use: Use) -> list[Binding]:
        variable = use.chain[0]
        assert isinstance(variable, ast.Name)
        return use.scope.lookup(variable.id)

    def _rewrite(self, use: Use) -> None:
        port = self._port
        found, parts = found_in_context(port, use), use.name.split(".")
        port.claimed.update(use.chain)
        if use.through_assignment and found.covers <= use.bound:
            return  # The assignment is the site.
        api = ".".join(parts[: found.covers])
        if found.path is None and api in self._added:
            self._keep(use)
        elif found.path is None:
            self._refuse(use, found)
        elif api == "torch.FloatTensor" and self._is_base_class(use):
            self._refuse_subclass(use, api)
        elif use.certain and (direct := self._direct_name(use, api, found)):
            self._plan.replace(use.node_for(found.covers), port.framework(use.node, direct))
            self._plan.count(api, "direct" if self._module.in_annotation(use.node) else "native")
        elif not self._refuse_unbound_method(use, api, found):
            self._report_patch(use)
            if use.name in _TENSOR_CLASSES:
                self._mend_type_comparison(use)
            self._plan.count(api, "support")
            if (
                use.certain
                and list(found.path) != parts[1 : found.covers]
                and found.covers > use.bound
            ):
                text = ".".join((port.support(use.node), *found.path))
                self._plan.replace(use.node_for(found.covers), text)
            else:
                self._keep(use)

    def _keep(self, use: Use) -> None:
        """The import gives the variable its new meaning; only `torch` itself is spelt anew."""
        variable, bindings = use.chain[0], self._bindings(use)
        is_torch = isinstance(variable, ast.Name) and variable.id == "torch"
        if is_torch and self.renames_torch and bindings[0].scope is self._module.scopes.top:
            self._plan.replace(variable, self._port.support(variable))

    def _direct_name(self, use: Use, api: str, found: Found) -> str | None:
        target = self._port.target
        is_whole = use.node_for(found.covers) is use.node
        # A name that was imported by itself reads better as it is.
        if found.covers <= use.bound or not is_whole or api in self._added:
            return None
        if isinstance(self._module.parents[use.node], ast.Attribute):
            return None
        if api in target.annotations and self._module.in_annotation(use.node):
            return target.annotations[api]
        call = use.call
        if call and not call.keywords and not any(isinstance(a, ast.Starred) for a in call.args):
            if isinstance(self._module.parents[call], ast.withitem) and api in target.contexts:
                return target.contexts[api]
            if (api, len(call.args)) in target.calls:
                return target.calls[api, len(call.args)]
        return target.direct.get(api)

    def _refuse(self, use: Use, found: Found) -> None:
        port, bindings = self._port, self._bindings(use)
        is_bound = port.index.find(".".join(use.name.split(".")[: use.bound])).path is None
        if is_bound and any(self._module.is_guarded(binding.node) for binding in bindings):
            return  # The import raises, and the code's own fallback runs.
        reason = port.explain(use.name, found)
        is_caught = self._module.is_caught(use.node)
        if is_caught:
            reason = (
                f"{port.target.title} never raises {use.name}, so this clause catches nothing."
                " Name the target's own error if you need the handler."
            )
        is_harmless = not use.certain or is_caught or self._module.in_annotation(use.node)
        self._plan.report(
            use.node, "unsupported-api", use.name, reason, "warning" if is_harmless else None
        )
        self._plan.count(use.name, "manual")
        self.reported.update(binding.node for binding in bindings)
        is_decorator = self._module.is_decorator(use.node)
        in_pattern = isinstance(self._module.parents[use.node], ast.pattern)
        if (
            not use.certain
            or in_pattern
            or (len(use.chain) == 1 and not (is_decorator or is_caught))
        ):
            self._keep(use)
        else:
            self._stand_in(use.node, use.name, reason)

    def _stand_in(self, node: ast.expr, api: str, reason: str) -> None:
        maker = "unsupported_decorator" if self._module.is_decorator(node) else "unsupported"
        self._plan.replace(node, self._port.placeholder(node, api, reason, maker))

    def _mend_type_comparison(self, use: Use) -> None:
        """In `type(x) is torch.Tensor`, the builtin would give the target's class."""
        parents = self._module.parents
        parent = parents[use.node]
        if isinstance(parent, ast.Tuple | ast.List | ast.Set):
            parent = parents[parent]
        if not isinstance(parent, ast.Compare) or use.scope.lookup("type"):
            return
        for side in (parent.left, *parent.comparators):
            match side:
                case ast.Call(func=ast.Name(id="type") as builtin, args=[_]):
                    if builtin not in self._port.claimed:
                        self._port.claimed.add(builtin)
                        self._plan.replace(builtin, f"{self._port.support(builtin)}.type_of")

    def _is_base_class(self, use: Use) -> bool:
        parent = self._module.parents[use.node]
        return isinstance(parent, ast.ClassDef) and use.node in parent.bases

    def _refuse_subclass(self, use: Use, api: str) -> None:
        reason = f"{api} cannot be subclassed in a port. Derive from torch.Tensor."
        self._plan.report(use.node, "tensor-subclass", api, reason)
        self._plan.count(api, "manual")
        self._stand_in(use.node, api, reason)

    def _refuse_unbound_method(self, use: Use, api: str, found: Found) -> bool:
        index, method = self._port.index, use.name.removeprefix("torch.Tensor.")
        if (
            api != "torch.Tensor"
            or method not in index.tensor["METHODS"]
            or method.startswith("__")
        ):
            return False
        if index.has_method(method):
            return False
        self._refuse(use, found)
        return True

    def _report_patch(self, use: Use) -> None:
        store = self._module.parents[use.node]
        if not isinstance(store, ast.Attribute) or use.name.startswith(_SWITCHES):
            return
        api = f"{use.name}.{store.attr}"
        self._port.claimed.add(store)
        message = (
            f"Replacing {api} changes the support package, whose own code and tensors may not see"
            " the change. Call your version explicitly."
        )
        self._plan.report(store, "patched-torch", api, message)

    def _guard_library_names(self) -> None:
        """A library's placeholder raises when called, which a decorator is at import.

        Nor is it an exception class, which an `except` clause needs.
        """
        port, module = self._port, self._module
        for variable, bindings in module.scopes.all_bindings.items():
            if not any(b.imported and port.foreign_library(b.imported) for b in bindings):
                continue
            for name, scope in module.scopes.names.get(variable, ()):
                node: ast.expr = name
                while isinstance(parent := module.parents[node], ast.Attribute):
                    node = parent
                    port.claimed.add(node)
                dotted = module.resolve(node, scope) or ""
                library = port.foreign_library(dotted)
                if library and (module.is_decorator(node) or module.is_caught(node)):
                    self._stand_in(node, dotted, port.explain_library(library))
