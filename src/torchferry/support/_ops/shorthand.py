"""Small steps that many decompositions share. None of these is a function of `torch`."""

import functools
from typing import Any, Callable, List, Sequence

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import axes_of, broadcast, broadcast_shape, count_of, is_tensor, product
from .._core.promotion import as_operand, cast, promote_to_floating

INF, NAN = float("inf"), float("nan")


def choose(condition: B.Tensor, x: Any, y: Any) -> B.Tensor:
    """`where`, for two tensors of one dtype, or a tensor and a number."""
    dtype = B.dtype(x if is_tensor(x) else y)
    return B.where(condition, as_operand(x, dtype, condition), as_operand(y, dtype, condition))


def filled_like(x: B.Tensor, value: Any) -> B.Tensor:
    return B.full(B.shape(x), value, B.dtype(x), x)


def is_floating(x: B.Tensor) -> bool:
    return dtypes.kind_of(x) == dtypes.FLOATING


def is_complex_valued(x: B.Tensor) -> bool:
    return dtypes.kind_of(x) == dtypes.COMPLEX


def is_inexact(x: B.Tensor) -> bool:
    return dtypes.kind_of(x) >= dtypes.FLOATING


def is_differentiated(*tensors: B.Tensor) -> bool:
    return B.grad_enabled() and any(B.requires_grad(x) for x in tensors)


def dtype_name(x: B.Tensor) -> str:
    return dtypes.traits(B.dtype(x)).name


def require_inexact(api: str, x: B.Tensor) -> None:
    if not is_inexact(x):
        raise RuntimeError(f"{api} needs a floating point or complex input, not {dtype_name(x)}")


def require_real(api: str, x: B.Tensor) -> None:
    if is_complex_valued(x):
        raise RuntimeError(f"{api} does not take complex input")


def require_same_dtype(api: str, x: B.Tensor, y: B.Tensor) -> None:
    if B.dtype(x) is not B.dtype(y):
        raise RuntimeError(f"{api} needs one dtype, but got {dtype_name(x)} and {dtype_name(y)}")


def require_rank(api: str, x: B.Tensor, *ranks: int) -> None:
    if B.ndim(x) not in ranks:
        wanted = " or ".join(f"{rank}-D" for rank in ranks)
        raise RuntimeError(f"{api} expects a {wanted} tensor, but got a {B.ndim(x)}-D one")


def flat(x: B.Tensor) -> B.Tensor:
    return x if B.ndim(x) == 1 else B.reshape(x, (count_of(x),))


def with_an_axis(x: B.Tensor) -> B.Tensor:
    return x if B.ndim(x) else B.reshape(x, (1,))


def resized(shape: Sequence[int], axis: int, *sizes: int) -> List[int]:
    """`shape`, with one axis replaced by none, one or several."""
    return [*shape[:axis], *sizes, *shape[axis + 1 :]]


def insert_axis(x: B.Tensor, axis: int) -> B.Tensor:
    shape = list(B.shape(x))
    shape.insert(axis if axis >= 0 else axis + len(shape) + 1, 1)
    return B.reshape(x, shape)


def drop_axis(x: B.Tensor, axis: int) -> B.Tensor:
    return B.reshape(x, resized(B.shape(x), axis % B.ndim(x)))


def permuted(x: B.Tensor, order: Sequence[int]) -> B.Tensor:
    return x if list(order) == sorted(order) else B.permute(x, order)


def move_axis(x: B.Tensor, source: int, destination: int) -> B.Tensor:
    order = list(range(B.ndim(x)))
    order.insert(destination % len(order), order.pop(source))
    return permuted(x, order)


def transposed(x: B.Tensor) -> B.Tensor:
    return move_axis(x, -2, -1)


def merged_last(x: B.Tensor, axes: Sequence[int]) -> B.Tensor:
    """`x` with `axes` merged into one, which comes last."""
    shape = B.shape(x)
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    sizes = [*(shape[axis] for axis in kept), product(shape[axis] for axis in axes)]
    return B.reshape(permuted(x, [*kept, *axes]), sizes)


def reduced_shape(x: B.Tensor, axes: Sequence[int], keep: bool) -> List[int]:
    sizes = enumerate(B.shape(x))
    return [1 if axis in axes else size for axis, size in sizes if keep or axis not in axes]


def reduce_over(
    function: Callable[..., Any], x: B.Tensor, dim: Any, keepdim: bool, *extra: Any
) -> Any:
    """`function(x, axes, keep, *extra)`, given PyTorch's `dim`. No dims means all of them."""
    rank = B.ndim(x)
    if type(dim) is int and -rank <= dim < rank:
        return function(x, [dim % rank], bool(keepdim), *extra)
    axes = [] if dim is None else sorted(axes_of(dim, rank))
    if not rank:
        return function(B.reshape(x, (1,)), [0], False, *extra)
    return function(x, axes or list(range(rank)), bool(keepdim), *extra)


def positions_along(size: int, axis: int, rank: int, device: B.Device = None) -> B.Tensor:
    """0 to size - 1, laid along one axis so that it broadcasts over the others."""
    return B.reshape(B.arange(size, device), resized([1] * rank, axis % rank, size))


def reversed_along(x: B.Tensor, axis: int) -> B.Tensor:
    size = B.shape(x)[axis]
    return B.take(x, axis, -B.arange(size, x) + (size - 1))


def padded(x: B.Tensor, axis: int, before: int, after: int, value: Any = 0) -> B.Tensor:
    def block(size: int) -> List[B.Tensor]:
        return [B.full(resized(B.shape(x), axis, size), value, B.dtype(x), x)] if size else []

    return B.concat([*block(before), x, *block(after)], axis)


def stacked(tensors: Sequence[B.Tensor], axis: int) -> B.Tensor:
    axis %= B.ndim(tensors[0]) + 1
    return B.concat([insert_axis(x, axis) for x in tensors], axis)


def scalar_of(x: Any) -> Any:
    """A number, from a number or a tensor of one element."""
    return B.to_numpy(B.detach(x)).item() if is_tensor(x) else x


def holds_anywhere(mask: B.Tensor) -> bool:
    """For checks of input: a traced tensor has no values, and passes."""
    return not B.is_traced(mask) and B.shape(B.nonzero(flat(mask)))[0] > 0


def with_gradient_of(value: B.Tensor, surrogate: B.Tensor) -> B.Tensor:
    """`value`, differentiated as `surrogate` is wherever that is finite."""
    if not is_differentiated(surrogate):
        return B.detach(value)
    zero = B.detach(surrogate) - surrogate
    return B.detach(value) - choose(zero == 0, zero, 0)


def polynomial(x: B.Tensor, coefficients: Sequence[float]) -> B.Tensor:
    """The lowest power comes first."""
    total = x * coefficients[-1] + coefficients[-2]
    for coefficient in coefficients[-3::-1]:
        total = total * x + coefficient
    return total


def in_float64(function: Callable[..., B.Tensor]) -> Callable[..., B.Tensor]:
    """Promotes and broadcasts the operands, computes in float64, and rounds once."""

    @functools.wraps(function)
    def run(*operands: Any) -> B.Tensor:
        tensors = promote_to_floating(*operands)
        require_real("a special function", tensors[0])
        shape = broadcast_shape(*map(B.shape, tensors))
        wide = [broadcast(cast(x, dtypes.float64), shape) for x in tensors]
        return cast(function(*wide), B.dtype(tensors[0]))

    return run


def with_backward(
    function: Callable[..., Sequence[B.Tensor]], backward: Callable[..., Any], *inputs: B.Tensor
) -> Sequence[B.Tensor]:
    """`function(*inputs)`, whose gradients are `backward(grads, results, inputs)`.

    Higher derivatives are right as long as `backward` is itself differentiable.
    """
    if not is_differentiated(*inputs):
        return function(*map(B.detach, inputs))
    # Copies, since the caller's tensors may be overwritten before the backward pass.
    saved = [B.clone(x) for x in inputs]
    results = function(*map(B.detach, saved))

    def run_backward(*grads: B.Tensor) -> Any:
        # Keeping the recorded results instead would make the graph refer to itself.
        current = with_backward(function, backward, *saved) if B.grad_enabled() else results
        return backward(grads, current, saved)

    return B.custom_gradient(lambda *_: [B.clone(x) for x in results], run_backward, saved)


def with_derivatives(
    function: Callable[..., B.Tensor], derivatives: Sequence[Any], *inputs: B.Tensor
) -> B.Tensor:
    """An element-wise `function` of same-shaped `inputs`, with a formula for each derivative.

    A formula takes the result and then the inputs.
    """
    wanted = [B.requires_grad(x) for x in inputs]

    def backward(grads: Any, results: Any, values: Any) -> List[Any]:
        return [
            grads[0] * d(*results, *values) if on else None for d, on in zip(derivatives, wanted)
        ]

    return with_backward(lambda *values: [function(*values)], backward, *inputs)[0]
