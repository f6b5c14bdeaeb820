"""Tensors, and running one of Paddle's operators on them.

A `VarBase` cannot be 0-d or empty, and takes no attributes. So tensors are a subclass that
carries its own shape, and each operator sees its inputs at a rank that it handles well.
"""

import ctypes
import itertools
import operator
from typing import Any, Dict, Optional, Sequence, Tuple

import numpy as np
from paddle import fluid
from paddle.fluid import core

from ..._base.errors import refuse

if not fluid.in_dygraph_mode():
    fluid.enable_dygraph()

NAME = "Paddle 1.8"
DTypeClass = _Types = core.VarDesc.VarType
MAX_AXES = 64  # Its own error tells of a shape with too many.
DTYPES = {
    "bool": _Types.BOOL,
    "uint8": _Types.UINT8,
    "int32": _Types.INT32,
    "int64": _Types.INT64,
    "float16": _Types.FP16,
    "float32": _Types.FP32,
    "float64": _Types.FP64,
}
_NAMES = {id(dtype): name for name, dtype in DTYPES.items()}
_BY_NUMBER = {int(dtype): dtype for dtype in DTYPES.values()}
_WIDER = {"bool": _Types.INT32, "uint8": _Types.INT32, "float16": _Types.FP32}
_MAX_RANK = 9
_FP32, _DENSE = _Types.FP32, _Types.LOD_TENSOR
_serial = itertools.count()
_place = fluid.framework._current_expected_place


def _blank(variable: Any = None) -> Any:
    variable = core.VarBase.__new__(core.VarBase) if variable is None else variable
    core.VarBase.__init__(variable, _FP32, [], f"ferry_{next(_serial)}", _DENSE, False)
    return variable


def _share(target: Any, source: Any, dims: Sequence[int]) -> Any:
    block = target.value().get_tensor()
    block._share_data_with(source.value().get_tensor())
    block._set_dims(list(dims))
    return target


class Tensor(core.VarBase):
    _alias: Any = None
    _vertex: Any = None  # Its place on the tape, if it needs a gradient.
    _grad: Any = None

    def __init__(self, data: Any, shape: Sequence[int], dtype: Any) -> None:
        _blank(self)
        self._hold(data, shape, dtype)

    def _hold(self, data: Any, shape: Sequence[int], dtype: Any) -> None:
        """`data` is a plain `VarBase` of any shape, or None for an empty tensor."""
        self._data, self._shape, self._dtype = data, tuple(shape), dtype
        if data is not None:
            _share(self, data, shape if 0 < len(shape) <= _MAX_RANK else [_count(shape)])


TENSOR_TYPES = (Tensor,)
shape = operator.attrgetter("_shape")
dtype = operator.attrgetter("_dtype")


def _count(shape: Sequence[int]) -> int:
    total = 1
    for size in shape:
        total *= size
    return total


def _at(x: Tensor, *dims: int) -> Any:
    """`x`'s memory as a plain variable of these dimensions; flat if there are none."""
    if not dims and len(x._data.shape) == 1:
        return x._data
    return _share(_blank(), x._data, dims or [_count(x._shape)])


def _run(
    op: str, inputs: Dict[str, Any], *outputs: str, into: Any = None, **attributes: Any
) -> Any:
    """The operator's first output. Paddle's own tape is not used: see `tape.py`."""
    results = {name: _blank() for name in outputs} or {"Out": _blank() if into is None else into}
    fluid.framework._dygraph_tracer().trace(op, inputs, results, attributes, _place(), False)
    return next(iter(results.values()))


def _plain_cast(data: Any, dtype: Any) -> Any:
    return _run("cast", {"X": data}, in_dtype=int(data.dtype), out_dtype=int(dtype))


def _nudged_to_round(data: Any) -> Any:
    """Paddle's cast to float16 cuts digits off. Doubling what it cuts makes it round."""
    data = _plain_cast(data, _Types.FP32)
    cut = _plain_cast(_plain_cast(data, _Types.FP16), _Types.FP32)
    lost = _run("elementwise_sub", {"X": data, "Y": cut})
    finite = _run("less_than", {"X": _run("abs", {"X": lost}), "Y": _run("abs", {"X": data})})
    nudged = _run("elementwise_add", {"X": data, "Y": lost})
    return _run("where", {"Condition": finite, "X": nudged, "Y": data})


def _recast(data: Any, dtype: Any) -> Any:
    if data.dtype == dtype:
        return data
    return _plain_cast(_nudged_to_round(data) if dtype is DTYPES["float16"] else data, dtype)


def _wide(x: Tensor, *dims: int) -> Any:
    """As `_at`, in a dtype that the kernels have."""
    wider = _WIDER.get(_NAMES[id(x._dtype)])
    return _at(x, *dims) if wider is None else _plain_cast(_at(x, *dims), wider)


def _result(data: Any, shape: Sequence[int], dtype: Any) -> Tensor:
    return Tensor(_recast(data, dtype), shape, dtype)


def _is_floating(dtype: Any) -> bool:
    return _NAMES[id(dtype)].startswith("float")


def _known(dtype: Any) -> Any:
    if id(dtype) not in _NAMES:
        refuse(getattr(dtype, "_api", str(dtype)), f"{NAME} cannot compute in this dtype.")
    return dtype


def _adopt(variable: Any) -> Tensor:
    """A plain `VarBase`, as made by Paddle's own functions."""
    if not variable.stop_gradient:
        refuse("a Paddle variable", "gradients cannot pass into converted code. Detach it.")
    return Tensor(variable, variable.shape, _BY_NUMBER[int(variable.dtype)])


def ndim(x: Tensor) -> int:
    return len(x._shape)


def is_traced(x: Tensor) -> bool:
    return False


def as_size(value: Any) -> int:
    return operator.index(to_numpy(value).item() if isinstance(value, Tensor) else value)


def from_numpy(array: np.ndarray, share: bool = False, device: Any = None) -> Tensor:
    if array.dtype.name not in DTYPES:
        refuse(f"an array of {array.dtype.name}", f"{NAME} cannot compute in this dtype.")
    data: Optional[Any] = None
    if array.size:
        share = share and array.flags.c_contiguous and array.flags.writeable
        flat, name = np.ascontiguousarray(array).reshape(-1), f"ferry_{next(_serial)}"
        place = core.CPUPlace() if share else _place()
        data = core.VarBase(value=flat, place=place, persistable=False, zero_copy=share, name=name)
    return Tensor(data, array.shape, DTYPES[array.dtype.name])


def to_numpy(x: Tensor, share: bool = False) -> np.ndarray:
    if x._data is None:
        return np.zeros(x._shape, _NAMES[id(x._dtype)])
    flat, kind = _at(x), np.dtype(_NAMES[id(x._dtype)])
    block = flat.value().get_tensor()
    if not (share and block._place().is_cpu_place()):
        return flat.numpy().view(kind).reshape(x._shape)
    address = block._mutable_data(core.CPUPlace(), x._dtype)
    memory: Any = (ctypes.c_char * (_count(x._shape) * kind.itemsize)).from_address(address)
    memory.owner = flat
    return np.frombuffer(memory, kind).reshape(x._shape)


def full(shape: Sequence[int], value: Any, dtype: Any, device: Any = None) -> Tensor:
    # From the host, since `fill_constant` passes its value through a float32.
    filler = np.array(value).astype(_NAMES[id(_known(dtype))])
    return from_numpy(np.full(tuple(shape), filler))


def arange(count: int, device: Any = None) -> Tensor:
    return from_numpy(np.arange(count, dtype="int64"))


def detach(x: Tensor) -> Tensor:
    return Tensor(x._data, x._shape, x._dtype)


def _copied(x: Tensor) -> Tensor:
    # A cast is the one copy that has every dtype.
    return Tensor(None if x._data is None else _plain_cast(_at(x), x._dtype), x._shape, x._dtype)


def compact(x: Tensor) -> Tensor:
    return x


def store(x: Tensor, value: Tensor) -> None:
    if x._data is not None:
        _run(
            "cast", {"X": _at(value)}, into=_at(x), in_dtype=int(x._dtype), out_dtype=int(x._dtype)
        )


def shares_memory(x: Tensor, y: Tensor) -> bool:
    return x._data is y._data


def memory_of(x: Tensor) -> Any:
    if x._data is None:
        return None
    block = x._data.value().get_tensor()
    place = block._place()
    if not place.is_cpu_place():
        return None
    strides = tuple(_count(x._shape[axis + 1 :]) for axis in range(len(x._shape)))
    return block._mutable_data(core.CPUPlace(), x._dtype), strides, True


def strided_view(x: Tensor, shape: Sequence[int], strides: Sequence[int]) -> None:
    return None


def replace_data(x: Tensor, value: Tensor) -> None:
    x._hold(value._data, value._shape, value._dtype)


def rebind(x: Tensor, value: Tensor) -> None:
    replace_data(x, value)
    x._vertex = value._vertex
    x.stop_gradient = value._vertex is None


def _around(shape: Sequence[int], axis: int) -> Tuple[int, int, int]:
    return _count(shape[:axis]), shape[axis], _count(shape[axis + 1 :])
