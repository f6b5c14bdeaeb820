"""Fully connected maps."""

from typing import Optional

from ... import _backend as B
from ..._core.arguments import product
from ..._core.kernels import kernel
from ..._core.operations import operation


@kernel
def _linear(x: B.Tensor, weight: B.Tensor, bias: Optional[B.Tensor]) -> B.Tensor:
    if B.ndim(weight) not in (1, 2) or B.shape(x)[-1:] != B.shape(weight)[-1:]:
        raise RuntimeError(
            f"input of shape {list(B.shape(x))} and weight of shape {list(B.shape(weight))} "
            "cannot be multiplied"
        )
    result = x @ (B.permute(weight, (1, 0)) if B.ndim(weight) == 2 else weight)
    return result if bias is None else result + bias


@operation(autocast="lower")
def linear(input: B.Tensor, weight: B.Tensor, bias: Optional[B.Tensor] = None) -> B.Tensor:
    return _linear(input, weight, bias)


@operation(autocast="widest on cuda")
def bilinear(
    input1: B.Tensor, input2: B.Tensor, weight: B.Tensor, bias: Optional[B.Tensor] = None
) -> B.Tensor:
    leading, (outputs, left, right) = B.shape(input1)[:-1], B.shape(weight)
    if B.shape(input1) != (*leading, left) or B.shape(input2) != (*leading, right):
        raise RuntimeError(
            f"bilinear(): inputs of {list(B.shape(input1))} and {list(B.shape(input2))} "
            f"do not fit a weight of {list(B.shape(weight))}"
        )
    rows = product(leading)
    half = _linear(
        B.reshape(input2, (rows, right)), B.reshape(weight, (outputs * left, right)), None
    )
    result = B.reshape(half, (rows, outputs, left)) @ B.reshape(input1, (rows, left, 1))
    result = B.reshape(result, (*leading, outputs))
    return result if bias is None else result + bias
