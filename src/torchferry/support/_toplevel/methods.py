"""The tensor's methods that need one of the namespaces. Importing this adds all the others."""

from typing import Any, Optional

from .. import _backend as B
from .. import autograd
from .._core import dtypes, meta
from .._core.operations import method
from .._tensor import conversions, gradients, operators, shapes, writes  # noqa: F401
from ..sparse.coordinates import from_dense
from ..storage import TypedStorage, UntypedStorage


@method(composite=True)
def backward(
    self: B.Tensor,
    gradient: Optional[B.Tensor] = None,
    retain_graph: Optional[bool] = None,
    create_graph: bool = False,
    inputs: Any = None,
) -> None:
    meta.require_values("backward")
    autograd.backward(self, gradient, retain_graph, create_graph, inputs=inputs)


@method
def to_sparse(self: B.Tensor, sparse_dim: Optional[int] = None) -> Any:
    meta.require_values("to_sparse")
    return from_dense(self, B.ndim(self) if sparse_dim is None else sparse_dim)


@method
def untyped_storage(self: B.Tensor) -> Any:
    return UntypedStorage._of(self, dtypes.uint8)


@method
def storage(self: B.Tensor) -> Any:
    return TypedStorage._of(self, B.dtype(self))
