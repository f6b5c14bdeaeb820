import warnings

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

warnings.simplefilter("ignore")


def values(*shape, seed=0):
    """Quarters, whose products and short sums are exact in float32."""
    return torch.tensor(np.random.RandomState(seed).randint(-9, 9, shape).astype("float32") / 4)


def name_of(x):
    return next(
        n for n in ("float16", "bfloat16", "float32", "float64") if x.dtype == getattr(torch, n)
    )


def operations(dtype):
    m, image, volume = (
        values(*shape).to(dtype) for shape in ((3, 3), (1, 1, 4, 4), (1, 1, 2, 2, 2))
    )
    b, v, classes = m[None], m[0], torch.tensor([0, 2, 1])
    return {
        "@": lambda: m @ m,
        "method": lambda: m.matmul(m),
        "mm": lambda: m.mm(m),
        "bmm": lambda: torch.bmm(b, b),
        "bmm method": lambda: b.bmm(b),
        "addmm": lambda: torch.addmm(m, m, m),
        "baddbmm": lambda: torch.baddbmm(b, b, b),
        "einsum": lambda: torch.einsum("ij,jk->ik", m, m),
        "einsum with no sum": lambda: torch.einsum("ij->ji", m),
        "tensordot": lambda: torch.tensordot(m, m, 1),
        "mv": lambda: torch.mv(m, v),
        "linear": lambda: F.linear(m, m.float(), bias=v),
        "conv1d": lambda: F.conv1d(b, b),
        "conv2d": lambda: F.conv2d(image, image.float()),
        "transposed": lambda: F.conv_transpose2d(image, image),
        "prelu": lambda: F.prelu(m, v),
        "attention": lambda: F.scaled_dot_product_attention(b, b, b),
        "cross_entropy": lambda: F.cross_entropy(m, classes),
        "mse_loss": lambda: F.mse_loss(m, m),
        "with_logits": lambda: F.binary_cross_entropy_with_logits(m, m),
        "kl_div": lambda: F.kl_div(m, m.abs()),
        "prod": lambda: m.prod(),
        "cdist": lambda: torch.cdist(m, m),
        "avg_pool3d": lambda: F.avg_pool3d(volume, 2),
        "max_pool3d": lambda: F.max_pool3d(volume, 2),
        "adaptive": lambda: F.adaptive_avg_pool2d(image, 3),
        "reflect": lambda: F.pad(image, (1, 1, 1, 1), "reflect"),
        "pad": lambda: F.pad(image, (1, 1)),
        "interpolate": lambda: F.interpolate(image, 5, mode="bilinear"),
        "inv": lambda: torch.linalg.inv(m),
        "fft": lambda: torch.fft.rfft(m).real,
        "trace": lambda: torch.trace(m),
        "einsum of three": lambda: torch.einsum("ij,jk,ik->ik", m, m, m),
        "cat": lambda: torch.cat([m, m.float()]),
        "softmax": lambda: m.softmax(0),
        "layer_norm": lambda: F.layer_norm(m, (3,), v.float(), v.float()),
        "batch_norm": lambda: nn.BatchNorm2d(1)(image),
        "sum": lambda: m.sum(),
        "double": lambda: m.double() @ m.double(),
        "heads": lambda: nn.MultiheadAttention(3, 1)(b, b, b)[0],
        "encoder": lambda: nn.TransformerEncoderLayer(3, 1, 4)(b),
    }


def case_dtypes_under_autocast():
    found = {}
    for dtype in (torch.float32, torch.bfloat16):
        for name, operation in operations(dtype).items():
            with torch.autocast("cpu"):
                found.setdefault(name, []).append(name_of(operation()))
    return found


def case_regions_nest_and_decorate():
    m = values(2, 2)
    product = torch.autocast("cpu", torch.float16)(lambda: name_of(m @ m))
    with torch.cpu.amp.autocast():
        found = [name_of(m @ m), product(), torch.is_autocast_enabled("cpu")]
        with torch.amp.autocast("cpu", enabled=False):
            found.append(name_of(m @ m))
    with torch.cuda.amp.autocast():
        return [*found, name_of(m @ m), torch.is_autocast_enabled()]


def case_autocast_rounds_values_and_gradients():
    weight = nn.Parameter(values(3, 4) + 0.001)
    with torch.autocast("cpu"):
        output = F.linear(values(2, 4, seed=1) * 1.001, weight)
    output.float().sum().backward()
    return output.float(), weight.grad


class Square(torch.autograd.Function):
    @staticmethod
    @torch.amp.custom_fwd(device_type="cpu", cast_inputs=torch.float32)
    def forward(ctx, x):
        return x @ x

    @staticmethod
    @torch.amp.custom_bwd(device_type="cpu")
    def backward(ctx, grad):
        return grad @ grad


def case_custom_functions():
    x = values(2, 2).requires_grad_()
    with torch.autocast("cpu"):
        y = Square.apply(x @ x)
    y.sum().backward()
    return y, x.grad


def case_scaler_skips_overflows_and_grows():
    weight, history = nn.Parameter(values(3)), []
    optimizer = torch.optim.Adam([weight], lr=0.1)
    scaler = torch.amp.GradScaler("cpu", init_scale=1000.0, growth_interval=2)
    for factor in [1, 1, float("inf"), 1, float("nan"), 1, 1, 1]:
        optimizer.zero_grad()
        scaler.scale((weight * weight).sum() * factor).backward()
        if len(history) % 2:
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_([weight], 1.0)
        scaler.step(optimizer)
        scaler.update()
        history.append([weight.detach().clone(), scaler.state_dict()])
    return history


def case_a_scaler_for_a_missing_device_is_off():
    scaler = torch.cuda.amp.GradScaler()
    return scaler.is_enabled(), scaler.scale(values(2)), scaler.state_dict(), scaler.get_scale()


def case_amp_operations():
    grads, found = [values(2), torch.tensor([float("inf"), 1.0])], torch.zeros(1)
    torch._amp_foreach_non_finite_check_and_unscale_(grads, found, torch.tensor(0.5))
    scale, tracker, history = torch.tensor([8.0]), torch.zeros(1, dtype=torch.int32), []
    for flag in (found, found * 0, found * 0):
        torch._amp_update_scale_(scale, tracker, flag, 2.0, 0.25, 2)
        history.append([scale.clone(), tracker.clone()])
    return grads, found, history


def case_foreach():
    xs, ys = [values(2, 2), values(3)], [values(2, 2, seed=1) + 9, values(3, seed=2) + 9]
    found = [
        torch._foreach_add(xs, ys, alpha=2),
        torch._foreach_div(xs, [2, 4]),
        torch._foreach_addcdiv(xs, xs, ys, torch.tensor([1.0, 2.0])),
        torch._foreach_lerp(xs, ys, 0.25),
        torch._foreach_pow(2, xs),
        torch._foreach_tanh(xs),
        torch._foreach_norm(xs, 1),
    ]
    torch._foreach_pow_(xs, 2)
    torch._foreach_tanh_(xs)
    torch._foreach_maximum_(xs, 0.5)
    torch._foreach_copy_(ys, xs)
    return found, ys


def case_private_copies():
    x = values(2, 5)
    copy = torch.ops.aten._to_copy.default(x)
    parts = torch.split_with_sizes_copy(x, [2, 3], 1)
    x.zero_()
    chunks = torch._chunk_cat([values(2, 5), values(2, 2, 3)], 1, 3)
    return copy, parts, chunks, torch.ops.aten._to_copy(copy, dtype=torch.int32)


def case_scaled_products():
    # MindSpore has no arithmetic in float8 on the CPU, so only PyTorch's kernel is given any.
    a, b = values(16, 32), values(16, 32, seed=1).t()
    if type(a).__module__ == "torch":
        a, b = a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn)
    rows, columns, half = values(16, 1) + 3, values(1, 16) + 3, torch.tensor(0.5)
    return [
        torch._scaled_mm(a, b, half, half * 3, values(16), out_dtype=torch.float32),
        torch._scaled_mm(a, b, rows, columns, out_dtype=torch.float32),
        torch._scaled_mm_v2(a, b, [rows], [1], [], [columns], [1], [], None, torch.float32),
    ]
