"""Functions that turn a function into its derivative."""

import functools
from typing import Any, Callable, Dict, List, Sequence, Tuple

from .. import _backend as B
from .._base.errors import refuse
from .._core.arguments import is_tensor
from .._core.grad_mode import set_grad_enabled
from .._ops.shorthand import is_complex_valued
from ..autograd import _products
from ..utils._pytree import tree_flatten, tree_map, tree_unflatten

_Function = Callable[..., Any]


class _Recording:
    """One recorded call of a function, whose arguments and results are trees of tensors."""

    def __init__(self, api: str, func: _Function, primals: Any, has_aux: bool) -> None:
        self._api, self._is_watched = api, B.grad_enabled()
        given, self.input_tree = self.tensors_of(primals, "inputs")
        with _products.recording(True):
            self.inputs = [_products.tracked(x, self._is_watched) for x in given]
            self._own_leaves = {id(x) for x in self.inputs if B.is_leaf(x)}
            result = func(tree_unflatten(self.inputs, self.input_tree))
        if has_aux and not (isinstance(result, tuple) and len(result) == 2):
            raise RuntimeError(f"{api}: with has_aux, the function must return (output, aux)")
        self.result, aux = result if has_aux else (result, None)
        self.outputs, self.output_tree = self.tensors_of(self.result, "outputs")
        self._aux = (self.handed_back(aux),) if has_aux else ()
        self.has_history = self._reaches_outside(self.outputs)

    def tensors_of(self, tree: Any, what: str) -> Tuple[List[B.Tensor], Any]:
        leaves, structure = tree_flatten(tree)
        for leaf in leaves:
            if not is_tensor(leaf):
                raise RuntimeError(f"{self._api}: {what} must be tensors, got {type(leaf)}")
        return leaves, structure

    def vectors_of(self, tree: Any, structure: Any, like: Sequence[B.Tensor]) -> List[B.Tensor]:
        vectors, given = self.tensors_of(tree, "vectors")
        if given != structure or list(map(B.shape, vectors)) != list(map(B.shape, like)):
            raise RuntimeError(f"{self._api}: the vectors have the wrong structure or shape")
        return vectors

    def _reaches_outside(self, tensors: Sequence[B.Tensor]) -> bool:
        """Whether an outer transform, or a later `backward()`, could ask for their gradient."""
        tracked = [x for x in tensors if B.requires_grad(x)]
        if not self._is_watched or not tracked:
            return False
        return any(id(leaf) not in self._own_leaves for leaf in B.leaves_behind(tracked))

    def handed_back(self, tree: Any) -> Any:
        def released(x: Any) -> Any:
            return B.detach(x) if is_tensor(x) and not self._reaches_outside([x]) else x

        return tree_map(released, tree)

    def with_aux(self, *results: Any) -> Any:
        results = (*results, *self._aux)
        return results if len(results) > 1 else results[0]

    def _records_product_with(self, vectors: Sequence[B.Tensor]) -> bool:
        return B.grad_enabled() and (self.has_history or any(map(B.requires_grad, vectors)))

    def pull_back(
        self, cotangents: Any, retain_graph: bool = True, create_graph: Any = None
    ) -> Any:
        """The graph is always kept, since the caller's own may share parts of it."""
        vectors = self.vectors_of(cotangents, self.output_tree, self.outputs)
        records = create_graph is not False and self._records_product_with(vectors)
        with _products.recording(True):
            found = _products.pull_back(self.outputs, self.inputs, vectors, records)
        return tree_unflatten(found, self.input_tree)

    def push_forward(self, tangents: Any) -> Any:
        vectors = self.vectors_of(tangents, self.input_tree, self.inputs)
        records = self._records_product_with(vectors)
        with _products.recording(True):
            found = _products.pusher(self.outputs, self.inputs)(vectors, records)
        return tree_unflatten(found, self.output_tree)

    def jacobian(self) -> Any:
        """A tree like the outputs, whose leaves are trees like the inputs."""
        if any(map(is_complex_valued, (*self.inputs, *self.outputs))):
            raise RuntimeError(f"{self._api}: Expected all inputs and outputs to be real")
        with _products.recording(True), set_grad_enabled(self.has_history):
            rows = [
                _products.jacobian_blocks(y, self.inputs, self.has_history) for y in self.outputs
            ]
        blocks = [tree_unflatten(row, self.input_tree) for row in rows]
        return tree_unflatten(blocks, self.output_tree)


def _record(
    api: str, func: _Function, argnums: Any, has_aux: bool, args: Any, kwargs: Dict[str, Any]
) -> _Recording:
    """Record `func` as a function of the arguments that `argnums` names."""
    several = isinstance(argnums, tuple)
    numbers = argnums if several else (argnums,)
    if not numbers or not all(isinstance(n, int) and -len(args) <= n < len(args) for n in numbers):
        raise RuntimeError(f"{api}: argnums={argnums} does not fit {len(args)} positional inputs")
    positions = [number % len(args) for number in numbers]
    if len(set(positions)) < len(positions):
        raise RuntimeError(f"{api}: argnums elements must be unique, got {argnums}")

    def of_chosen(chosen: Any) -> Any:
        given = dict(zip(positions, chosen if several else (chosen,)))
        return func(*[given.get(position, arg) for position, arg in enumerate(args)], **kwargs)

    chosen = tuple(args[position] for position in positions)
    return _Recording(api, of_chosen, chosen if several else chosen[0], has_aux)


def grad_and_value(func: _Function, argnums: Any = 0, has_aux: bool = False) -> _Function:
    @functools.wraps(func, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        call = _record("grad", func, argnums, has_aux, args, kwargs)
        if not is_tensor(call.result) or B.ndim(call.result):
            raise RuntimeError("grad: Expected the function to return a scalar Tensor")
        slopes = call.pull_back(B.full((), 1, B.dtype(call.result), call.result))
        return slopes, call.with_aux(call.handed_back(call.result))

    return differentiated


def grad(func: _Function, argnums: Any = 0, has_aux: bool = False) -> _Function:
    @functools.wraps(func, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        slopes, value = grad_and_value(func, argnums, has_aux)(*args, **kwargs)
        return (slopes, value[1]) if has_aux else slopes

    return differentiated


def vjp(func: _Function, *primals: Any, has_aux: bool = False) -> Any:
    call = _Recording("vjp", lambda args: func(*args), primals, has_aux)
    return call.with_aux(call.handed_back(call.result), call.pull_back)


def jvp(
    func: _Function, primals: Any, tangents: Any, *, strict: bool = False, has_aux: bool = False
) -> Any:
    if not isinstance(primals, tuple):
        raise RuntimeError("jvp: Expected primals to be a tuple, as in jvp(f, (x,), (t,))")
    call = _Recording("jvp", lambda args: func(*args), primals, has_aux)
    if strict and not all(map(B.requires_grad, call.outputs)):
        raise RuntimeError("jvp(strict=True): an output is independent of the inputs")
    return call.with_aux(call.handed_back(call.result), call.push_forward(tangents))


def linearize(func: _Function, *primals: Any) -> Tuple[Any, _Function]:
    call = _Recording("linearize", lambda args: func(*args), primals, False)
    return call.handed_back(call.result), lambda *tangents: call.push_forward(tangents)


def jacrev(
    func: _Function, argnums: Any = 0, *, has_aux: bool = False, chunk_size: Any = None
) -> _Function:
    """Rows are computed one at a time, which is within any `chunk_size`."""

    @functools.wraps(func, updated=())
    def differentiated(*args: Any) -> Any:
        call = _record("jacobian", func, argnums, has_aux, args, {})
        return call.with_aux(call.jacobian())

    return differentiated


def jacfwd(
    func: _Function, argnums: Any = 0, has_aux: bool = False, *, randomness: str = "error"
) -> _Function:
    """The same matrix as `jacrev`, from one call of `func` and so from one set of draws."""
    if randomness == "different":
        refuse("jacfwd(randomness='different')", "all columns share their draws. Pass 'same'.")
    return jacrev(func, argnums, has_aux=has_aux)


def hessian(func: _Function, argnums: Any = 0) -> _Function:
    return jacrev(jacrev(func, argnums), argnums)
