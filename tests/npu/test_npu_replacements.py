"""Each stand-in against PyTorch's CPU kernel, or against the formula where there is none."""

import copy
import itertools
import subprocess
import sys

import pytest
from checking import port_to_npu, with_code

from torchferry.targets.npu.replacements import REPLACEMENTS

torch = pytest.importorskip("torch")
support = pytest.importorskip("torchferry.targets.npu.support")
FP8, F32 = torch.float8_e4m3fn, torch.float32
ROWWISE, MX, BLOCK, TILE = 1, 3, 4, 5


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def fp8(*shape):
    return torch.randn(shape).to(FP8)


def scales(*shape):
    return torch.rand(shape) + 0.5


def powers(*shape):
    return (2.0 ** torch.randint(-2, 3, shape)).to(torch.float8_e8m0fnu)


def same_as_kernel(api, *args, **kwargs):
    ours, theirs = copy.deepcopy(args), copy.deepcopy(args)
    result = getattr(support, REPLACEMENTS[f"torch.{api}"].function)(*ours, **kwargs)
    expected = getattr(torch, api)(*theirs, **kwargs)
    if "scaled" in api:
        assert result.dtype == expected.dtype
        # One rounding of the result may fall the other way.
        torch.testing.assert_close(
            result.float(),
            expected.float(),
            rtol=max(torch.finfo(result.dtype).eps, 1e-5),
            atol=1e-5,
        )
    else:
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0)


def formula(left, left_scales, right, right_scales, block=(1, 1), right_block=None):
    """Both operands are [rows, K]. Each element looks its own scale up."""

    def scaled(matrix, table, steps):
        rows, columns = (
            torch.arange(n) // step for n, step in zip(matrix.shape, steps, strict=True)
        )
        return matrix.double() * table.float().double()[rows[:, None], columns]

    return (
        scaled(left, left_scales, block) @ scaled(right, right_scales, right_block or block).T
    ).float()


def swizzled(table):
    """cuBLAS's layout, from the offset that its manual gives each scale."""
    across = -(-table.shape[1] // 4)
    flat = torch.ones(-(-len(table) // 128) * across * 512)
    row, column = torch.arange(len(table))[:, None], torch.arange(table.shape[1])
    offsets = (
        (row // 128 * across + column // 4) * 512 + row % 32 * 16 + row % 128 // 32 * 4 + column % 4
    )
    flat[offsets] = table.float()
    return flat.to(table.dtype)


def close(result, expected):
    torch.testing.assert_close(result, expected, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("dtype", [F32, torch.bfloat16])
def test_foreach(dtype):
    tensors = [scales(3).to(dtype), scales(2, 2).to(dtype)]
    same_as_kernel("_foreach_tanh_", tensors)
    same_as_kernel("_foreach_copy_", tensors, [torch.arange(3), scales(2)])
    for exponent in (2, 0.5, [2, 3], tensors):
        same_as_kernel("_foreach_pow_", tensors, exponent)
    with pytest.raises(RuntimeError, match="equally long"):
        support.foreach_pow_(tensors, [2])


def test_amp_update_scale():
    for scale, streak, found, shape in itertools.product(
        (8.0, 3e38), (0, 2, 3), (0.0, 1.0), ((), (1,))
    ):
        state = torch.full(shape, scale), torch.full(shape, streak, dtype=torch.int32)
        same_as_kernel("_amp_update_scale_", *state, torch.tensor([found]), 2.0, 0.5, 3)


@pytest.mark.parametrize("dtype", [F32, torch.bfloat16, FP8, None])
@pytest.mark.parametrize("recipe", [0, ROWWISE])
def test_scaled_mm_against_the_cpu_kernel(recipe, dtype):
    left, right = fp8(16, 32), fp8(48, 32).t()
    a, b = (scales(16, 1), scales(1, 48)) if recipe else (scales(), scales())
    same_as_kernel("_scaled_mm", left, right, a, b, out_dtype=dtype)
    same_as_kernel("_scaled_mm", left, right, a, b, scale_result=torch.tensor(4.0), out_dtype=dtype)
    same_as_kernel("_scaled_mm_v2", left, right, [a], [recipe], [], [b], [recipe], [], None, dtype)
    if dtype is torch.bfloat16:
        same_as_kernel("_scaled_mm", left, right, a, b, scales(48).to(dtype), out_dtype=dtype)


def test_block_scaling_against_the_formula():
    left, right = fp8(48, 384), fp8(256, 384)
    a, b, tiles = scales(48, 3), scales(256, 3), scales(2, 3)
    expected = formula(left, a, right, b, (1, 128))
    close(support.scaled_mm(left, right.t(), a, b.t(), out_dtype=F32), expected)
    close(
        support.scaled_mm_v2(left, right.t(), [a], [BLOCK], [], [b], [BLOCK], [], None, F32),
        expected,
    )
    expected, padded = (
        formula(left, a, right, tiles, (1, 128), (128, 128)),
        torch.cat([tiles.t(), scales(1, 2)]),
    )
    close(support.scaled_mm(left, right.t(), a, tiles.t(), out_dtype=F32), expected)
    close(
        support.scaled_mm_v2(left, right.t(), [a], [BLOCK], [], [padded], [TILE], [], None, F32),
        expected,
    )
    with pytest.raises(RuntimeError, match="do not fit"):
        support.scaled_mm(left, right.t(), scales(48, 2), b.t())


def test_mxfp8_against_the_formula():
    left, right, a, b = fp8(144, 160), fp8(16, 160), powers(144, 5), powers(16, 5)
    expected = formula(left, a, right, b, (1, 32))
    for swizzle, (first, second) in enumerate([(a, b), (swizzled(a), swizzled(b))]):
        close(support.scaled_mm(left, right.t(), first, second, out_dtype=F32), expected)
        close(
            support.scaled_mm_v2(
                left, right.t(), [first], [MX], [swizzle], [second], [MX], [swizzle], None, F32
            ),
            expected,
        )
    with pytest.raises(RuntimeError, match="swizzled"):
        support.scaled_mm(fp8(128, 128), fp8(128, 128), powers(128, 4), powers(128, 4))


@pytest.mark.parametrize("ranks", [(2, 3), (3, 3), (3, 2), (2, 2)])
@pytest.mark.parametrize("scaling", ["rowwise", "mx", "swizzled"])
def test_grouped_products_against_the_formula(ranks, scaling):
    sizes = [32, 0, 64]
    cut = {(2, 3): 0, (3, 2): 1, (2, 2): 2}.get(ranks)
    shapes = [
        [size if axis == cut else whole for axis, whole in enumerate((16, 48, 96))]
        for size in sizes
    ]
    lefts, rights = ([fp8(shape[side], shape[2]) for shape in shapes] for side in (0, 1))
    a, b = (
        [
            scales(len(m), 1) if scaling == "rowwise" else powers(len(m), m.shape[1] // 32)
            for m in side
        ]
        for side in (lefts, rights)
    )
    block = (1, 999 if scaling == "rowwise" else 32)
    parts = [formula(*group, block) for group in zip(lefts, a, rights, b, strict=True)]
    expected = torch.stack(parts) if ranks[0] == ranks[1] else torch.cat(parts, cut)

    def joined(tensors, rank):
        widened = [each.float() for each in tensors]
        axis = int(cut == 2 and widened[0].dim() == 2)
        return (torch.stack(widened) if rank == 3 else torch.cat(widened, axis)).to(
            tensors[0].dtype
        )

    lay_out = {"rowwise": torch.flatten, "mx": torch.clone, "swizzled": swizzled}[scaling]
    a, b = (
        joined(list(map(lay_out, side)), rank) for side, rank in zip((a, b), ranks, strict=True)
    )
    left, right = joined(lefts, ranks[0]), joined(rights, ranks[1]).mT
    offs = None if cut is None else torch.tensor(sizes).cumsum(0).int()
    recipe, swizzle = [ROWWISE if scaling == "rowwise" else MX], [int(scaling == "swizzled")]
    close(
        support.scaled_grouped_mm_v2(
            left, right, [a], recipe, swizzle, [b], recipe, swizzle, offs, None, F32
        ),
        expected,
    )
    if scaling != "mx":
        close(support.scaled_grouped_mm(left, right, a, b, offs, out_dtype=F32), expected)
        assert support.scaled_grouped_mm(left, right, a, b, offs).dtype is torch.bfloat16


def test_casts_keep_dtypes_writes_and_gradients():
    x = scales(2, 2).bfloat16().requires_grad_()
    result = support.computed_in("float32", x.matmul, "bfloat16")(x)
    torch.testing.assert_close(result, (x.float() @ x.float()).bfloat16(), rtol=0, atol=0)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), x) for each in (result, x @ x)))
    values, indices = support.computed_in("float32", torch.max, "bfloat16")(x, 0)
    assert (values.dtype, indices.dtype) == (torch.bfloat16, torch.int64)
    small = [torch.tensor([2, 3], dtype=torch.int8)]
    support.computed_in("int32", torch._foreach_pow_, "int8")(small, 2)
    assert small[0].tolist() == [4, 9]
    assert support.computed_in("float32", torch.add, "bfloat16")(x, x.float()).dtype is F32


ON_THE_STAND_IN = """
import os, runpy, sys
from torchferry.verification.worker import npu_stand_in
kernels = npu_stand_in.install()
sys.path.insert(0, os.path.dirname(sys.argv[1]))
runpy.run_path(sys.argv[1])
"""


def test_a_port_narrows_on_the_device_only_and_never_wraps_round(tmp_path):
    source = """
        import torch
        from torch import _foreach_tanh_ as squash
        for device in ("cpu", "cuda"):
            xs = [torch.zeros(2, dtype=torch.float64, device=device)]
            squash(xs)
            [y] = torch._foreach_add(xs, 2.0**24 + 1)
            print(y.dtype, y[0].item())
        torch._foreach_add([torch.tensor([2**40], dtype=torch.int64).cuda()], 1)
    """
    text, findings = port_to_npu(tmp_path, source, chip="950DT")
    assert "ferry.foreach_tanh_(xs)" in text and len(with_code(findings, "npu-precision")) == 2
    command = [sys.executable, "-c", ON_THE_STAND_IN, tmp_path / "port" / "main.py"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.stdout == "torch.float64 16777217.0\ntorch.float64 16777216.0\n", run.stderr
    assert "OverflowError" in run.stderr
