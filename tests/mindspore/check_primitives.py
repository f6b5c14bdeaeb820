"""Compares every primitive with PyTorch, in a process of its own. Prints what differs."""

# Each function is called within the turn of the loop that makes it.
# ruff: noqa: B023

import itertools
import sys
import warnings

import mindspore as ms
import numpy as np
import torch

from torchferry.support import _backend as B

NAN, INF = float("nan"), float("inf")
INTEGERS = ["uint8", "int8", "int16", "int32", "int64"]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
INEXACT = [*FLOATS, "complex64", "complex128"]
REALS = ["bool", *INTEGERS, *FLOATS]
EVERY = ["bool", *INTEGERS, *INEXACT]
TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2, "float64": 1e-12, "complex128": 1e-12}
SPECIAL = [NAN, INF, -INF, 0.0, -0.0, 1.0, -1.0, 0.5, 2.0, -3.0, 1e-20, 100.0, -100.0]
PAIRS = [((), ()), ((2, 3), ()), ((2, 1, 3), (4, 1)), ((0, 3), (1, 3)), ((2,) * 8 + (1,), (3,))]
SHAPES = [(), (2, 3), (0, 2)]
random = np.random.default_rng(0)
failures = []


def sample(shape, dtype):
    if dtype == "bool":
        return torch.tensor(np.asarray(random.random(shape) < 0.5))
    if dtype in INTEGERS:
        limit = 2**40 if dtype == "int64" else 100
        values = random.integers(1, limit, shape) * random.choice([-1, 1], shape)
        return torch.tensor(np.asarray(values)).to(getattr(torch, dtype))
    values = random.uniform(0.5, 2, shape)
    if "complex" in dtype:
        values = values + 1j * random.uniform(-1, 1, shape)
    return torch.tensor(np.asarray(values)).to(getattr(torch, dtype))


def name_of(tensor):
    return str(tensor.dtype).removeprefix("torch.")


def as_array(tensor):
    tensor = tensor.detach().resolve_conj()
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()


def ported(tensor):
    made = B.from_numpy(as_array(tensor))
    return B.cast(made, ms.bfloat16) if tensor.dtype == torch.bfloat16 else made


def compare(actual, expected):
    assert B.dtype(actual) is B.DTYPES[name_of(expected)], f"dtype {B.dtype(actual)}"
    assert B.shape(actual) == tuple(expected.shape), f"shape {B.shape(actual)}"
    if name_of(expected) in INEXACT:
        tolerance = TOLERANCES.get(name_of(expected), 1e-5)
        np.testing.assert_allclose(B.to_numpy(actual), as_array(expected), tolerance, tolerance)
    else:
        np.testing.assert_array_equal(B.to_numpy(actual), as_array(expected))


def second_derivatives(ours, theirs, inputs, tensors, n):
    """Of the sum of the squared result, twice along ones."""
    result, x = theirs(*tensors), tensors[n]
    (slope,) = torch.autograd.grad((result * result).sum(), x, create_graph=True)
    (expected,) = torch.autograd.grad(slope.sum() + (x * 0).sum(), x)
    result, x = ours(*inputs), inputs[n]
    ones = [B.full(B.shape(y), 1, B.dtype(y)) for y in (result, x)]
    (slope,) = B.gradients([B.multiply(result, result)], [x], ones[:1], True, True)
    nothing = B.multiply(x, B.full((), 0, B.dtype(x)))
    return B.gradients([B.add(slope, nothing)], [x], ones[1:], False, False)[0], expected


def check(label, ours, theirs, *tensors, gradient=True):
    inputs = [ported(tensor) for tensor in tensors]
    tracked = [n for n, tensor in enumerate(tensors) if gradient and name_of(tensor) in INEXACT]
    tensors = [tensor.clone() for tensor in tensors]
    for n in tracked:
        tensors[n].requires_grad_()
        B.set_requires_grad(inputs[n], True)
    expected, stage = theirs(*tensors), "value"
    try:
        actual = ours(*inputs)
        compare(actual, expected)
        assert B.requires_grad(actual) == expected.requires_grad, "requires_grad"
        if expected.requires_grad:
            stage, seed = "gradient", sample(expected.shape, name_of(expected))
            wanted = torch.autograd.grad(expected, [tensors[n] for n in tracked], seed)
            found = B.gradients(
                [actual], [inputs[n] for n in tracked], [ported(seed)], False, False
            )
            for one, other in zip(found, wanted, strict=True):
                assert one is not None or not other.numel()
                if one is not None:
                    compare(one, other)
        if (
            expected.requires_grad
            and name_of(expected) == name_of(tensors[tracked[0]]) == "float64"
            and expected.numel()
        ):
            stage = "second derivative"
            compare(*second_derivatives(ours, theirs, inputs, tensors, tracked[0]))
    except Exception as error:
        described = [(name_of(tensor), tuple(tensor.shape)) for tensor in tensors]
        failures.append(f"{label} {stage} {described}: {' '.join(str(error).split())[:330]}")


def check_elementwise():
    binary = {
        "add": (torch.add, EVERY),
        "subtract": (torch.sub, EVERY[1:]),
        "multiply": (torch.mul, EVERY),
        "divide": (torch.div, INEXACT),
        "floor_divide": (torch.floor_divide, INTEGERS),
        "power": (torch.pow, INEXACT),
        "equal": (torch.eq, EVERY),
        "less": (torch.lt, REALS),
        "less_equal": (torch.le, REALS),
        **{
            name: (getattr(torch, name), ["bool", *INTEGERS])
            for name in ("bitwise_and", "bitwise_or", "bitwise_xor")
        },
    }
    for name, (reference, dtypes) in binary.items():
        for dtype, shapes in itertools.product(dtypes, PAIRS):
            if len(shapes[0]) < 8 or dtype in ("float32", "bool"):
                check(name, getattr(B, name), reference, *[sample(s, dtype) for s in shapes])
        for dtype in (torch.float32, torch.float64) if "float32" in dtypes else ():
            left, right = torch.cartesian_prod(*[torch.tensor(SPECIAL, dtype=dtype)] * 2).T
            check(name, getattr(B, name), reference, left, right, gradient=False)
    unary = {
        "absolute": EVERY[1:],
        "bitwise_not": ["bool", *INTEGERS],
        **dict.fromkeys(("floor", "atan", "erf"), FLOATS),
        **dict.fromkeys(("exp", "log", "sqrt", "sin", "cos", "tanh"), INEXACT),
    }
    for name, dtypes in unary.items():
        for dtype, shape in itertools.product(dtypes, SHAPES):
            check(name, getattr(B, name), getattr(torch, name), sample(shape, dtype))
        for dtype in (torch.float32, torch.float64) if "float32" in dtypes else ():
            special = torch.tensor(SPECIAL * 3, dtype=dtype)
            check(name, getattr(B, name), getattr(torch, name), special, gradient=False)
    for dtype, (left, right) in itertools.product(EVERY, PAIRS[:4]):
        operands = [sample(left, dtype), sample(right, dtype)]
        for shape in (left, right, (5, *[1] * len(left))):
            check("where", B.where, torch.where, sample(shape, "bool"), *operands)


def check_along_axes():
    shapes = [(4,), (2, 3, 4), (2, 0, 4), (2,) * 9]
    for dtype, shape, keep in itertools.product(EVERY, shapes, (False, True)):
        x, axes = sample(shape, dtype), sorted({0, len(shape) - 1})
        axis = axes[keep and len(axes) - 1]
        if len(shape) > 8 and dtype != "float32":
            continue
        if dtype != "bool":
            check(
                "reduce_sum",
                lambda x: B.reduce_sum(x, axes, keep),
                lambda x: x.sum(axes, keep, dtype=x.dtype),
                x,
            )
            check("cumsum", lambda x: B.cumsum(x, axis), lambda x: x.cumsum(axis, dtype=x.dtype), x)
        if dtype in REALS:
            check(
                "reduce_max", lambda x: B.reduce_max(x, axes, keep), lambda x: x.amax(axes, keep), x
            )
            check(
                "argsort",
                lambda x: B.argsort(x, axis),
                lambda x: x.argsort(dim=axis, stable=True),
                x,
            )
        if dtype in REALS[1:]:
            check("argmax", lambda x: B.argmax(x, axis), lambda x: x.argmax(axis), x)
    for dtype in (torch.float32, torch.float64):
        odd = torch.tensor([SPECIAL * 3, [-INF] * 39, [1.0, 2.0, 2.0] * 13], dtype=dtype)
        check("argsort", lambda x: B.argsort(x, 1), lambda x: x.argsort(dim=1, stable=True), odd)
        check("argmax", lambda x: B.argmax(x, 1), lambda x: x.argmax(1), odd[1:])
        largest = (lambda x: B.reduce_max(x, [1], False), lambda x: x.amax(1))
        check("reduce_max", *largest, odd, gradient=False)
        check("reduce_max", *largest, odd[2:])
        check("reduce_sum", lambda x: B.reduce_sum(x, [1], False), lambda x: x.sum(1), odd)
    products = [
        *[((2, 3), (3, 4)), ((5, 2, 3), (3, 4)), ((2, 3), (5, 3, 4))],
        *[((2, 1, 2, 3), (5, 3, 4)), ((2, 0), (0, 3)), ((0, 2, 3), (3, 1))],
    ]
    for dtype, shapes in itertools.product(EVERY[1:], products):
        check("matmul", B.matmul, torch.matmul, *[sample(shape, dtype) for shape in shapes])


def check_movement():
    index, none = torch.tensor([2, 0, 2]), torch.tensor([], dtype=torch.int64)
    moves = {
        "clone": (B.clone, torch.clone),
        "reshape": (
            lambda x: B.reshape(x, (4, B.shape(x)[1] * 3)),
            lambda x: x.reshape(4, x.shape[1] * 3),
        ),
        "permute": (lambda x: B.permute(x, (2, 0, 1)), lambda x: x.permute(2, 0, 1)),
        "broadcast_to": (
            lambda x: B.broadcast_to(x, (2, *B.shape(x))),
            lambda x: x.expand(2, *x.shape),
        ),
        "take_range": (lambda x: B.take_range(x, 2, 1, 3), lambda x: x[..., 1:3]),
        "take_range step": (lambda x: B.take_range(x, 2, 1, 4, 2), lambda x: x[..., 1::2]),
        "take_range none": (lambda x: B.take_range(x, 0, 1, 1), lambda x: x[1:1]),
        "concat": (lambda x: B.concat([x, x], 1), lambda x: torch.cat([x, x], 1)),
        "take": (lambda x: B.take(x, 2, ported(index)), lambda x: x[..., index]),
        "take none": (lambda x: B.take(x, 0, ported(none)), lambda x: x[none]),
        "put_rows": (
            lambda x: B.put_rows(x, ported(index), x),
            lambda x: torch.stack([x[1], x[1], x[2]]),
        ),
        "add_rows": (lambda x: B.add_rows(x, ported(index), x), lambda x: x.index_add(0, index, x)),
    }
    for (name, (ours, theirs)), dtype in itertools.product(moves.items(), EVERY):
        for shape in ((3, 2, 4), (3, 0, 4)):
            check(name, ours, theirs, sample(shape, dtype))
        check(
            f"{name} of a view",
            lambda x: ours(B.take_range(B.permute(x, (2, 1, 0)), 0, 1, 4)),
            lambda x: theirs(x.permute(2, 1, 0)[1:4]),
            sample((4, 2, 4), dtype),
        )
    deep, order = sample((2,) * 9, "float32"), [8, *range(1, 8), 0]
    check("permute", lambda x: B.clone(B.permute(x, order)), lambda x: x.permute(order), deep)
    check(
        "take_range", lambda x: B.clone(B.take_range(x, 4, 1, 2)), lambda x: x.narrow(4, 1, 1), deep
    )
    for source, target, shape in itertools.product(REALS, EVERY, SHAPES):
        if source != target:
            wanted = getattr(torch, target)
            check(
                f"cast to {target}",
                lambda x: B.cast(x, B.DTYPES[target]),
                lambda x: x.to(wanted),
                sample(shape, source),
            )
    for shape in ((5,), (0,), (1,)):
        for mask in (sample(shape, "bool"), torch.zeros(shape, dtype=torch.bool)):
            check("nonzero", B.nonzero, lambda mask: mask.nonzero()[:, 0], mask)

    def overwritten(x, value):
        view = B.permute(x, (1, 0))
        B.store(x, value)
        B.store(view, B.permute(B.concat([value], 0), (1, 0)))
        return B.concat([x, B.permute(view, (1, 0))], 0)

    for dtype in EVERY:
        old, new = sample((2, 3), dtype), sample((2, 3), dtype)
        check("store", overwritten, lambda x, y: torch.cat([y, y]), old, new, gradient=False)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    check_elementwise()
    check_along_axes()
    check_movement()
    print(*failures, sep="\n")
    sys.exit(bool(failures))
