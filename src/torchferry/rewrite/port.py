"""What the passes over one file share: its plan, the target, and the names that edits may use."""

import ast
from collections.abc import Callable
from dataclasses import dataclass

from torchferry.rewrite.header import SUPPORT_NAME, Access
from torchferry.rewrite.plan import Plan
from torchferry.scan.module import Module
from torchferry.scan.source import Located
from torchferry.targets import Target
from torchferry.targets.libraries import library_of
from torchferry.targets.support_index import Found, support_index


class Libraries:
    """What other libraries mean for a file, if none is carried. See torchferry.libraries."""

    def foreign(self, dotted: str) -> str | None:
        """The library of an imported name, if it needs PyTorch and is not in the port."""
        return library_of(dotted)

    def next_step(self, library: str) -> str | None:
        return None

    def rewrite(self, port: "Port") -> None:
        """Add the edits and findings that are about libraries."""


@dataclass(frozen=True)
class Surroundings:
    """What the rest of the project means for one file."""

    package: str = SUPPORT_NAME
    meets_tensors: bool = False
    project_has_tensors: bool = False
    lends_torch: bool = False
    is_imported: bool = False
    owns: Callable[[str], bool] = lambda name: False
    # Whether a regular expression matches in any of the project's Python files.
    has_text: Callable[[str], bool] = lambda pattern: False
    libraries: Libraries = Libraries()
    # None stands for a plain import of `package`.
    access: Access | None = None


class Port:
    def __init__(self, module: Module, plan: Plan, target: Target, around: Surroundings) -> None:
        assert target.framework is not None
        self.module = module
        self.source = module.source
        self.plan = plan
        self.target = target
        self.around = around
        self.index = support_index(target.name)
        self.support_variable = self._free_name(around.package, plan.access.module)
        self.framework_variable = self._free_name(target.framework, target.framework)
        # The offset of the first site that needs each of the two.
        self.first_support: int | None = None
        self.first_framework: int | None = None
        # Nodes that are part of a dotted PyTorch name, and so are no tensor's attributes.
        self.claimed: set[ast.AST] = set()

    def support(self, node: Located) -> str:
        """The variable that names the support package, for an edit at `node`."""
        self.first_support = _earlier(self.first_support, self.source.start(node))
        return self.support_variable

    def framework(self, node: Located, dotted: str) -> str:
        self.first_framework = _earlier(self.first_framework, self.source.start(node))
        return self.framework_variable + dotted.removeprefix(self.target.framework or "")

    def placeholder(self, node: Located, api: str, reason: str, maker: str = "unsupported") -> str:
        """Code that stands in for `api` at `node`, and raises when it is used."""
        strings = [p for _, p in self.module.ancestors(node) if isinstance(p, ast.JoinedStr)]
        taken = self.source.text(strings[-1]) if strings else ""
        quote = next((mark for mark in "\"'" if mark not in taken), None)
        # Before Python 3.12 a field of an f-string can hold no backslash, nor the string's quotes.
        plain = [text.translate({ord(mark): None for mark in "\"'\\#{}"}) for text in (api, reason)]
        if quote is None:
            arguments = [f"bytes({list(text.encode())}).decode()" for text in (plain[0], "")]
        else:
            arguments = [quote + text.encode("ascii", "replace").decode() + quote for text in plain]
        arguments += ["Exception"] * self.module.is_caught(node)
        return f"{self.support(node)}.{maker}({', '.join(arguments)})"

    def foreign_library(self, dotted: str) -> str | None:
        library = self.around.libraries.foreign(dotted)
        return None if library is None or self.around.owns(library) else library

    def explain(self, api: str, found: Found | None = None) -> str:
        """Why a PyTorch name is not converted, and the next step."""
        if found and found.limit:
            return found.limit[0].upper() + found.limit[1:].rstrip(".") + "."
        step = self._next_step(api) or self._last_resort(api)
        return f"{api} has no counterpart on {self.target.title}. {step}"

    def explain_library(self, library: str) -> str:
        step = (
            self.around.libraries.next_step(library)
            or self._next_step(library)
            or "Copy the code that you use into the project, or replace it."
        )
        return f"{library} needs PyTorch, so it cannot run on {self.target.title}. {step}"

    def _next_step(self, dotted: str) -> str | None:
        while dotted and dotted not in self.target.counterparts:
            dotted = dotted.rpartition(".")[0]
        return f"Use {self.target.counterparts[dotted]} instead." if dotted else None

    def _last_resort(self, api: str) -> str:
        from torchferry.catalog.counterparts import native_name

        has_names = self.target.name == self.target.framework
        if has_names and (native := native_name(api, self.target.name)):
            return f"Call {native} in the port, and compare the results with `torchferry verify`."
        namespace, _, name = api.rpartition(".")
        public = f"{namespace}.{name.strip('_')}"
        if public != api and namespace != "torch.Tensor" and self.index.find(public).path:
            return f"See whether {public}, which converts, does the job."
        return (
            "Write it with operations that convert. If the port never runs this line, leave it"
            " and add `# torchferry: ignore`."
        )

    def _free_name(self, name: str, module: str) -> str:
        scopes = self.module.scopes
        bindings = scopes.all_bindings.get(name, ())
        if bindings and all(b.imported == module and b.scope is scopes.top for b in bindings):
            return name
        while name in scopes.all_bindings or name in scopes.names:
            name += "_"
        return name


def _earlier(known: int | None, offset: int) -> int:
    return offset if known is None else min(known, offset)
