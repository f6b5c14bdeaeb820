"""Methods that change a tensor's dtype or device, make one like it, or read it on the host."""

import builtins
from typing import Any, Callable, Optional, Tuple

import numpy as np

from .. import _backend as B
from .._core import devices, dtypes, sharing
from .._core.arguments import count_of, is_tensor
from .._core.promotion import cast
from .._ops import creation
from .._ops.conversion import _check_memory_format
from .types import _BY_NAME, Tensor, _construct, _TensorType


def _destination(args: Any, dtype: Any, device: Any) -> Tuple[Any, Any]:
    """The dtype and device among the arguments of `to`. Flags may follow them."""
    for arg in args:
        if is_tensor(arg):
            dtype, device = B.dtype(arg), devices.device_of(arg)
        elif isinstance(arg, (B.DTypeClass, builtins.type)):
            dtype = arg
        elif arg is not None and not isinstance(arg, builtins.bool):
            device = arg
    return None if dtype is None else dtypes.checked(dtype), device


def to(
    self: B.Tensor,
    *args: Any,
    device: Any = None,
    dtype: Any = None,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: Any = None,
) -> B.Tensor:
    _check_memory_format(memory_format)
    dtype, device = _destination(args, dtype, device)
    result = devices.place(self if dtype is None else cast(self, dtype), device)
    copy = copy or [arg for arg in args if isinstance(arg, bool)][1:] == [True]
    return B.clone(result) if copy and result is self else result


def _caster(dtype: B.DType) -> Callable[..., B.Tensor]:
    def method(self: B.Tensor, memory_format: Any = None) -> B.Tensor:
        _check_memory_format(memory_format)
        return cast(self, dtypes.checked(dtype))

    return method


CASTS = {
    method: _caster(dtypes.named(name))
    for method, name in {
        "bool": "bool",
        "byte": "uint8",
        "char": "int8",
        "short": "int16",
        "int": "int32",
        "long": "int64",
        "half": "float16",
        "bfloat16": "bfloat16",
        "float": "float32",
        "double": "float64",
        "cfloat": "complex64",
        "cdouble": "complex128",
    }.items()
}


def type(self: B.Tensor, dtype: Any = None, non_blocking: bool = False) -> Any:
    if dtype is None:
        return next(name for name, each in _BY_NAME.items() if isinstance(self, each))
    wanted = _BY_NAME[dtype] if isinstance(dtype, str) else dtype
    if wanted is Tensor:
        return cast(self, dtypes.default())
    if isinstance(wanted, _TensorType):
        return to(self, dtype=wanted.dtype, device="cuda" if wanted.is_cuda else "cpu")
    return to(self, dtype=wanted)


def type_as(self: B.Tensor, other: B.Tensor) -> B.Tensor:
    return to(self, other)


def cpu(self: B.Tensor, memory_format: Any = None) -> B.Tensor:
    return to(self, device="cpu", memory_format=memory_format)


def cuda(self: B.Tensor, device: Any = None, non_blocking: bool = False) -> B.Tensor:
    return devices.place(self, "cuda" if device is None else device)


def get_device(self: B.Tensor) -> int:
    index = B.device_of(self)[1]
    return -1 if index is None else index


def pin_memory(self: B.Tensor) -> B.Tensor:
    """A copy, as in PyTorch. Pinning changes speed only."""
    return B.clone(self)


def to_dense(self: B.Tensor) -> B.Tensor:
    return self


def to_sparse(self: B.Tensor, sparse_dim: Optional[int] = None) -> Any:
    from ..sparse.coordinates import from_dense

    return from_dense(self, B.ndim(self) if sparse_dim is None else sparse_dim)


def untyped_storage(self: B.Tensor) -> Any:
    from ..storage import UntypedStorage

    return UntypedStorage._of(self, dtypes.uint8)


def storage(self: B.Tensor) -> Any:
    from ..storage import TypedStorage

    return TypedStorage._of(self, B.dtype(self))


def record_stream(self: B.Tensor, stream: Any) -> None:
    """There is one stream, which knows already."""


def dequantize(self: B.Tensor) -> B.Tensor:
    return cast(self, dtypes.float32)


def item(self: B.Tensor) -> Any:
    if count_of(self) != 1:
        raise RuntimeError(f"a Tensor with {count_of(self)} elements cannot be converted to Scalar")
    return B.to_numpy(self).item()


def tolist(self: B.Tensor) -> Any:
    return B.to_numpy(self).tolist()


def numpy(self: B.Tensor, *, force: bool = False) -> np.ndarray:
    if dtypes.to_numpy(B.dtype(self)).name != dtypes.traits(B.dtype(self)).name:
        raise TypeError(f"NumPy has no {dtypes.traits(B.dtype(self)).name}; call float() first")
    return sharing.to_array(self)


def _like(x: B.Tensor, dtype: Optional[B.DType], options: Any) -> Any:
    if options.get("device") is None and B.accelerator_count():
        options["device"] = devices.device_of(x)
    return {"dtype": B.dtype(x) if dtype is None else dtype, **options}


def new(self: B.Tensor, *args: Any, device: Any = None) -> B.Tensor:
    return _construct(B.dtype(self), _like(self, None, {"device": device})["device"], args)


def new_tensor(self: B.Tensor, data: Any, dtype: Any = None, **options: Any) -> B.Tensor:
    return creation.tensor(data, **_like(self, dtype, options))


def new_full(self: B.Tensor, size: Any, fill_value: Any, dtype: Any = None, **options: Any) -> Any:
    return creation.full(size, fill_value, **_like(self, dtype, options))


def new_zeros(self: B.Tensor, *sizes: Any, dtype: Any = None, **options: Any) -> B.Tensor:
    return creation.zeros(*sizes, **_like(self, dtype, options))


def new_ones(self: B.Tensor, *sizes: Any, dtype: Any = None, **options: Any) -> B.Tensor:
    return creation.ones(*sizes, **_like(self, dtype, options))


new_empty = new_zeros
