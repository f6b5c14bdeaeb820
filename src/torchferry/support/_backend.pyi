"""The primitives that every target supplies. Everything else is built from them.

Callers pass checked arguments: operands of one dtype, axes that are not negative, shapes without
-1. A primitive takes every dtype for which it makes sense (casting around a missing kernel), 0-d
and empty tensors, and is differentiable. It returns a new tensor object and changes no input.
What a target cannot do raises `UnsupportedError`.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

Tensor: TypeAlias = Any
DType: TypeAlias = Any
Shape: TypeAlias = Sequence[int]
Scalar: TypeAlias = Any

TARGET_PACKAGE: str
NAME: str  # As messages show it.
MAX_AXES: int  # Of a tensor. `shape` and `ndim` also take the `ManyAxes` that stands in above it.
DTYPES: dict[str, DType]  # By PyTorch's name; only those that the target has.
DTypeClass: Any
TENSOR_TYPES: tuple[type, ...]  # Includes the stand-ins that tracing uses.
ParameterClass: Any  # Of the target's own parameters too.
ParameterBase: Any  # What `nn.Parameter` derives from.
ModuleClass: Any  # The target's own layer class.

NATIVE_CALLERS: tuple[str, ...]  # How the names of modules begin that keep the target's methods.
TENSOR_STATE: frozenset[str]  # The attributes of a tensor that the runtime sets.

# Facts about a tensor
def shape(x: Tensor) -> tuple[int, ...]: ...
def ndim(x: Tensor) -> int: ...
def dtype(x: Tensor) -> DType: ...
def is_traced(x: Tensor) -> bool:
    """Whether `x` is a stand-in with no values, as during an export."""

def as_size(value: Any) -> int:
    """An int from an integer of any kind. While tracing, a symbolic size."""

# To and from the host
def from_numpy(array: np.ndarray, share: bool = False) -> Tensor:
    """With `share`, keeps the array's memory where the target can."""

def to_numpy(x: Tensor, share: bool = False) -> np.ndarray:
    """Dtypes that NumPy lacks come as float32."""

def full(shape: Shape, value: Scalar, dtype: DType) -> Tensor: ...
def arange(count: int) -> Tensor:
    """0 to count - 1, as int64."""

def reserve(shape: Shape, dtype: DType) -> Tensor:
    """A tensor on the host with any values, which takes no memory until it is written."""

def as_class(x: Tensor, cls: type) -> Tensor:
    """An instance of `cls` with the memory and history of `x`, which is not used again."""

def cast(x: Tensor, dtype: DType) -> Tensor:
    """Only called with another dtype. Integer and bool results have no gradient."""

def clone(x: Tensor) -> Tensor: ...

# Devices: "cuda" stands for the target's accelerator, whatever it is
def accelerator_count() -> int: ...
def device_of(x: Tensor) -> tuple[str, int | None]: ...
def to_device(x: Tensor, kind: str, index: int | None) -> Tensor: ...
def select_accelerator(index: int) -> None: ...
def synchronize() -> None: ...
def set_thread_count(count: int) -> None: ...

# Random draws, for `_core/draws.py` alone; float32 or float64
def seed(value: int) -> None: ...
def random_state() -> Any:
    """Plain data, since checkpoints hold it."""

def set_random_state(state: Any) -> None: ...
def uniform(shape: Shape, dtype: DType) -> Tensor: ...
def normal(shape: Shape, dtype: DType) -> Tensor: ...

# Element by element, with broadcasting
def add(x: Tensor, y: Tensor) -> Tensor: ...
def subtract(x: Tensor, y: Tensor) -> Tensor: ...
def multiply(x: Tensor, y: Tensor) -> Tensor: ...
def divide(x: Tensor, y: Tensor) -> Tensor:
    """Floating point and complex only."""

def floor_divide(x: Tensor, y: Tensor) -> Tensor:
    """Integers only; rounds down, as Python does."""

def power(x: Tensor, y: Tensor) -> Tensor: ...
def equal(x: Tensor, y: Tensor) -> Tensor: ...
def less(x: Tensor, y: Tensor) -> Tensor: ...
def less_equal(x: Tensor, y: Tensor) -> Tensor: ...
def bitwise_and(x: Tensor, y: Tensor) -> Tensor:
    """This family takes bool and integers."""

def bitwise_or(x: Tensor, y: Tensor) -> Tensor: ...
def bitwise_xor(x: Tensor, y: Tensor) -> Tensor: ...
def bitwise_not(x: Tensor) -> Tensor: ...
def where(condition: Tensor, x: Tensor, y: Tensor) -> Tensor: ...
def absolute(x: Tensor) -> Tensor: ...
def floor(x: Tensor) -> Tensor:
    """This and the rest of the section take floating point."""

def exp(x: Tensor) -> Tensor: ...
def log(x: Tensor) -> Tensor: ...
def sqrt(x: Tensor) -> Tensor: ...
def sin(x: Tensor) -> Tensor: ...
def cos(x: Tensor) -> Tensor: ...
def atan(x: Tensor) -> Tensor: ...
def tanh(x: Tensor) -> Tensor: ...
def erf(x: Tensor) -> Tensor: ...

# Along axes. `axes` is never empty, and the result keeps the dtype
def reduce_sum(x: Tensor, axes: Sequence[int], keep: bool) -> Tensor: ...
def reduce_max(x: Tensor, axes: Sequence[int], keep: bool) -> Tensor:
    """NaN wins, and ties share the gradient evenly. No reduced axis is empty."""

def argmax(x: Tensor, axis: int) -> Tensor:
    """The first of equal values, as int64, without the axis. `x` has no NaN."""

def argsort(x: Tensor, axis: int) -> Tensor:
    """Ascending and stable, with NaN last, as int64."""

def cumsum(x: Tensor, axis: int) -> Tensor: ...
def matmul(x: Tensor, y: Tensor) -> Tensor:
    """Both have two or more axes; the leading ones broadcast."""

# Moving elements. Whether a result shares memory is up to the target
def reshape(x: Tensor, shape: Shape) -> Tensor: ...
def permute(x: Tensor, axes: Sequence[int]) -> Tensor: ...
def broadcast_to(x: Tensor, shape: Shape) -> Tensor: ...
def take_range(x: Tensor, axis: int, start: int, stop: int, step: int = 1) -> Tensor:
    """0 <= start <= stop <= size, and step >= 1."""

def concat(tensors: Sequence[Tensor], axis: int) -> Tensor: ...
def take(x: Tensor, axis: int, index: Tensor) -> Tensor:
    """Whole slices, by a 1-D int64 index that is in range and not negative."""

def put_rows(x: Tensor, index: Tensor, rows: Tensor) -> Tensor:
    """`x` with `x[index[i]] = rows[i]`. The index is as for `take`; of repeats, the last wins."""

def add_rows(x: Tensor, index: Tensor, rows: Tensor) -> Tensor:
    """`x` with `x[index[i]] += rows[i]`; repeats accumulate."""

def nonzero(mask: Tensor) -> Tensor:
    """The positions of True in a 1-D mask, as 1-D int64."""

# Writing, for `_core/views.py` alone. These do change `x`
def store(x: Tensor, value: Tensor) -> None:
    """`x` takes a value of its shape and dtype, and keeps its gradient history."""

def shares_memory(x: Tensor, y: Tensor) -> bool:
    """Whether the two lie in one allocation."""

def memory_of(x: Tensor) -> tuple[int, tuple[int, ...], bool] | None:
    """The first element's address, the target's strides in elements, and whether it is host memory.

    None for an empty or traced tensor, and for device memory that `store` would not write into.
    """

def strided_view(x: Tensor, shape: Shape, strides: Sequence[int]) -> Tensor | None:
    """A view of the memory of 1-D `x`, without a gradient. None if the target has no strides."""

def put_in_place(x: Tensor, index: Tensor, values: Tensor) -> Tensor:
    """Row-major `x`, with 1-D `values` at a flat index. It is differentiable, and may reuse the
    memory of `x`, which nothing else holds. Each of a repeated index gets that element's gradient.
    """

def rebind(x: Tensor, value: Tensor) -> None:
    """The object `x` becomes `value`, history included. Graphs that saved `x` keep the old one."""

def replace_data(x: Tensor, value: Tensor) -> None:
    """`x.data = value`: any shape and dtype; `x` keeps its place in the graph."""

def compact(x: Tensor) -> Tensor:
    """The same values, laid out in row-major order."""

# Gradients
def grad_enabled() -> bool: ...
def set_grad_enabled(enabled: bool) -> None: ...
def requires_grad(x: Tensor) -> bool: ...
def set_requires_grad(x: Tensor, flag: bool) -> None: ...
def is_leaf(x: Tensor) -> bool: ...
def detach(x: Tensor) -> Tensor: ...
def get_grad(x: Tensor) -> Tensor | None: ...
def set_grad(x: Tensor, grad: Tensor | None) -> None: ...
def register_hook(x: Tensor, hook: Callable[[Tensor], Tensor | None]) -> Any:
    """Returns a handle that has `remove()`."""

def backward(
    outputs: Sequence[Tensor],
    grads: Sequence[Tensor],
    retain_graph: bool,
    accumulate: Callable[[Tensor, Tensor], None],
) -> None:
    """Adds to the gradient of every leaf that the outputs depend on.

    A tape that stores no gradients itself calls `accumulate(leaf, gradient)`.
    """

def leaves_behind(outputs: Sequence[Tensor]) -> list[Tensor | None]:
    """Each leaf that the outputs depend on, once. None is one whose object cannot be found."""

def gradients(
    outputs: Sequence[Tensor],
    inputs: Sequence[Tensor],
    grads: Sequence[Tensor],
    retain_graph: bool,
    create_graph: bool,
) -> list[Tensor | None]:
    """None for an input that is unused. Changes no stored gradient."""

def custom_gradient(
    forward: Callable[..., Sequence[Tensor]],
    backward: Callable[..., Sequence[Tensor | None]],
    inputs: Sequence[Tensor],
) -> list[Tensor]:
    """`forward(*inputs)` runs unrecorded. `backward(*output_grads)` gives one result per input."""

# Modules
def make_parameter(data: Tensor, requires_grad: bool, cls: type) -> Tensor:
    """An instance of `cls`, which derives from ParameterBase, holding `data`'s memory."""

ModuleBase: Any
"""A subclass of ModuleClass. Its `__init__` leaves the dicts `_parameters`, `_buffers` and
`_modules`, the set `_non_persistent_buffers_set` and `training`, where the target's tools find
them. Common code overrides attribute access, `__call__` and PyTorch's methods, and calls
`_run_forward(args, kwargs)` to run `forward`, and `_traced(tensor)` on each tensor it hands out."""
