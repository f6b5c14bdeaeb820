"""Holds MindSpore source, and PyTorch source bound for it, against the dynamic shape tables."""

import ast
import re
from dataclasses import dataclass

from torchferry.audits.flow import argument, variable
from torchferry.audits.shapes import Shapes
from torchferry.catalog import evidence, mindspore
from torchferry.catalog.counterparts import native_name
from torchferry.catalog.evidence import Claim
from torchferry.catalog.tables import listing
from torchferry.rewrite.plan import Plan
from torchferry.scan.module import Module, Use
from torchferry.settings import Options

_LONG_PATHS = re.compile(
    r"^mindspore\.(ops)\.(?:operations|function|functional)(?:\.\w+_(?:ops|func))?(?=\.)|^mindspore\.(nn)\.layer(?:\.[a-z_]+)?(?=\.)"
)
_TABULATED = re.compile(r"mindspore\.(ops|nn|mint|mint\.nn|mint\.nn\.functional)\.\w+")
# These hold or wrap operations, and run none of their own.
_CONTAINERS = frozenset(
    f"mindspore.nn.{name}" for name in ("Cell", "SequentialCell", "CellList", "CellDict")
)
_COMPILERS = ("mindspore.jit", "mindspore.ms_function", "mindspore.common.jit")
_MODE_SETTERS = ("mindspore.set_context", "mindspore.context.set_context")
_ADVICE = (
    "Keep the shape static (mask with `where`, or pad to a fixed size), or confine it: reduce or"
    " scatter the result back to a fixed shape first."
)


@dataclass(frozen=True)
class Operation:
    """`api` is the source's name; `native` is MindSpore's. A blocked one runs at `calls`."""

    api: str
    native: str
    node: ast.expr
    calls: tuple[ast.Call, ...]
    is_method: bool = False


def audit_dynamic_shapes(module: Module, options: Options, plan: Plan) -> None:
    if module.uses:
        _Audit(module, options, plan).run()


class _Audit:
    def __init__(self, module: Module, options: Options, plan: Plan) -> None:
        self._module, self._options, self._plan = module, options, plan
        self._own = evidence.own_measurements(options)
        measured = next((rows[0].device for rows in self._own.values()), None)
        self._device = options.device or measured or "cpu"
        self._is_asked = bool(options.device or measured or options.dynamic_shapes)
        self._is_native = not any(use.name.startswith("torch") for use in module.uses)

    def run(self) -> None:
        operations = [*self._named_operations(), *self._methods()]
        blocked = [op for op in operations if self._is_blocked(op.native)]
        reached = self._follow_shapes(blocked) if blocked or self._is_asked else {}
        for operation in operations:
            if operation in reached:
                self._report_blocked(operation, reached[operation])
            elif self._options.dynamic_shapes:
                self._report_listing(operation)
        if self._options.dynamic_shapes or reached:
            self._report_graph_mode()

    def _claim(self, native: str) -> Claim | None:
        return evidence.dynamic_shapes(native, self._device, self._own)

    def _is_blocked(self, native: str) -> bool:
        claim = self._claim(native)
        return claim is not None and not claim.works

    def _named_operations(self) -> list[Operation]:
        found = []
        for use in self._module.uses:
            if use.name.startswith("torch."):
                api, native = use.name, native_name(use.name, "mindspore") or ""
            else:
                api = native = _LONG_PATHS.sub(r"mindspore.\1\2", use.name)
            is_listed = native in mindspore.rows() and not native.startswith("mindspore.mint")
            is_operation = is_listed or (use.call and _TABULATED.fullmatch(native))
            is_alias = use.through_assignment and len(use.chain) == 1 and not use.call
            if (
                is_operation
                and native not in _CONTAINERS
                and not is_alias
                and not self._module.in_annotation(use.node)
            ):
                calls = self._calls_of(use) if self._is_blocked(native) else ()
                found.append(Operation(api, native, use.node, calls))
        return found

    def _calls_of(self, use: Use) -> tuple[ast.Call, ...]:
        """A function runs where it is called. A layer runs where its instance is."""
        module = self._module
        if use.call is None or not use.name.rpartition(".")[2][0].isupper():
            return (use.call,) if use.call else ()
        if at_once := module.call_of(use.call):
            return (at_once,)
        holder = variable(getattr(module.parents[use.call], "targets", [use.call])[0])
        classes = (p for _, p in module.ancestors(use.call) if isinstance(p, ast.ClassDef))
        calls = (n for n in ast.walk(next(classes, module.tree)) if isinstance(n, ast.Call))
        return tuple(call for call in calls if variable(call.func) == holder) if holder else ()

    def _methods(self) -> list[Operation]:
        """The tables list no methods, so one counts only if a data-dependent shape reaches it."""
        found, named = [], {use.node for use in self._module.uses}
        for node, _ in self._module.scopes.attributes:
            call = self._module.call_of(node)
            if call and node not in named:
                api, native = f"mindspore.Tensor.{node.attr}", f"mindspore.ops.{node.attr}"
                if not self._is_native:
                    api = f"torch.Tensor.{node.attr}"
                    native = native_name(f"torch.{node.attr}", "mindspore") or ""
                if native in mindspore.rows():
                    found.append(Operation(api, native, node, (call,), is_method=True))
        return found

    def _follow_shapes(self, blocked: list[Operation]) -> dict[Operation, str]:
        """Reports each origin. Returns the operations reached, and what reaches each."""
        shapes = Shapes(self._module)
        shapes.run()
        sources = {op: {o for call in op.calls for o in shapes.reaching(call)} for op in blocked}
        for origin, api in shapes.origins.items():
            hit = [
                f"{op.api} (line {self._line(op.calls[0])})"
                for op in blocked
                if origin in sources[op]
            ]
            start = f"The shape of this result of {api} depends on the data."
            if hit:
                message = (
                    f"{start} It reaches {listing(hit)}, which {self._device} cannot run that way."
                    f" {_ADVICE}"
                )
                self._plan.report(origin, "data-dependent-shape", api, message)
            elif self._is_asked:
                message = (
                    f"{start} In this function it reaches nothing that the tables rule out on"
                    f" {self._device}. Check the code that receives it."
                )
                self._plan.report(origin, "data-dependent-shape", api, message, "note")
        return {
            op: listing(sorted(f"{shapes.origins[o]} (line {self._line(o)})" for o in origins))
            for op, origins in sources.items()
            if origins
        }

    def _line(self, node: ast.expr) -> int:
        return self._module.source.place(node.lineno, 0)[1]

    def _report_listing(self, operation: Operation) -> None:
        claim, api = self._claim(operation.native), operation.api
        if operation.is_method:
            return
        if claim and not claim.works:
            self._report_blocked(operation)
        elif api != operation.native:
            return  # What converts is measured through the converter, and not by these tables.
        elif claim is None:
            message = (
                f"{api} is not in MindSpore's dynamic shape tables, so it is unverified. Try it at"
                " several shapes, or keep its inputs static."
            )
            self._plan.report(operation.node, "dynamic-shape-unlisted", api, message)
        elif claim.overruled:
            message = (
                f"{api} takes changing shapes ({claim.evidence}), though it is marked unsupported"
                f" on {self._device} ({claim.overruled}). Check it if you use another version."
            )
            self._plan.report(operation.node, "table-overruled", api, message)

    def _report_blocked(self, operation: Operation, source: str = "") -> None:
        claim, api, native = self._claim(operation.native), operation.api, operation.native
        assert claim is not None
        message = f"{native} cannot take changing shapes on {self._device} ({claim.evidence}"
        message += f"; it is marked supported as {claim.overruled})." if claim.overruled else ")."
        message += f" Its input's shape depends on the data, through {source}." if source else ""
        fallback = mindspore.fallback(native)
        if api.startswith("torch.") and fallback:
            step = f"The port uses a fallback there, as {fallback} does. Verify it on that device."
        elif fallback:
            step = f"Use the fallback {fallback}, or keep the shape static."
        else:
            step = "It has no fallback: keep its input's shape static."
        is_certain = api == native
        self._plan.report(
            operation.node,
            "dynamic-shape",
            api,
            f"{message} {step}",
            None if is_certain else "warning",
        )

    def _report_graph_mode(self) -> None:
        for use in self._module.uses:
            mode = use.call and use.name in _MODE_SETTERS and argument(use.call, "mode")
            is_zero = isinstance(mode, ast.Constant) and mode.value == 0
            is_compared = isinstance(self._module.parents[use.node], ast.Compare)
            if (
                use.name in _COMPILERS
                or is_zero
                or (use.name.endswith(".GRAPH_MODE") and not is_compared)
            ):
                message = (
                    "The dynamic shape tables are for PyNative mode, and graph mode may fail where"
                    " they show support. Run this code in PyNative mode, or keep its shapes static."
                )
                self._plan.report(use.node, "graph-mode", use.name, message)
