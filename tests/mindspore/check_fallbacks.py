"""Forces each fallback on the CPU, in a process of its own. Prints {name: report} as JSON.

Values and gradients are compared with PyTorch's, or with MindSpore's own CPU kernel where the
two frameworks define an operation differently.
"""

import collections
import inspect
import json
import math
import sys
import traceback

import mindspore as ms
import numpy as np
import torch
import torch.nn.functional as F

from torchferry.mindspore import assume_device, nn, ops

HOLES = sys.modules["torchferry.mindspore.devices"].HOLES
NAN, INF = math.nan, math.inf
random = np.random.default_rng(0)
reports = collections.defaultdict(lambda: {"checks": 0, "failures": [], "uses": {}})
used = set()


class Watched:
    """Stands for `mindspore.ops` in the fallbacks' files, and notes what they take from it."""

    def __getattr__(self, name):
        used.add(name)
        return getattr(ms.ops, name)


def normal(*shape, dtype="float32"):
    return np.asarray(random.standard_normal(shape), dtype)


def listed(result):
    return list(result) if isinstance(result, tuple | list) else [result]


def weights_for(shape, n):
    return np.cos(np.arange(math.prod(shape)) + n).reshape(shape)


def is_float(array):
    return array.dtype.kind == "f"


def on_mindspore(function, arrays, gradient):
    def loss(*tensors):
        outputs = [o for o in listed(function(*tensors)) if o.dtype in (ms.float32, ms.float64)]
        return sum(
            (o * ms.Tensor(weights_for(o.shape, n), o.dtype)).sum() for n, o in enumerate(outputs)
        )

    found = [o.asnumpy() for o in listed(function(*map(ms.Tensor, arrays)))]
    if gradient:
        floats = tuple(n for n, array in enumerate(arrays) if is_float(array))
        found += [g.asnumpy() for g in listed(ms.grad(loss, floats)(*map(ms.Tensor, arrays)))]
    return found


def on_torch(function, arrays, gradient):
    tensors = [torch.tensor(a, requires_grad=gradient and is_float(a)) for a in arrays]
    outputs = listed(function(*tensors))
    if gradient:
        floats = [o for o in outputs if o.is_floating_point()]
        sum(
            (o * torch.tensor(weights_for(o.shape, n))).sum() for n, o in enumerate(floats)
        ).backward()
        outputs += [t.grad for t in tensors if t.requires_grad]
    return [o.detach().resolve_conj().resolve_neg().numpy() for o in outputs]


def forced(name, work):
    """Runs `work` as on each device that lacks the operation."""
    full_name = f"mindspore.{'nn' if name[0].isupper() else 'ops'}.{name}"
    report = reports[full_name]
    for device in HOLES[full_name]:
        used.clear()
        report["checks"] += 1
        try:
            with assume_device(device):
                work()
        except Exception:
            report["failures"].append(traceback.format_exc()[-900:])
        report["uses"][device] = sorted({*report["uses"].get(device, ()), *used})


def check(name, ours, theirs, *arrays, gradient=True, reference=on_torch):
    expected = reference(theirs, arrays, gradient)

    def compare():
        for actual, wanted in zip(on_mindspore(ours, arrays, gradient), expected, strict=True):
            assert actual.shape == wanted.shape, (actual.shape, wanted.shape)
            assert actual.dtype == wanted.dtype or wanted.dtype.kind == "i", actual.dtype
            tolerance = 1e-9 if wanted.dtype == "float64" else 1e-4
            np.testing.assert_allclose(actual, wanted, tolerance, tolerance)

    forced(name, compare)


def same(name, theirs, arrays, *args, **options):
    """For a function whose further arguments are the same on both sides."""
    ours = getattr(ops, name)
    check(name, lambda *t: ours(*t, *args), lambda *t: theirs(*t, *args), *arrays, **options)


def with_derivative(function, derivative):
    """PyTorch does not differentiate its Bessel functions of the first kind."""
    return lambda x: function(x.detach()) + derivative(x.detach()) * (x - x.detach())


def check_elementwise():
    special = torch.special
    j1_slope = lambda x: special.bessel_j0(x) - special.bessel_j1(x) / x  # noqa: E731
    for x in (normal(2, 3), normal(7) * 15, normal()):
        same("bessel_i0", special.i0, [x])
        same("bessel_i1", special.i1, [x])
        same(
            "bessel_j0",
            with_derivative(special.bessel_j0, lambda x: -special.bessel_j1(x)),
            [x * 3],
        )
        same("bessel_j1", with_derivative(special.bessel_j1, j1_slope), [x * 3])
        same("mish", F.mish, [x * 5])
    for n in (0, 1, 3):
        x = np.array([0.3, 1.0, 7.5, 200.0, -2.3], "float32" if n == 1 else "float64")
        check(
            "polygamma",
            lambda x, n=n: ops.polygamma(ms.Tensor(n), x),
            lambda x, n=n: x.polygamma(n),
            x,
            gradient=n > 0,
        )
    for shape in ((2, 3), (2, 3, 4, 5)):
        native = {"reference": on_mindspore}
        same("bias_add", ms.ops.bias_add, [normal(*shape), normal(3)], **native)
    same("logical_xor", torch.logical_xor, [normal(4, 5) > 0, normal(5) > 0], gradient=False)
    odd = np.array([NAN, INF, -INF, 1.5], "float32")
    same("nan_to_num", torch.nan_to_num, [odd], gradient=False)
    same("nan_to_num", torch.nan_to_num, [odd], 2.0, 3.0, -4.0)
    parts = normal(2, 3), normal(2, 3)
    pair = (parts[0] + 1j * parts[1]).astype("complex64")
    for name in ("real", "conj"):
        same(name, getattr(torch, name), [pair], gradient=False)
        same(name, getattr(torch, name), parts[:1])
    same("polar", torch.polar, parts, gradient=False)
    for name in ("polar", "real", "conj"):
        check(
            name,
            lambda r, t: (ops.real(ops.polar(r, t)), ms.ops.imag(ops.conj(ops.polar(r, t)))),
            lambda r, t: (torch.polar(r, t).real, torch.polar(r, t).conj().imag),
            np.abs(parts[0]),
            parts[1],
        )


def check_draws():
    def bernoulli():
        drawn = ops.bernoulli(ms.Tensor(np.zeros((100, 100), "int32")), 0.3, seed=1).asnumpy()
        assert drawn.dtype == "int32" and drawn.shape == (100, 100)
        assert set(drawn.flat) == {0, 1} and abs(drawn.mean() - 0.3) < 0.03
        certain = ms.Tensor([0.0, 1.0, 1.0])
        assert ops.bernoulli(certain, certain).asnumpy().tolist() == [0, 1, 1]

    def uniform():
        drawn = ops.uniform((100, 100), ms.Tensor(2.0), ms.Tensor(5.0), 1).asnumpy()
        assert 2 <= drawn.min() < 2.01 < 4.99 < drawn.max() <= 5 and abs(drawn.mean() - 3.5) < 0.05
        bounds = ms.Tensor(-1, ms.int32), ms.Tensor(3, ms.int32)
        whole = ops.uniform((4000,), *bounds, 1, ms.int32).asnumpy()
        assert whole.dtype == "int32" and np.abs(np.bincount(whole + 1) - [1000] * 4).max() < 150

    def randperm():
        first, second = (ops.randperm(50).asnumpy().tolist() for _ in range(2))
        assert sorted(first) == sorted(second) == list(range(50)) and first != second
        assert ops.randperm(ms.Tensor([4]), 3, 0, ms.int32).dtype == ms.int32

    for work in (bernoulli, uniform, randperm):
        forced(work.__name__, work)


def check_axes():
    for x, axis in ((normal(7), 0), (normal(2, 5, 3), 1), (normal(3, 4), -1)):
        same("split", torch.split, [x], 2, axis)
        same("split", torch.split, [x], [1, x.shape[axis] - 1], axis)
        same("chunk", torch.chunk, [x], 3, axis)
        same("roll", torch.roll, [x], -2, axis)
        same("roll", torch.roll, [x], 3)
        for name in ("cumsum", "cumprod", "cummax", "median"):
            same(name, getattr(torch, name), [x], axis)
        same("median", torch.median, [x], axis, True)
        for descending in (False, True):
            same("sort", torch.sort, [x], axis, descending)
        check(
            "std",
            lambda x, a=axis: ops.std(x, a, 1, True),
            lambda x, a=axis: x.std(a, keepdim=True),
            x,
        )
        check("std", ops.std, lambda x: x.std(correction=0), x)
    odd = np.array([[1, 3, 3, NAN, 2, 5], [2, 0, 2, 1, 7, 4]], "float32")
    same("cummax", torch.cummax, [odd], 1, gradient=False)
    same("cumprod", torch.cumprod, [odd[1]], 0)
    same("cumsum", torch.cumsum, [np.arange(9) * 2**40], 0, gradient=False)
    check("median", lambda x: ops.median(x)[0], lambda x: x.median(-1)[0], odd, gradient=False)
    for bounds in ((0, 10, 3), (5, -4, -2), (0.5, 2.0, 0.25), (3, 3, 1)):
        check(
            "range",
            lambda b=bounds: ops.range(*b),
            lambda b=bounds: torch.arange(*b),
            gradient=False,
        )
    points = np.array([[0, 1], [2, 0], [0, 1], [0, 1], [1, 1]])
    for name, how in (("scatter_nd_max", "amax"), ("scatter_nd_mul", "prod")):
        start = normal(3, 2, 4)

        def ours(updates, name=name, start=start):
            target = ms.Parameter(ms.Tensor(start), requires_grad=False)
            result = getattr(ops, name)(target, ms.Tensor(points), updates)
            np.testing.assert_array_equal(target.asnumpy(), result.asnumpy())
            return result

        def theirs(updates, how=how, start=start):
            index = torch.tensor(points @ [2, 1])[:, None].expand(5, 4)
            return (
                torch.tensor(start).view(6, 4).scatter_reduce(0, index, updates, how).view(3, 2, 4)
            )

        check(name, ours, theirs, normal(5, 4))


def check_matrices():
    square = normal(2, 4, 4) + 3 * np.eye(4, dtype="float32")
    same("inverse", torch.inverse, [square])
    same("matrix_solve", torch.linalg.solve, [square, normal(2, 4, 3)])
    check(
        "matrix_solve",
        lambda a, b: ops.matrix_solve(a, b, True),
        lambda a, b: torch.linalg.solve(a.mT, b),
        square,
        normal(2, 4, 1),
    )
    same("cross", torch.cross, [normal(2, 3, 3), normal(2, 3, 3)], 2)
    check("cross", ops.cross, lambda a, b: torch.cross(a, b, 1), normal(2, 3, 3), normal(2, 3, 3))

    def unsigned(values, u, v):
        return values, u * u, v * v, (u * values[..., None, :]) @ v.swapaxes(-1, -2)

    def reference(a):
        u, values, vh = torch.linalg.svd(a, full_matrices=False)
        return unsigned(values, u, vh.mT)

    for a in (normal(2, 5, 4, dtype="float64"), normal(3, 4), normal(3, 1)):
        check("svd", lambda a: unsigned(*ops.svd(a)), reference, a)

    def rank_one():
        a = np.outer([1, 2, 3, 4], [1, 1, 2]).astype("float32")
        values, u, v = (part.asnumpy() for part in ops.svd(ms.Tensor(a), True))
        np.testing.assert_allclose(u @ u.T, np.eye(4), atol=1e-5)
        np.testing.assert_allclose(u[:, :3] * values @ v.T, a, atol=1e-4)

    forced("svd", rank_one)
    for order in (None, 1, 2, 3, -1, 0.5, INF, -INF):
        same("norm", torch.linalg.norm, [normal(3, 4)], order, 1, order == 1)
    for order in (None, "fro", "nuc", 1, -1, 2, -2, INF, -INF):
        same("norm", torch.linalg.norm, [normal(2, 2, 3)], order, (2, 0))
    same("norm", torch.linalg.norm, [np.zeros((2, 2, 2), "float32")])
    same("norm", torch.linalg.norm, [np.array([0, 2, 1], "float32")], 0, gradient=False)
    equations = {
        "bij,bjk->bik": [(2, 3, 4), (2, 4, 5)],
        "ii": [(3, 3)],
        "iji->j": [(3, 2, 3)],
        "...ij,j": [(2, 1, 3, 4), (4,)],
        "...a, ...a -> ...": [(2, 1, 3), (4, 3)],
        "i,j->ji": [(2,), (3,)],
        "bn,anm,bm->ba": [(2, 5), (3, 5, 4), (2, 4)],
        "ij,->": [(2, 3), ()],
    }
    for equation, shapes in equations.items():
        sides = [lambda *t, f=f, e=equation: f(e, *t) for f in (ops.einsum, torch.einsum)]
        check("einsum", *sides, *[normal(*shape) for shape in shapes])
    sides = [lambda a, b, f=f: f(a, [0, 1], b, [1, 2], [2, 0]) for f in (ops.einsum, torch.einsum)]
    check("einsum", *sides, normal(2, 3), normal(3, 4))


def check_resizing():
    modes = {3: ["linear"], 4: ["bilinear"], 5: ["trilinear"]}
    for rank, smooth in modes.items():
        x, size = normal(*(2, 2, 5, 4, 3)[:rank]), (8, 3, 4)[: rank - 2]
        for mode in ("nearest", "nearest-exact", "area", *smooth):
            same("interpolate", F.interpolate, [x], size, None, mode)
            same("interpolate", F.interpolate, [x], None, 1.7, mode)
        same("interpolate", F.interpolate, [x], None, 1.7, *smooth, True, True)
    for aligned in (False, True):
        arguments = ((8, 3), None, "bicubic", aligned)
        same(
            "interpolate",
            ms.ops.interpolate,
            [normal(1, 2, 5, 4)],
            *arguments,
            reference=on_mindspore,
        )


def check_layers():
    for options in ({}, {"num_layers": 2, "bidirectional": True, "batch_first": True}):
        ours, native = nn.GRU(3, 4, **options), ms.nn.GRU(3, 4, **options)
        for mine, its in zip(ours.get_parameters(), native.get_parameters(), strict=True):
            its.set_data(mine)
        states = normal(4 if options else 1, 3, 4)
        for arrays in ([normal(2, 5, 3)], [normal(3, 3, 3), states, np.array([3, 1, 2], "int32")]):
            check(
                "GRU",
                lambda *t, ours=ours: ours(*t),
                lambda *t, native=native: native(*t),
                *arrays,
                reference=on_mindspore,
            )
    for rank in (1, 2, 3):
        name, gamma, beta = f"InstanceNorm{rank}d", normal(3), normal(3)
        layer = getattr(nn, name)(3, gamma_init=ms.Tensor(gamma), beta_init=ms.Tensor(beta))
        affine = {"weight": torch.tensor(gamma), "bias": torch.tensor(beta)}
        for size in (3, 4):
            check(
                name,
                layer,
                lambda x, a=affine: F.instance_norm(x, **a),
                normal(2, 3, *[size] * rank),
            )

    def running_statistics():
        x, ours, theirs = (
            normal(2, 3, 5),
            nn.InstanceNorm1d(3),
            torch.nn.InstanceNorm1d(3, track_running_stats=True),
        )
        ours(ms.Tensor(x)), theirs(torch.tensor(x))
        np.testing.assert_allclose(ours.moving_mean.asnumpy(), theirs.running_mean, 1e-5)
        np.testing.assert_allclose(ours.moving_variance.asnumpy(), theirs.running_var, 1e-5)

    forced("InstanceNorm1d", running_statistics)
    for shape, window in (((2, 2, 4, 6), (2, 2)), ((2, 5, 5), (3, 1))):
        pooled = F.max_pool2d(torch.tensor(normal(*shape)), *window, return_indices=True)
        layers = nn.MaxUnpool2d(*window), torch.nn.MaxUnpool2d(*window)
        check("MaxUnpool2d", *layers, *[part.numpy() for part in pooled])
    for name, padding, shapes in (
        ("ReflectionPad1d", (2, 1), [(2, 4), (2, 3, 5)]),
        ("ReplicationPad2d", (1, 2, 3, 0), [(2, 3, 4), (2, 1, 2, 5)]),
    ):
        layer = getattr(nn, name)(padding)
        for shape in shapes:
            check(name, layer, getattr(torch.nn, name)(padding), normal(*shape))


def parameters_of(function):
    return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]


if __name__ == "__main__":
    for name, module in list(sys.modules.items()):
        if name.startswith("torchferry.mindspore.") and hasattr(module, "ops"):
            module.ops = Watched()
    for group in (
        check_elementwise,
        check_draws,
        check_axes,
        check_matrices,
        check_resizing,
        check_layers,
    ):
        group()
    for name in ops.__all__:
        if parameters_of(getattr(ops, name)) != parameters_of(getattr(ms.ops, name)):
            reports[f"mindspore.ops.{name}"]["failures"].append("its signature is not MindSpore's")
    assert "torchferry.support" not in sys.modules and not hasattr(ms.Tensor, "backward")
    print(json.dumps(reports))
