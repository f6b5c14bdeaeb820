"""Derivatives up to the third, which a physics loss on a second derivative needs."""

from targets_under_test import matches_pytorch

_FUNCTIONS = """
    sin cos tan asin acos atan sinh cosh tanh asinh atanh exp exp2 expm1 log1p sigmoid erf erfc
    erfinv abs reciprocal sinc
"""
_OF_POSITIVE = "log log2 log10 sqrt rsqrt acosh lgamma"
_ACTIVATIONS = """
    relu gelu silu mish elu selu celu softplus softsign tanhshrink logsigmoid hardswish
    hardtanh leaky_relu glu normalize
"""
_EXPRESSIONS = [
    *(f"torch.{name}(x)" for name in _FUNCTIONS.split()),
    *(f"torch.{name}(x + 2)" for name in _OF_POSITIVE.split()),
    *(f"F.{name}(x)" for name in _ACTIVATIONS.split()),
    *("F.gelu(x, approximate='tanh')", "F.silu(x * 100) / 100", "(x + 2) ** x", "x - x.round()"),
    *("torch.atan2(x[0], x[1])", "torch.hypot(x[0], x[1])", "x.clamp(-0.5, 0.5)", "x.amax(1)"),
    *("x.softmax(1)", "x.logsumexp(0)", "x.var(1)", "x.norm()", "F.mse_loss(x[0], x[1])"),
    *(
        "F.conv1d(x[None], x.view(2, 2, 2))",
        "F.conv3d(x.view(1, 1, 2, 2, 2), x.view(2, 1, 1, 2, 2))",
    ),
    *("F.avg_pool2d(x[None], 2)", "F.pad(x, (1, 1), 'reflect')", "F.dropout(x, 1e-12)"),
]
_CASE = """
    x = torch.tensor([[-0.83, 0.21, 0.62, -0.35], [0.47, -0.11, 0.9, 0.73]], requires_grad=True)
    y, result = {} + 0.3, []
    for order in (1, 2, 3):
        weights = torch.arange(y.numel()).sin().view(y.shape) + 1.5
        (y,) = torch.autograd.grad((y * y * weights).sum(), x, create_graph=order < 3)
        y = y / y.detach().abs().max()
        result.append(y)
"""
test_first_three_orders = matches_pytorch(
    {expression: _CASE.format(expression) for expression in _EXPRESSIONS},
    ["paddle", "mindspore"],
    rtol=1e-4,
    atol=1e-5,
)
