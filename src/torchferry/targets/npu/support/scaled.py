"""The scaled fp8 matrix products: widen to float32, apply the scales, multiply.

Scales have the layouts that PyTorch asks for on CUDA. Sums are always kept in float32, which is
what `use_fast_accum` would only make less precise.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch

# The values of torch.nn.functional.ScalingType, and how many rows and columns share a scale.
_TENSORWISE, _ROWWISE, _BLOCK_1X32, _BLOCK_1X128, _BLOCK_128X128 = 0, 1, 3, 4, 5
_MX_BLOCK = 32


def scaled_mm(
    input: Any,
    mat2: Any,
    scale_a: Any,
    scale_b: Any,
    bias: Any = None,
    scale_result: Any = None,
    out_dtype: Any = None,
    use_fast_accum: bool = False,
    *,
    out: Any = None,
) -> Any:
    if _is_mx(scale_a):
        left = _mx_scaled(input, scale_a, _looks_swizzled(input, scale_a))
        right = _mx_scaled(mat2.t(), scale_b, _looks_swizzled(mat2.t(), scale_b))
    else:
        left, right = _scaled(input, scale_a), _scaled(mat2.t(), scale_b.t())
    if out_dtype is None:  # PyTorch scales only a result that was asked for as float8.
        return _product(left, right, bias, None, input.dtype, out)
    return _product(left, right, bias, scale_result, out_dtype, out)


def scaled_mm_v2(
    input: Any,
    mat2: Any,
    scale_a: Sequence[Any],
    recipe_a: Sequence[Any],
    swizzle_a: Sequence[Any],
    scale_b: Sequence[Any],
    recipe_b: Sequence[Any],
    swizzle_b: Sequence[Any],
    bias: Any,
    out_dtype: Any,
    contraction_dim: Sequence[int] = (),
    use_fast_accum: bool = False,
    *,
    out: Any = None,
) -> Any:
    _check_contraction(contraction_dim, input, mat2)
    left = _by_recipe(input, scale_a, recipe_a, swizzle_a)
    right = _by_recipe(mat2.t(), scale_b, recipe_b, swizzle_b)
    return _product(left, right, bias, None, out_dtype or input.dtype, out)


def scaled_grouped_mm(
    input: Any,
    mat2: Any,
    scale_a: Any,
    scale_b: Any,
    offs: Any = None,
    bias: Any = None,
    scale_result: Any = None,
    out_dtype: Any = None,
    use_fast_accum: bool = False,
) -> Any:
    if scale_result is not None:
        raise RuntimeError("A grouped scaled product takes no scale_result.")
    swizzled = _is_mx(scale_a) and scale_b.dim() < 3
    return _grouped(input, mat2, scale_a, scale_b, offs, bias, out_dtype, (swizzled, swizzled))


def scaled_grouped_mm_v2(
    input: Any,
    mat2: Any,
    scale_a: Sequence[Any],
    recipe_a: Sequence[Any],
    swizzle_a: Sequence[Any],
    scale_b: Sequence[Any],
    recipe_b: Sequence[Any],
    swizzle_b: Sequence[Any],
    offs: Any = None,
    bias: Any = None,
    out_dtype: Any = None,
    contraction_dim: Sequence[int] = (),
    use_fast_accum: bool = False,
) -> Any:
    _check_contraction(contraction_dim, input, mat2)
    if {_only(recipe_a), _only(recipe_b)} - {_ROWWISE, _BLOCK_1X32}:
        raise NotImplementedError("Grouped products are scaled RowWise or BlockWise1x32.")
    swizzled = (_is_swizzled(swizzle_a), _is_swizzled(swizzle_b))
    return _grouped(input, mat2, scale_a[0], scale_b[0], offs, bias, out_dtype, swizzled)


def _product(left: Any, right: Any, bias: Any, scale_result: Any, dtype: Any, out: Any) -> Any:
    with torch.autocast(left.device.type, enabled=False):
        result = left.mm(right.t())
    if bias is not None:
        result = result.add(bias.float())
    if dtype.itemsize == 1 and scale_result is not None:
        result = result.div(scale_result.reshape(()))
    result = result.to(dtype)
    return result if out is None else out.resize_(result.shape).copy_(result)


def _scaled(matrix: Any, scale: Any, block: tuple[int, int] | None = None) -> Any:
    """`matrix` is [rows, K]. `scale` has one value for each block, whose size its shape implies."""
    if "float8" not in str(matrix.dtype):
        raise NotImplementedError(f"Scaled products are replaced for float8, not {matrix.dtype}.")
    values, scale = matrix.float(), scale.float()
    if scale.numel() == 1 and block is None:
        return values.mul(scale.reshape(()))
    if scale.dim() != 2:
        raise RuntimeError(f"Expected one scale, or a matrix of them, got {tuple(scale.shape)}.")
    for axis, size in enumerate(values.shape):
        count = scale.shape[axis]
        step = block[axis] if block else 1 if count == size else size if count == 1 else 128
        if size and count != _blocks(size, step):
            raise RuntimeError(f"Scales {tuple(scale.shape)} do not fit {tuple(values.shape)}.")
        if count not in (1, size):
            scale = scale.repeat_interleave(step, axis).narrow(axis, 0, size)
    return values.mul(scale)


def _by_recipe(matrix: Any, scales: Sequence[Any], recipes: Sequence[Any], swizzle: Any) -> Any:
    recipe, scale = _only(recipes), scales[0]
    if recipe == _TENSORWISE:
        return _scaled(matrix, scale.reshape(()))
    if recipe == _ROWWISE:
        return _scaled(matrix, scale.reshape(len(matrix), 1))
    if recipe == _BLOCK_1X32:
        return _mx_scaled(matrix, scale, _is_swizzled(swizzle))
    if recipe == _BLOCK_1X128:
        return _scaled(matrix, _rows_first(matrix, scale), (1, 128))
    if recipe == _BLOCK_128X128:  # K comes first, padded to a multiple of 4 blocks.
        return _scaled(matrix, scale.narrow(0, 0, _blocks(matrix.shape[1], 128)).t(), (128, 128))
    raise NotImplementedError(f"Scaling type {recipe} has no replacement.")


def _rows_first(matrix: Any, scale: Any) -> Any:
    return scale if len(scale) == len(matrix) else scale.t()


def _mx_scaled(matrix: Any, scale: Any, swizzled: bool) -> Any:
    rows, columns = len(matrix), _blocks(matrix.shape[1], _MX_BLOCK)
    if not swizzled:
        plain = _rows_first(matrix, scale) if scale.dim() == 2 else scale.reshape(rows, columns)
        return _scaled(matrix, plain, (1, _MX_BLOCK))
    # cuBLAS stores tiles of 128 by 4 scales, each as 32 rows of four interleaved quarters.
    down, across = _blocks(rows, 128), _blocks(columns, 4)
    tiles = scale.float().reshape(down, across, 32, 4, 4).permute(0, 3, 2, 1, 4)
    plain = tiles.reshape(down * 128, across * 4).narrow(0, 0, rows).narrow(1, 0, columns)
    return _scaled(matrix, plain, (1, _MX_BLOCK))


def _swizzled_size(matrix: Any) -> int:
    return _blocks(len(matrix), 128) * _blocks(matrix.shape[1], 4 * _MX_BLOCK) * 512


def _looks_swizzled(matrix: Any, scale: Any) -> bool:
    swizzled = scale.numel() == _swizzled_size(matrix)
    if swizzled and tuple(scale.shape) == (len(matrix), _blocks(matrix.shape[1], _MX_BLOCK)):
        raise RuntimeError(
            "CUDA would read these block scales as swizzled, but their shape says that they are"
            " not. Flatten them if they are, or else call _scaled_mm_v2, which states the layout."
        )
    return swizzled


def _grouped(
    input: Any,
    mat2: Any,
    scale_a: Any,
    scale_b: Any,
    offs: Any,
    bias: Any,
    out_dtype: Any,
    swizzled: tuple[bool, bool],
) -> Any:
    if bias is not None:
        raise RuntimeError("A grouped scaled product takes no bias.")
    if (offs is None) != (input.dim() == mat2.dim() == 3):
        raise RuntimeError("offs is needed when, and only when, an operand is 2-D.")
    ends = [] if offs is None else offs.tolist()
    spans = [(start, ends[index] - start) for index, start in enumerate([0, *ends][:-1])]
    axis = 1 if input.dim() == mat2.dim() == 2 else 0
    lefts = _groups(input, scale_a, spans, axis, swizzled[0])
    rights = _groups(mat2.transpose(-2, -1), scale_b, spans, axis, swizzled[1])
    dtype = out_dtype or torch.bfloat16
    parts = [_product(a, b, None, None, dtype, None) for a, b in zip(lefts, rights, strict=True)]
    if input.dim() == mat2.dim():
        return torch.stack(parts)
    # Rows or columns past the last offset belong to no group. PyTorch leaves them undefined.
    along = 0 if input.dim() == 2 else 1
    rest = list(parts[0].shape)
    rest[along] = (len(input) if along == 0 else mat2.shape[1]) - ends[-1]
    return torch.cat([*parts, parts[0].new_zeros(rest)], along)


def _groups(
    matrix: Any, scale: Any, spans: list[tuple[int, int]], axis: int, swizzled: bool
) -> Iterator[Any]:
    """Each group of an operand, as [rows, K], scaled. A 2-D operand is cut along `axis`."""
    used = 0
    for index in range(len(matrix) if matrix.dim() == 3 else len(spans)):
        group = matrix.select(0, index) if matrix.dim() == 3 else matrix.narrow(axis, *spans[index])
        if matrix.dim() == 3:
            part = scale.select(0, index)
        elif _is_mx(scale) and not swizzled:
            size = _blocks(group.shape[1], _MX_BLOCK) if axis else len(group)
            part = (_rows_first(matrix, scale)).narrow(axis, used, size)
            used += size
        else:
            size = _swizzled_size(group) if swizzled else len(group)
            part = scale.reshape(-1).narrow(0, used, size)
            used += size
        if _is_mx(scale):
            yield _mx_scaled(group, part, swizzled)
        else:
            yield _scaled(group, part.reshape(len(group), 1))


def _check_contraction(axes: Sequence[int], left: Any, right: Any) -> None:
    if axes and (axes[0] % left.dim(), axes[1] % right.dim()) != (left.dim() - 1, right.dim() - 2):
        raise NotImplementedError("contraction_dim must name the usual axes of a matrix product.")


def _only(recipes: Sequence[Any]) -> int:
    if len(recipes) != 1:
        raise NotImplementedError("Scaling in two levels, as for NVFP4, has no replacement.")
    return int(recipes[0])


def _is_swizzled(swizzles: Sequence[Any] | None) -> bool:
    return any(map(int, swizzles or ()))


def _is_mx(scale: Any) -> bool:
    return "e8m0" in str(scale.dtype)


def _blocks(size: int, block: int) -> int:
    return -(-size // block)
