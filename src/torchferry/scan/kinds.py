"""What an expression can hold: surely a tensor, surely not, or either.

A variable has the kinds of all its bindings, whatever their order. Only an annotated argument is
told apart until it is first assigned to.
"""

import ast
import sys
from enum import Flag, auto

from torchferry.scan import records, words
from torchferry.scan.annotations import declared_types
from torchferry.scan.classes import Classes
from torchferry.scan.module import Module
from torchferry.scan.scopes import Binding, Comprehension, Scope

# Past either limit the answer is "unknown", which is always safe.
_MAX_DEPTH = 40
_MAX_STEPS = 1000


class Kind(Flag):
    NUMBER = auto()
    TEXT = auto()
    CONTAINER = auto()
    ARRAY = auto()
    OBJECT = auto()
    TENSOR = auto()
    ANNOTATED = auto()  # Declared a tensor, so it may be of a subclass.
    UNKNOWN = auto()


_NOTHING = Kind(0)
_TENSORS = Kind.TENSOR | Kind.ANNOTATED
_MAYBE_TENSOR = _TENSORS | Kind.UNKNOWN


def _table(**texts: str) -> dict[str, Kind]:
    return {word: Kind[kind] for kind, text in texts.items() for word in text.split()}


_BUILTINS = _table(
    NUMBER="int float complex bool len ord hash id isinstance hasattr",
    TEXT="str bytes repr chr format input hex bin",
    CONTAINER="list tuple dict set frozenset sorted bytearray",
    OBJECT="super open range zip enumerate map filter type object slice",
)
_TENSOR_CLASSES = words("torch.Tensor torch.FloatTensor torch.LongTensor")
# Other NumPy functions hand a tensor back when they are given one.
_ARRAY_FUNCTIONS = words("""
    array asarray ascontiguousarray zeros ones empty full arange linspace eye zeros_like ones_like
    concatenate stack vstack hstack frombuffer fromfile loadtxt memmap
""")
_ARRAY_METHODS = words("astype reshape transpose copy flatten ravel squeeze sum mean max min")
_TEXT_METHODS = words("format join strip lstrip rstrip lower upper replace decode encode")
_PLAIN_MODULES = {"math": Kind.NUMBER, "time": Kind.OBJECT, "re": Kind.OBJECT}
_PLAIN_FUNCTIONS = _table(
    NUMBER="time.time time.perf_counter time.monotonic random.random random.randint",
    TEXT="os.path.join os.path.basename os.path.dirname os.path.abspath os.getcwd json.dumps",
    CONTAINER="""collections.OrderedDict collections.defaultdict collections.deque
        collections.Counter os.listdir glob.glob torch.nn.ModuleList torch.nn.ParameterList""",
    OBJECT="pathlib.Path argparse.ArgumentParser logging.getLogger PIL.Image.open",
    UNKNOWN="math.prod",
)


# An array is not among these: code that asks for one is often given a tensor.
_DECLARED = _table(
    NUMBER="int float complex bool",
    TEXT="str bytes",
    CONTAINER="""list tuple dict set frozenset typing.List typing.Tuple typing.Dict typing.Set
        typing.Mapping collections.abc.Mapping collections.OrderedDict torch.Size""",
    OBJECT="""torch.device torch.dtype torch.Generator torch.nn.Module torch.optim.Optimizer
        pathlib.Path typing.Type type""",
    ANNOTATED="""torch.Tensor torch.FloatTensor torch.LongTensor torch.BoolTensor torch.IntTensor
        torch.DoubleTensor torch.nn.Parameter""",
)


def may_be_tensor(kind: Kind) -> bool:
    return bool(kind & _MAYBE_TENSOR)


def looks_like_tensor(kind: Kind) -> bool:
    return bool(kind) and kind in _TENSORS


class Kinds:
    def __init__(self, module: Module, follows_attributes: bool = True) -> None:
        self._module = module
        self.classes = Classes(module)
        # Attributes are worked out apart, so that no guess about a variable is kept in one.
        self._stored = Kinds(module, False) if follows_attributes else None
        self._attributes: dict[str, Kind] = {}
        self._variables: dict[Binding, Kind] = {}
        self._consulted: set[Binding] = set()
        self._depth = self._steps = 0

    def of(self, node: ast.AST, scope: Scope) -> Kind:
        self._steps = self._steps + 1 if self._depth else 0
        if self._depth > _MAX_DEPTH or self._steps > _MAX_STEPS:
            return Kind.UNKNOWN
        self._depth += 1
        kind = self._of(node, scope)
        self._depth -= 1
        return kind

    def _of(self, node: ast.AST, scope: Scope) -> Kind:
        match node:
            case ast.Name():
                argument = self._untouched_argument(node, scope)
                if argument:
                    return self._parameter(argument, scope)
                return self._variable(node.id, scope)
            case ast.Attribute():
                return self._attribute(node, scope)
            case ast.Call():
                return self._call(node, scope)
            case ast.Constant(value=str() | bytes()) | ast.JoinedStr():
                return Kind.TEXT
            case ast.Constant(value=int() | float() | complex()) | ast.UnaryOp(op=ast.Not()):
                return Kind.NUMBER
            case ast.Constant() | ast.Lambda():
                return Kind.OBJECT
            case ast.BinOp():
                return self._operation(self.of(node.left, scope), node.op, node.right, scope)
            case ast.UnaryOp():
                kind = self.of(node.operand, scope)
                return Kind.UNKNOWN if Kind.OBJECT in kind else kind
            case ast.IfExp():
                return self.of(node.body, scope) | self.of(node.orelse, scope)
            case ast.Subscript():
                return self._item(node, scope)
        if isinstance(node, ast.List | ast.Tuple | ast.Dict | ast.Set | Comprehension):
            return Kind.CONTAINER
        return Kind.UNKNOWN

    def _untouched_argument(self, read: ast.Name, scope: Scope) -> ast.arg | None:
        """The annotated argument that is read here, before anything else is put in its variable."""
        bindings = scope.bindings.get(read.id, [])
        argument = next((b.node for b in bindings if isinstance(b.node, ast.arg)), None)
        if argument is None or argument.annotation is None or len(bindings) == 1:
            return None
        around = [parent for _, parent in self._module.ancestors(read)]
        if any(isinstance(each, ast.For | ast.AsyncFor | ast.While) for each in around):
            return None
        for binding in bindings:
            statement = self._module.parents[binding.node]
            is_later = isinstance(statement, ast.stmt) and statement.lineno > read.lineno
            is_own = isinstance(statement, ast.Assign) and statement in around
            if binding.node is not argument and not (
                binding.scope is scope and (is_later or is_own)
            ):
                return None
        return argument

    def _variable(self, name: str, scope: Scope) -> Kind:
        bindings = scope.lookup(name)
        if not bindings:
            return Kind.OBJECT if name in _BUILTINS else Kind.UNKNOWN
        key = bindings[0]
        if key in self._variables:
            self._consulted.add(key)
        else:
            self._solve(key, bindings)
        return self._variables[key]

    def _solve(self, key: Binding, bindings: list[Binding]) -> None:
        """Widen a guess until it holds. What was worked out from a wrong guess is forgotten."""
        variables = self._variables
        settled = len(variables) + 1
        variables[key] = _NOTHING
        # A parameter usually settles the matter, so it goes first.
        ordered = sorted(bindings, key=lambda each: not isinstance(each.node, ast.arg))
        while variables[key] != Kind.UNKNOWN:
            kind = guess = variables[key]
            self._consulted.discard(key)
            for binding in ordered:
                kind |= self._binding(binding)
                if Kind.UNKNOWN in kind:
                    kind = Kind.UNKNOWN
                    break
            variables[key] = kind
            if kind == guess or key not in self._consulted:
                return
            while len(variables) > settled:
                variables.popitem()

    def _binding(self, binding: Binding) -> Kind:
        node, module = binding.node, self._module
        parent = module.parents.get(node)
        if binding.imported:
            root = binding.imported.partition(".")[0]
            is_plain = isinstance(parent, ast.Import) or root in sys.stdlib_module_names
            return Kind.OBJECT if is_plain or root in ("torch", "numpy") else Kind.UNKNOWN
        if isinstance(node, ast.arg):
            return self._parameter(node, binding.scope)
        if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler):
            return Kind.OBJECT
        if not isinstance(node, ast.Name) or (binding.scope.parent is None and module.is_dynamic):
            return Kind.UNKNOWN
        if isinstance(parent, ast.AugAssign):
            left = self._variable(node.id, binding.scope)
            return self._operation(left, parent.op, parent.value, binding.scope)
        if isinstance(parent, ast.Assign | ast.AnnAssign):
            is_blank = parent.value is None or getattr(parent.value, "value", ...) is None
            if is_blank and binding.scope.parent is None:
                return Kind.UNKNOWN  # A global that is left for another module to fill in.
            kind = self.of(parent.value, binding.scope) if parent.value else _NOTHING
            if kind == Kind.UNKNOWN and isinstance(parent, ast.AnnAssign):
                # A total that is declared a float often holds a tensor.
                declared = self._declared(parent.annotation, binding.scope)
                return Kind.UNKNOWN if Kind.NUMBER in declared else declared
            return kind
        if isinstance(parent, ast.For | ast.comprehension):
            return (
                Kind.NUMBER
                if self._calls_builtin(parent.iter, "range", binding.scope)
                else Kind.UNKNOWN
            )
        return _NOTHING if isinstance(parent, ast.Delete) else Kind.UNKNOWN

    def _parameter(self, node: ast.arg, scope: Scope) -> Kind:
        function, outer = scope.node, scope.parent
        assert outer and isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)
        args = function.args
        if node is args.vararg or node is args.kwarg:
            return Kind.CONTAINER
        if owner := self.classes.receiver_class(node, scope):
            return Kind.UNKNOWN if self.classes.derives_from_tensor(*owner) else Kind.OBJECT
        return self._declared(node.annotation, outer) if node.annotation else Kind.UNKNOWN

    def _declared(self, annotation: ast.expr, scope: Scope) -> Kind:
        kind = _NOTHING
        for name in declared_types(self._module, annotation, scope):
            kind |= _DECLARED.get(name, Kind.UNKNOWN)
        return Kind.UNKNOWN if Kind.UNKNOWN in kind or not kind else kind

    def _operation(self, left: Kind, op: ast.operator, operand: ast.expr, scope: Scope) -> Kind:
        if not left:
            return left
        if left in Kind.TEXT | Kind.CONTAINER and isinstance(op, ast.Add | ast.Mod | ast.BitOr):
            return left
        right = self.of(operand, scope)
        both = left | right
        if not both & (_MAYBE_TENSOR | Kind.OBJECT):
            return both & ~Kind.NUMBER or both
        if both in _TENSORS | Kind.NUMBER and (left in _TENSORS or right in _TENSORS):
            return both & _TENSORS
        return Kind.UNKNOWN

    def _attribute(self, node: ast.Attribute, scope: Scope) -> Kind:
        dotted = self._module.resolve(node, scope) or ""
        root = dotted.partition(".")[0]
        if root == "math" or dotted == "numpy.pi":
            return Kind.NUMBER
        if root in sys.stdlib_module_names or root in ("numpy", "torch"):
            return Kind.OBJECT
        if node.attr in ("shape", "ndim", "T"):
            owner = self.of(node.value, scope)
            if owner in _TENSORS | Kind.ARRAY:
                return (
                    owner and {"shape": Kind.CONTAINER, "ndim": Kind.NUMBER, "T": owner}[node.attr]
                )
        if node.attr in ("device", "dtype"):
            return Kind.OBJECT
        is_own = self.classes.receiver_class(node.value, scope)
        return self._own_attribute(node.attr) if is_own else Kind.UNKNOWN

    def _own_attribute(self, name: str) -> Kind:
        """Only what is no tensor is known: a subclass may put anything in a tensor's place."""
        if name not in self._attributes and self._stored:
            kind = _NOTHING
            for value, scope in self.classes.values_of(name) or ():
                kind |= self._stored.of(value, scope)
            self._attributes[name] = kind if kind and not may_be_tensor(kind) else Kind.UNKNOWN
        return self._attributes.get(name, Kind.UNKNOWN)

    def _item(self, node: ast.Subscript, scope: Scope) -> Kind:
        owner = self.of(node.value, scope)
        if owner in _TENSORS | Kind.TEXT | Kind.ARRAY:
            return owner
        if owner == Kind.CONTAINER and isinstance(node.slice, ast.Slice):
            return owner
        return Kind.UNKNOWN

    def _call(self, node: ast.Call, scope: Scope) -> Kind:
        function = node.func
        if isinstance(function, ast.Name) and not scope.lookup(function.id):
            return _BUILTINS.get(function.id, Kind.UNKNOWN)
        dotted = self._module.resolve(function, scope)
        if dotted:
            return self._imported_call(dotted, node, scope)
        if isinstance(function, ast.Name):
            is_layer = all(map(self._defines_layer, scope.lookup(function.id)))
            return Kind.OBJECT if is_layer else Kind.UNKNOWN
        if not isinstance(function, ast.Attribute):
            return Kind.UNKNOWN
        method = function.attr
        if method in ("numpy", "astype"):
            return Kind.ARRAY
        gives_tensor = records.method_returns_tensor(method)
        if gives_tensor or method in _ARRAY_METHODS or method in _TEXT_METHODS:
            owner = self.of(function.value, scope)
            if (
                (owner in _TENSORS and gives_tensor)
                or (owner == Kind.ARRAY and method in _ARRAY_METHODS)
                or (owner == Kind.TEXT and method in _TEXT_METHODS)
                or not owner
            ):
                return owner
        return Kind.UNKNOWN

    def _imported_call(self, dotted: str, node: ast.Call, scope: Scope) -> Kind:
        namespace, _, name = dotted.rpartition(".")
        if dotted in _PLAIN_FUNCTIONS:
            return _PLAIN_FUNCTIONS[dotted]
        if dotted in _TENSOR_CLASSES or records.function_returns_tensor(dotted):
            return Kind.TENSOR
        if (
            namespace == "torch.nn"
            and name[0].isupper()
            and not name.endswith(("Parameter", "Buffer"))
        ):
            return Kind.OBJECT
        if namespace == "numpy" and name in _ARRAY_FUNCTIONS:
            return Kind.ARRAY
        if namespace in ("numpy", "numpy.random") and name != "load":
            arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
            if not any(may_be_tensor(self.of(argument, scope)) for argument in arguments):
                return Kind.ARRAY
        return _PLAIN_MODULES.get(namespace, Kind.UNKNOWN)

    def _defines_layer(self, binding: Binding) -> bool:
        node = binding.node
        return (
            isinstance(node, ast.ClassDef)
            and not node.decorator_list
            and any(self._module.resolve(b, binding.scope) == "torch.nn.Module" for b in node.bases)
        )

    def _calls_builtin(self, node: ast.expr, name: str, scope: Scope) -> bool:
        function = node.func if isinstance(node, ast.Call) else None
        return isinstance(function, ast.Name) and function.id == name and not scope.lookup(name)
