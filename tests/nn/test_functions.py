"""Values and gradients against PyTorch: once through Paddle's kernels, once decomposed."""

import pytest
from layer_cases import WITH_KERNELS
from porting import assert_same, run_both

KINKS = "torch.tensor([-100., -20, -6, -3, -1, -.5, -1e-4, 0, 1e-4, .5, 1, 3, 6, 20, 100])"
ACTIVATIONS = [
    "relu",
    "relu6",
    "leaky_relu",
    "hardtanh",
    "elu",
    "selu",
    "celu",
    "gelu",
    "silu",
    "mish",
    "softplus",
    "logsigmoid",
    "hardsigmoid",
    "hardswish",
    "hardshrink",
    "softshrink",
    "tanhshrink",
    "softsign",
]

CASES = {
    **{f"{name} at its kinks": f"grads(F.{name}, {KINKS})" for name in ACTIVATIONS},
    **{f"{name} keeps NaN": f"F.{name}(torch.full((19,), math.nan))" for name in ACTIVATIONS},
    "softmax over a vocabulary": "(torch.arange(1e5).sin() * 3).view(2, -1)"
    ".index_fill(1, torch.tensor(5), 19).log_softmax(1)[:, 5]",
    "gelu by tanh": "grads(lambda x: F.gelu(x, approximate='tanh'), rand(9))",
    "elu with a negative alpha": "grads(lambda x: F.elu(x, -2.0), rand(9))",
    "leaky_relu with a steep slope": "grads(lambda x: F.leaky_relu(x, 3.0), rand(9))",
    "linear takes weight as out by in": "grads(F.linear, rand(2, 3, 4), rand(5, 4), rand(5))",
    "linear of a vector": "grads(F.linear, rand(4), rand(5, 4), rand(5))",
    "linear of a transposed input": "grads(lambda x, w: F.linear(x.transpose(0, 1), w), "
    "rand(2, 3, 4), rand(5, 4))",
    "conv1d": "run(nn.Conv1d(4, 6, 3, 2, 1, 2, 2), rand(2, 4, 11))",
    "conv2d": "run(nn.Conv2d(4, 6, (3, 2), (2, 1), (1, 2), (1, 2), 2), rand(2, 4, 7, 6))",
    "conv2d depthwise": "run(nn.Conv2d(3, 6, 3, groups=3), rand(2, 3, 5, 6))",
    "conv2d same and even": "run(nn.Conv2d(2, 3, (2, 4), padding='same'), rand(2, 5, 6))",
    "conv2d reflecting": "run(nn.Conv2d(2, 3, 3, 1, 2, padding_mode='reflect'), rand(1, 2, 5, 6))",
    "conv2d of a permuted input": "grads(lambda x, w: F.conv2d(x.permute(0, 3, 1, 2), w), "
    "rand(2, 5, 6, 3), rand(4, 3, 2, 2))",
    "conv3d": "run(nn.Conv3d(2, 4, 2, (1, 2, 1), 1, groups=2), rand(2, 2, 3, 4, 5))",
    "conv_transpose1d": "run(nn.ConvTranspose1d(4, 2, 3, 2, 1, 1, 2), rand(2, 4, 5))",
    "conv_transpose2d": "run(nn.ConvTranspose2d(2, 3, 3, (2, 3), 1, (1, 2)), rand(2, 2, 4, 3))",
    "conv_transpose2d dilated": "run(nn.ConvTranspose2d(2, 3, 2, 1, 0, 1, dilation=2), "
    "rand(1, 2, 4, 3))",
    "conv_transpose2d to a size": "run(nn.ConvTranspose2d(2, 3, 3, 2), rand(1, 2, 4, 3), "
    "output_size=(10, 7))",
    "conv_transpose3d": "run(nn.ConvTranspose3d(2, 2, 2, 2, 0, 1), rand(1, 2, 2, 3, 2))",
    "batch norm tracks the unbiased variance": "run(nn.BatchNorm2d(3, momentum=0.3), "
    "rand(2, 3, 2, 2))",
    "batch norm without momentum averages": "run(nn.BatchNorm1d(3, momentum=None), rand(4, 3))",
    "batch norm has a gradient in evaluation": "run(nn.BatchNorm2d(3).eval(), rand(2, 3, 2, 2))",
    "batch norm without affine": "run(nn.BatchNorm3d(2, affine=False), rand(2, 2, 2, 2, 2))",
    "batch norm with a large eps": "run(nn.BatchNorm2d(3, 0.8), rand(2, 3, 2, 2))",
    "batch norm with frozen weights": "run(nn.BatchNorm1d(3).requires_grad_(False), rand(4, 3, 2))",
    "batch norm without bias": "run(nn.BatchNorm2d(3, bias=False), rand(2, 3, 2, 2))",
    "norms with only a bias to train": "[grads(f, rand(2, 4, 4), rand(4)) for f in ("
    "lambda x, b: F.batch_norm(x, None, None, rand(4), b, True), "
    "lambda x, b: F.layer_norm(x, [4], rand(4), b), lambda x, b: F.group_norm(x, 2, rand(4), b))]",
    "layer norm of a frozen input": "[grads(f, rand(4)) for f in ("
    "lambda b: F.layer_norm(rand(3, 4), [4], rand(4), b), "
    "lambda w: F.layer_norm(rand(3, 4), [4], w, rand(4)))]",
    "a frozen layer norm in float64": "grads(lambda x: F.layer_norm(x, [4], rand(4).double()), "
    "rand(3, 4).double())",
    "a frozen convolution": "[run(kind(2, 3, 2).requires_grad_(False), rand(1, 2, 3, 3)) "
    "for kind in (nn.Conv2d, nn.ConvTranspose2d)]",
    "a grid alone has a gradient": "grads(lambda g: F.grid_sample(rand(1, 2, 3, 3), g), "
    "rand(1, 2, 2, 2))",
    "batch norm of one pixel": "run(nn.BatchNorm2d(3), rand(4, 3, 1, 1))",
    "instance norm is not affine": "run(nn.InstanceNorm2d(3), rand(2, 3, 4, 2))",
    "instance norm tracking": "run(nn.InstanceNorm1d(3, affine=True, track_running_stats=True), "
    "rand(2, 3, 5))",
    "group norm": "run(nn.GroupNorm(2, 6), rand(2, 6, 3, 2))",
    "group norm far from zero": "run(nn.GroupNorm(2, 4), rand(2, 4, 64) + 30)",
    "layer norm": "run(nn.LayerNorm((3, 4)), rand(2, 3, 4))",
    "layer norm of a vector": "run(nn.LayerNorm(9, bias=False), rand(9))",
    "layer norm without affine": "run(nn.LayerNorm(19, elementwise_affine=False), rand(2, 19))",
    "rms norm": "run(nn.RMSNorm(4), rand(2, 3, 4))",
    "local response norm": "run(nn.LocalResponseNorm(4, 0.5), rand(2, 5, 3))",
    "padding_idx reads its row": "run(nn.Embedding(4, 3, 1), torch.tensor([[1, 2], [1, 3]]))",
    "embedding renormalises": "run(nn.Embedding(4, 3, max_norm=0.5, scale_grad_by_freq=True), "
    "torch.tensor([1, 2, 1]))",
    "embedding bag by maximum": "run(nn.EmbeddingBag(5, 3, mode='max'), "
    "torch.tensor([1, 2, 4, 0, 3]), torch.tensor([0, 2, 2]))",
    "one_hot is int64": "F.one_hot(torch.tensor([[2], [0]]))",
    "cross entropy has classes second": "grads(F.cross_entropy, rand(2, 3, 4), "
    "torch.tensor([[0, 1, 2, 1], [2, 2, 0, 1]]))",
    "cross entropy leaves ignored targets out": "grads(F.cross_entropy, rand(3, 4), "
    "torch.tensor([1, -100, 3]))",
    "cross entropy weighted and smoothed": "grads(lambda x: F.cross_entropy(x, torch.tensor("
    "[1, -100, 3]), torch.tensor([1., 2, 3, 4]), label_smoothing=0.2), rand(3, 4))",
    "cross entropy of a far target": "grads(F.cross_entropy, torch.tensor([[200., 0]]), "
    "torch.tensor([1]))",
    "cross entropy of no target": "F.cross_entropy(rand(1, 2), torch.tensor([-100]))",
    "saturated binary cross entropy": "grads(lambda x: F.binary_cross_entropy(x, torch.tensor("
    "[1., 1, 0, 0, 1])), torch.tensor([0., 1, 0, 1, .3]))",
    "ctc": "grads(lambda x: F.ctc_loss(x, torch.tensor([[1, 1, 2], [3, 2, 0], [1, 1, 1]]), "
    "[6, 4, 3], [3, 2, 3], zero_infinity=True), rand(6, 3, 4).log_softmax(2))",
    "average pooling counts padding": "run(nn.AvgPool2d(3, 2, 1), rand(1, 2, 5, 6))",
    "average pooling past the edge": "[run(nn.AvgPool2d(3, 2, pad, True, count), rand(1, 2, 6, 7))"
    " for pad in (0, 1) for count in (False, True)]",
    "max pooling dilated": "run(nn.MaxPool2d(2, 1, 1, 2), rand(1, 2, 5, 6))",
    "ceil_mode adds no window outside": "run(nn.MaxPool2d(2, 2, 1, ceil_mode=True), "
    "rand(1, 2, 5, 6))",
    "max pooling ties go to the first": "run(nn.MaxPool2d(3, 2, 1), torch.ones(1, 1, 5, 4))",
    "max pooling keeps NaN and infinity": "F.max_pool1d(torch.tensor([[[math.nan, 1, -math.inf, "
    "-math.inf, 2, math.nan]]]), 2)",
    "max pooling with indices": "run(nn.MaxPool3d(2, return_indices=True), rand(1, 2, 4, 5, 4))",
    "adaptive pooling": "[run(kind((3, None)), rand(2, 2, 7, 4)) for kind in "
    "(nn.AdaptiveAvgPool2d, nn.AdaptiveMaxPool2d)]",
    "global pooling": "[run(kind(1), rand(2, 2, 7)) for kind in "
    "(nn.AdaptiveAvgPool1d, nn.AdaptiveMaxPool1d)]",
    "bilinear to height 1": "run(nn.Upsample((1, 5), mode='bilinear'), rand(1, 2, 4, 3))",
    "bilinear": "[run(nn.Upsample(None, scale, 'bilinear', corners), rand(1, 2, 5, 4)) "
    "for scale in (2, 1.7, 0.5) for corners in (False, True)]",
    "bilinear from one pixel": "run(nn.UpsamplingBilinear2d((3, 4)), rand(2, 2, 1, 1))",
    "nearest along one axis": "run(nn.Upsample(7), rand(1, 2, 3))",
    "nearest": "[run(nn.Upsample(None, scale), rand(1, 2, 5, 4)) for scale in (2, 3, 1.7, 0.5)]",
    "bicubic": "run(nn.Upsample((7, 3), mode='bicubic'), rand(1, 2, 5, 4))",
    "grid_sample does not align corners": "[grads(lambda x, g: F.grid_sample(x, g, mode, pad), "
    "rand(2, 2, 4, 5), rand(2, 3, 2, 2)) for mode in ('bilinear', 'nearest', 'bicubic') "
    "for pad in ('zeros', 'border', 'reflection')]",
    "padding starts at the last axis": "grads(lambda x: F.pad(x, (1, 2, 0, -1), value=3), "
    "rand(2, 3))",
    "padding from the edges": "[grads(lambda x: F.pad(x, (1, 2, 2, 0), mode), rand(2, 3, 4)) "
    "for mode in ('reflect', 'replicate', 'circular')]",
    "dropout is off when told": "F.dropout(rand(50), 0.5, False)",
    "unfold takes dilation second": "grads(lambda x: F.unfold(x, 2, 2, (1, 0)), rand(2, 2, 4, 5))",
    "fold": "run(nn.Fold((4, 5), 2), rand(2, 8, 12))",
    **{
        f"{kind} has time first": f"run(nn.{kind}(3, 4, 2, bidirectional=True), rand(5, 2, 3))"
        for kind in ("RNN", "GRU", "LSTM")
    },
    "LSTM from a state": "run(nn.LSTM(3, 4, batch_first=True), rand(2, 5, 3), "
    "(rand(1, 2, 4), rand(1, 2, 4)))",
    "GRU passes a gradient to its state": "run(nn.GRU(3, 4), rand(5, 2, 3), rand(1, 2, 4))",
    "LSTM by its state alone": "grads(lambda x: seeded(nn.LSTM(3, 4))(x)[1][0], rand(5, 2, 3))",
    "LSTM with a frozen input": "(lambda m: (m(rand(5, 2, 3))[0][-1].sum().backward(), "
    "[p.grad for p in m.parameters()]))(seeded(nn.LSTM(3, 4)).eval())",
    "LSTM with projection": "run(nn.LSTM(3, 4, 2, proj_size=2, bias=False), rand(5, 3))",
    "attention has heads second": "grads(lambda *x: F.scaled_dot_product_attention(*x, "
    "is_causal=True), rand(2, 3, 4, 5), rand(2, 3, 6, 5), rand(2, 3, 6, 2))",
    "attention of a fully masked row is zero": "grads(F.scaled_dot_product_attention, "
    "rand(1, 2, 3), rand(1, 2, 3), rand(1, 2, 3), torch.tensor([[False, False], [True, False]]))",
    "an encoder layer's mask hides where true": "run(nn.TransformerEncoderLayer(4, 2, 6, 0.0), "
    "rand(3, 2, 4), torch.ones(3, 3).triu(1).bool())",
    "errors": """[error(call) for call in (
        lambda: F.embedding(torch.tensor([4]), rand(4, 2)),
        lambda: F.embedding(torch.tensor([-1]), rand(4, 2)),
        lambda: F.cross_entropy(rand(1, 3), torch.tensor([3])),
        lambda: F.cross_entropy(rand(1, 3), torch.tensor([-1])),
        lambda: F.cross_entropy(rand(2, 3), torch.tensor([1])),
        lambda: F.conv2d(rand(1, 2, 4, 4), rand(1, 3, 1, 1)),
        lambda: F.conv2d(rand(1, 1, 2, 2), rand(1, 1, 3, 3)),
        lambda: F.linear(rand(2, 3), rand(4, 5)),
        lambda: F.max_pool2d(rand(1, 1, 4, 4), 2, padding=2),
        lambda: F.pad(rand(1, 1, 3), (3, 0), 'reflect'),
        lambda: nn.BatchNorm1d(3)(rand(1, 3)),
        lambda: F.binary_cross_entropy(torch.tensor([1.5]), torch.tensor([1.0])),
    )]""",
}


@pytest.fixture(scope="module", params=["kernels", "decomposed"])
def results(request):
    cases = {name: f"result = {code}" for name, code in CASES.items()}
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "decomposed":
            patch.setenv("FERRY_WITHOUT_KERNELS", "neural,spatial,recurrent")
        return run_both(cases, prelude=WITH_KERNELS)


@pytest.mark.parametrize("name", CASES)
def test_matches_pytorch(results, name):
    assert_same(*results[name], rtol=1e-4, atol=2e-5)
