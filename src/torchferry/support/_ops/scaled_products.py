"""Products of quantised matrices: dequantise, then multiply in float32."""

import enum
from typing import Any, Optional, Sequence

from .. import _backend as B
from .._base.errors import refuse
from .._core import dtypes
from .._core.operations import operation
from .._core.promotion import cast


class ScalingType(enum.IntEnum):
    TensorWise, RowWise, BlockWise1x16, BlockWise1x32, BlockWise1x128, BlockWise128x128 = range(6)


class SwizzleType(enum.IntEnum):
    NO_SWIZZLE, SWIZZLE_32_4_4 = range(2)


# How many rows, and how much of the summed axis, share one scale.
_BLOCKS = {
    ScalingType.BlockWise1x128: (1, 128),
    ScalingType.BlockWise1x32: (1, 32),
    ScalingType.BlockWise1x16: (1, 16),
    ScalingType.BlockWise128x128: (128, 128),
}


def _flipped(x: B.Tensor) -> B.Tensor:
    return B.permute(x, (1, 0))


def _spread(scale: B.Tensor, axis: int, size: int, block: int) -> B.Tensor:
    return B.take(
        scale, axis, B.floor_divide(B.arange(size, scale), B.full((), block, dtypes.int64, scale))
    )


def _dequantised(x: B.Tensor, scale: B.Tensor, recipe: Optional[int], flip: bool) -> B.Tensor:
    """The right operand is flipped, so that the last axis is always the summed one."""
    x, scale = cast(x, dtypes.float32), cast(scale, dtypes.float32)
    if flip:
        x, scale = _flipped(x), _flipped(scale) if B.ndim(scale) == 2 else scale
    (rows, depth), given = B.shape(x), B.shape(scale)
    if recipe in (None, ScalingType.TensorWise) and set(given) <= {1}:
        return x * B.reshape(scale, ())
    if recipe in (None, ScalingType.RowWise) and given in ((rows,), (rows, 1)):
        return x * B.reshape(scale, (rows, 1))
    for kind, (height, width) in _BLOCKS.items():
        wanted = (-(-rows // height), -(-depth // width))
        if recipe in (None, kind) and wanted in (given, given[::-1]):
            scale = scale if given == wanted else _flipped(scale)
            return x * _spread(_spread(scale, 0, rows, height), 1, depth, width)
    raise RuntimeError(f"Invalid scaling configuration: scales {given} for a {B.shape(x)} matrix")


def _product(a: B.Tensor, b: B.Tensor, scales: Sequence[B.Tensor], recipes: Any) -> B.Tensor:
    if B.ndim(a) != 2 or B.ndim(b) != 2 or B.shape(a)[1] != B.shape(b)[0]:
        raise RuntimeError(f"shapes {B.shape(a)} and {B.shape(b)} cannot be multiplied")
    left = _dequantised(a, scales[0], recipes[0], False)
    return B.matmul(left, _flipped(_dequantised(b, scales[1], recipes[1], True)))


def _finished(product: B.Tensor, bias: Any, dtype: B.DType) -> B.Tensor:
    total = product if bias is None else product + cast(bias, dtypes.float32)
    return cast(total, dtypes.checked(dtype))


def _recipes(api: str, scales: Any, recipes: Any, swizzles: Any, contraction_dim: Any) -> Any:
    """The one scale and recipe of each operand."""
    if any(len(each) != 1 for each in (*scales, *recipes)):
        refuse(api, "two levels of scales are not ported. Multiply them together first.")
    if any(int(swizzle) for each in swizzles for swizzle in each or ()):
        refuse(api, "swizzled scales are a layout of NVIDIA's. Pass them unswizzled.")
    if contraction_dim:
        refuse(api, "contraction_dim is not ported. Transpose the operands.")
    return [each[0] for each in scales], [int(each[0]) for each in recipes]


@operation
def _scaled_mm(
    input: B.Tensor,
    mat2: B.Tensor,
    scale_a: B.Tensor,
    scale_b: B.Tensor,
    bias: Any = None,
    scale_result: Any = None,
    out_dtype: Any = None,
    use_fast_accum: bool = False,
) -> B.Tensor:
    """`use_fast_accum` trades accuracy for speed on a GPU; sums here are always float32."""
    dtype = B.dtype(input) if out_dtype is None else out_dtype
    total = _finished(_product(input, mat2, (scale_a, scale_b), (None, None)), bias, dtypes.float32)
    if scale_result is not None and dtypes.traits(dtype).bits == 8:
        total = total / scale_result
    return _finished(total, None, dtype)


@operation
def _scaled_mm_v2(
    input: B.Tensor,
    mat2: B.Tensor,
    scale_a: Any,
    recipe_a: Any,
    swizzle_a: Any,
    scale_b: Any,
    recipe_b: Any,
    swizzle_b: Any,
    bias: Any,
    out_dtype: Any,
    contraction_dim: Sequence[int] = (),
    use_fast_accum: bool = False,
) -> B.Tensor:
    pairs = (scale_a, scale_b), (recipe_a, recipe_b), (swizzle_a, swizzle_b)
    product = _product(input, mat2, *_recipes("torch._scaled_mm_v2", *pairs, contraction_dim))
    return _finished(product, bias, B.dtype(input) if out_dtype is None else out_dtype)


def _grouped(a: B.Tensor, b: B.Tensor, scales: Any, recipes: Any, offs: Any) -> B.Tensor:
    """A 3-D operand has one matrix for each group. `offs` has where each ends in a 2-D one."""
    scale_a, scale_b = (cast(scale, dtypes.float32) for scale in scales)
    a, b = cast(a, dtypes.float32), cast(b, dtypes.float32)
    ranks = B.ndim(a), B.ndim(b)
    if (offs is None) != (ranks == (3, 3)) or not set(ranks) <= {2, 3}:
        raise RuntimeError("Operands are 2-D or 3-D, and `offs` goes with a 2-D one")
    ends = list(range(B.shape(a)[0])) if offs is None else B.to_numpy(offs).tolist()
    if any(B.ndim(x) == 3 and B.shape(x)[0] != len(ends) for x in (a, b)):
        raise RuntimeError("matrix batch sizes have to match")
    results = []
    for n, part in enumerate(map(slice, [0, *ends], ends)):
        if ranks == (2, 2):  # The summed axis is cut, and each group has scales for every row.
            own = [
                B.reshape(s, (len(ends), B.shape(s)[0] // len(ends)))[n] for s in (scale_a, scale_b)
            ]
            results.append(_product(a[:, part], b[part], own, recipes)[None])
            continue
        left, left_scale = (a[n], scale_a[n]) if ranks[0] == 3 else (a[part], scale_a[part])
        right, right_scale = (b[n], scale_b[n]) if ranks[1] == 3 else (b[:, part], scale_b[part])
        product = _product(left, right, (left_scale, right_scale), recipes)
        results.append(product[None] if ranks == (3, 3) else product)
    if ranks[0] == ranks[1]:
        return B.concat(results, 0)
    axis = int(ranks[0] == 3)
    shape = [B.shape(a)[-2], B.shape(b)[-1]]
    shape[axis] -= ends[-1]  # PyTorch leaves what lies past the last group unset.
    return B.concat([*results, B.full(shape, 0, dtypes.float32, a)], axis)


def _scaled_grouped_mm(
    input: B.Tensor,
    mat2: B.Tensor,
    scale_a: B.Tensor,
    scale_b: B.Tensor,
    offs: Any = None,
    bias: Any = None,
    scale_result: Any = None,
    out_dtype: Any = None,
    use_fast_accum: bool = False,
) -> B.Tensor:
    if bias is not None or scale_result is not None:
        raise RuntimeError("bias and scale_result are not supported yet, in PyTorch either")
    product = _grouped(input, mat2, (scale_a, scale_b), (None, None), offs)
    return _finished(product, None, dtypes.bfloat16 if out_dtype is None else out_dtype)


def _scaled_grouped_mm_v2(
    input: B.Tensor,
    mat2: B.Tensor,
    scale_a: Any,
    recipe_a: Any,
    swizzle_a: Any,
    scale_b: Any,
    recipe_b: Any,
    swizzle_b: Any,
    offs: Any = None,
    bias: Any = None,
    out_dtype: Any = None,
    contraction_dim: Sequence[int] = (),
    use_fast_accum: bool = False,
) -> B.Tensor:
    if bias is not None:
        raise RuntimeError("bias is not supported yet, in PyTorch either")
    pairs = (scale_a, scale_b), (recipe_a, recipe_b), (swizzle_a, swizzle_b)
    scales, recipes = _recipes("torch._scaled_grouped_mm_v2", *pairs, contraction_dim)
    product = _grouped(input, mat2, scales, recipes, offs)
    return _finished(product, None, dtypes.bfloat16 if out_dtype is None else out_dtype)
