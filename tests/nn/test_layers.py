"""What programs do with layers beyond calling them: state, repr, subclassing, initialisation."""

import numpy as np
import pytest
from layer_cases import WITH_KERNELS
from porting import assert_same, run_both

LAYERS = """[
    nn.Linear(2, 3, False), nn.Bilinear(2, 3, 4), nn.Conv1d(2, 4, 3, padding="same"),
    nn.Conv2d(2, 4, 3, 2, 1, 2, 2, False, "circular"), nn.ConvTranspose3d(2, 4, 3, 2, 1, 1),
    nn.BatchNorm2d(3), nn.BatchNorm1d(3, affine=False), nn.InstanceNorm2d(3, affine=True),
    nn.SyncBatchNorm(2), nn.LayerNorm([2, 3]), nn.GroupNorm(1, 2), nn.RMSNorm(3), nn.PReLU(2),
    nn.LocalResponseNorm(3), nn.Embedding(4, 2, -1, 1.0), nn.EmbeddingBag(4, 2), nn.ReLU(True),
    nn.ReLU6(), nn.LeakyReLU(0.2, True), nn.GELU(), nn.Hardswish(True), nn.Hardtanh(), nn.ELU(),
    nn.Softshrink(), nn.Softplus(), nn.Softmax(1), nn.Threshold(1, 2), nn.Dropout2d(0.1),
    nn.MaxPool2d(2), nn.AvgPool1d(2), nn.AvgPool2d(2), nn.MaxUnpool2d(2), nn.LPPool1d(2, 3),
    nn.AdaptiveAvgPool2d(1), nn.ZeroPad2d(1), nn.ConstantPad1d(1, 2.0), nn.ReflectionPad2d(1),
    nn.Upsample(scale_factor=2), nn.UpsamplingNearest2d(3), nn.Flatten(), nn.Fold(3, 2),
    nn.PixelShuffle(2), nn.LSTM(2, 3, 2, bidirectional=True, proj_size=2), nn.RNN(2, 3, 1, "relu"),
    nn.GRU(2, 3, batch_first=True), nn.RNNCell(2, 3, False, "relu"), nn.LSTMCell(2, 3),
    nn.MultiheadAttention(4, 2, add_bias_kv=True, kdim=3), nn.Transformer(4, 2, 2, 1, 8),
    nn.CrossEntropyLoss(torch.ones(2)), nn.BCEWithLogitsLoss(pos_weight=torch.ones(2)),
    nn.AdaptiveLogSoftmaxWithLoss(16, 9, [2, 5]), nn.ModuleDict({"b": nn.Tanh(), "a": nn.ReLU()}),
    nn.ParameterList([torch.ones(2, 3)]),
    nn.ParameterDict({"b": torch.ones(1), "a": torch.ones(2)}),
]"""

CASES = {
    "repr": f"result = [repr(layer) for layer in {LAYERS}]",
    "state": f"""result = [
        [(key, list(value.shape)) for key, value in layer.state_dict().items()]
        + [name for name, _ in layer.named_parameters()] for layer in {LAYERS}]""",
    "constant initial values": """
        layers = nn.BatchNorm1d(2), nn.LayerNorm(2), nn.GroupNorm(1, 2), nn.PReLU()
        result = [dict(layer.state_dict()) for layer in layers], nn.Embedding(3, 2, 1).weight[1]
    """,
    "a subclass of _ConvNd": """
        from torch.nn.modules.conv import _ConvNd
        from torch.nn.modules.utils import _pair
        class Doubled(_ConvNd):
            def __init__(self):
                super().__init__(2, 3, _pair(3), _pair(1), _pair(1), _pair(1), False, _pair(0),
                                 1, True, "zeros")
            def forward(self, x):
                return F.conv2d(x, self.weight * 2, self.bias, self.stride, self.padding)
        result = run(Doubled(), rand(1, 2, 3, 3))
    """,
    "containers": """
        chain = nn.Sequential(nn.ReLU(), nn.Tanh(), nn.Sigmoid())
        chain.insert(1, nn.ELU())
        del chain[0]
        chain[-1] = nn.GELU()
        listed = nn.ModuleList([nn.ReLU()])
        listed += [nn.Tanh(), nn.Tanh()]
        named = nn.ModuleDict([("b", nn.ReLU()), ("a", nn.Tanh())])
        named.pop("b")
        result = [repr(m) for m in (chain, chain[1:], chain + chain[:1], listed, listed[:1], named)]
    """,
    "activation in place": """
        def change(x):
            y = x * 2
            nn.ReLU(inplace=True)(y[0])
            return y
        result = grads(change, rand(2, 5))
    """,
    "lazy layers": """
        net, fresh = [nn.Sequential(nn.LazyConv2d(3, 2), nn.LazyBatchNorm2d(), nn.Flatten(),
                                    nn.LazyLinear(2)) for _ in range(2)]
        net(rand(2, 4, 3, 3))
        fresh.load_state_dict(seeded(net).state_dict())
        result = repr(net), fresh(rand(2, 4, 3, 3)), run(net, rand(2, 4, 3, 3))
    """,
    "packed sequences": """
        from torch.nn.utils import rnn
        lstm = seeded(nn.LSTM(3, 4, 2, bidirectional=True, batch_first=True))
        def encode(x, h, c):
            packed = rnn.pack_padded_sequence(x, [2, 5, 3], True, enforce_sorted=False)
            output, state = lstm(packed, (h, c))
            return packed.batch_sizes, rnn.pad_packed_sequence(output, True, 7.0, 6), state
        parts = [rand(3, 2), rand(1, 2)]
        result = (grads(encode, rand(3, 5, 3), rand(4, 3, 4), rand(4, 3, 4)),
                  rnn.pad_sequence(parts, padding_side="left"),
                  rnn.unpack_sequence(rnn.pack_sequence(parts)))
    """,
    "an encoder zeroes padding in inference": """
        layer = nn.TransformerEncoderLayer(4, 2, 6, batch_first=True)
        encoder, x = seeded(nn.TransformerEncoder(layer, 2)).eval(), rand(2, 3, 4)
        padding = torch.tensor([[False, False, True], [False, False, False]])
        with torch.no_grad():
            result = [encoder(x, src_key_padding_mask=padding)]
        result.append(encoder(x, src_key_padding_mask=padding))
    """,
    "a custom encoder layer is told of a causal mask": """
        class Told(nn.TransformerEncoderLayer):
            def forward(self, x, src_mask, src_key_padding_mask, is_causal):
                result.append((src_mask, is_causal))
                return x
        result = []
        for offset in (1, 2):
            mask = torch.ones(3, 3).triu(offset).bool()
            nn.TransformerEncoder(Told(4, 2, 4), 1)(rand(3, 1, 4), mask)
    """,
    "a pretrained table": """
        table = nn.Embedding.from_pretrained(rand(3, 2), padding_idx=0)
        bags = nn.EmbeddingBag.from_pretrained(rand(3, 2), False, mode="sum")
        index = torch.tensor([[0, 2]])
        result = [(each(index), each.weight.requires_grad) for each in (table, bags)]
    """,
    "weight norm": """
        layer = nn.utils.weight_norm(nn.Conv1d(2, 3, 2))
        result = [run(layer, rand(2, 2, 4))]
        result.append(dict(nn.utils.remove_weight_norm(layer).state_dict()))
    """,
    "spectral norm": """
        result = [run(norm(kind(2, 3, 2)), rand(2, 2, 4))
                  for norm in (nn.utils.spectral_norm, nn.utils.parametrizations.spectral_norm)
                  for kind in (nn.Conv1d, nn.ConvTranspose1d)]
    """,
    "parametrizations": """
        from torch.nn.utils import parametrizations, parametrize
        class Symmetric(nn.Module):
            def forward(self, x):
                return x + x.T
        layer = parametrize.register_parametrization(nn.Linear(3, 3), "weight", Symmetric())
        normed = parametrizations.weight_norm(nn.Linear(3, 2))
        result = [run(layer, rand(2, 3)), run(copy.deepcopy(normed), rand(2, 3)), repr(normed)]
        for each in (layer, seeded(normed)):
            parametrize.remove_parametrizations(each, "weight")
            result += [type(each).__name__, dict(each.state_dict())]
    """,
    "fusion and vectors": """
        conv, norm = seeded(nn.Conv2d(2, 3, 1)).eval(), seeded(nn.BatchNorm2d(3)).eval()
        fused = nn.utils.fuse_conv_bn_eval(conv, norm)
        nn.utils.vector_to_parameters(rand(9), conv.parameters())
        result = dict(fused.state_dict()), nn.utils.parameters_to_vector(conv.parameters())
    """,
    "pruning": """
        from torch.nn.utils import prune
        conv, dense = seeded(nn.Conv1d(3, 4, 2)), seeded(nn.Linear(3, 4))
        prune.l1_unstructured(conv, "weight", 0.25)
        prune.ln_structured(conv, "weight", 1, 2, 0)
        pairs = [(conv, "weight"), (dense, "weight")]
        prune.global_unstructured(pairs, prune.L1Unstructured, amount=0.5)
        result = [grads(conv, rand(1, 3, 4)), conv.weight_orig.grad, dict(conv.state_dict())]
        result += [dict(prune.remove(dense, "weight").state_dict()), prune.is_pruned(dense)]
        result.append(prune.random_unstructured(dense, "bias", 3).bias_mask.sum())
    """,
    "a call with other weights": """
        from torch.nn.utils.stateless import functional_call
        net = seeded(nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2)))
        net[1].weight = net[0].weight
        call = lambda w, x: functional_call(net, {"0.weight": w}, x)
        result = grads(call, rand(2, 2), rand(3, 2)), net(rand(3, 2))
    """,
    "gradients of a convolution": """
        x, w, g = rand(2, 4, 8, 7), rand(6, 2, 3, 2), rand(2, 6, 4, 4)
        result = (nn.grad.conv2d_input(x.shape, w, g, 2, 1, (1, 2), 2),
                  nn.grad.conv2d_weight(x, w.shape, g, 2, 1, (1, 2), 2))
    """,
    "operators at the top of torch": """
        from torch.nn.attention import SDPBackend, sdpa_kernel
        x, state = rand(2, 2, 3, 3), (rand(2, 1), rand(2, 1))
        with sdpa_kernel(SDPBackend.MATH):
            result = [F.scaled_dot_product_attention(x, x, x)]
        result += [
            torch.convolution(x, rand(2, 3, 2, 2), None, [2, 2], [0, 0], [1, 1], True, [1, 0], 1),
            torch.instance_norm(x, rand(2), None, None, None, True, 0.1, 0.5, False),
            torch.grid_sampler(x, rand(2, 1, 2, 2), 1, 1, True), torch.kl_div(x, x.abs(), 2),
            torch.lstm_cell(rand(2, 3), state, rand(4, 3), rand(4, 1)),
            torch.gru_cell(rand(2, 3), state[0], rand(3, 3), rand(3, 1), rand(3), rand(3)),
            torch.margin_ranking_loss(x, x * 2, x.sign(), 0.5, 0),
            torch.binary_cross_entropy_with_logits(x, x.sigmoid(), None, rand(3).abs()),
            torch.adaptive_max_pool1d(x[0], 2), torch.feature_dropout(x, 1.0, True),
            torch.conv_tbc(x[0], rand(2, 3, 4), rand(4), 1),
        ]
    """,
    "fixed initialisers": """
        q = nn.init.orthogonal_(torch.empty(3, 5), 2)
        result = (nn.init.eye_(torch.empty(2, 3)), nn.init.dirac_(torch.empty(4, 2, 3), 2),
                  nn.init.constant(nn.Parameter(torch.empty(2)), 3), q @ q.T,
                  (nn.init.sparse_(torch.empty(10, 3), 0.25) == 0).sum(0),
                  nn.init.calculate_gain("leaky_relu", 0.2))
    """,
}
TWICE_DIFFERENTIABLE = [
    *("Conv2d(4, 2, 2)", "BatchNorm2d(4)", "InstanceNorm2d(4, affine=True)", "GroupNorm(2, 4)"),
    *("LayerNorm(4)", "Linear(4, 2)", "ReLU()", "LeakyReLU(0.2)", "SiLU()", "GELU()", "ELU()"),
    *("GELU('tanh')", "Softplus()", "Softmax(1)", "Dropout(1e-9)", "AvgPool2d(2)", "MaxPool2d(2)"),
    *("AdaptiveAvgPool2d(2)", "ReflectionPad2d(1)", "ZeroPad2d(1)", "BatchNorm2d(4).eval()"),
]
for _layer in TWICE_DIFFERENTIABLE:
    CASES[f"a gradient penalty through {_layer}"] = f"""
        layer, x = seeded(nn.{_layer}), rand(2, 4, 4, 4).requires_grad_()
        y = layer(x)
        slope, = torch.autograd.grad((y * y * rand(*y.shape)).sum(), x, create_graph=True)
        (slope * slope).mean().backward()
        result = x.grad, [p.grad for p in layer.parameters()]
    """
DRAWS = {
    "linear weight": "nn.Linear(50, 400).weight",
    "linear bias": "nn.Linear(4, 20000).bias",
    "conv weight": "nn.Conv2d(40, 120, 3, groups=2).weight",
    "transposed conv weight": "nn.ConvTranspose2d(120, 20, 3).weight",
    "embedding": "nn.Embedding(200, 100).weight",
    "lstm": "nn.LSTM(50, 100).weight_ih_l0",
    "attention": "nn.MultiheadAttention(96, 2).in_proj_weight",
    "kaiming_uniform_": "nn.init.kaiming_uniform_(torch.empty(500, 40))",
    "kaiming_normal_": "nn.init.kaiming_normal_(torch.empty(500, 40), mode='fan_out')",
    "xavier_normal_": "nn.init.xavier_normal_(torch.empty(500, 8, 5), 2)",
    "trunc_normal_": "nn.init.trunc_normal_(torch.empty(20000), 0.5, 2)",
    "trunc_normal_ in a tail": "nn.init.trunc_normal_(torch.empty(20000), a=1, b=3)",
    "dropout": "F.dropout(torch.ones(20000), 0.3)",
    "channel dropout": "F.dropout2d(torch.ones(200, 100, 2, 1), 0.3).sum(2)",
}


@pytest.fixture(scope="module")
def results():
    draws = {name: f"torch.manual_seed(0)\nresult = {code}" for name, code in DRAWS.items()}
    return run_both({**CASES, **draws}, prelude=WITH_KERNELS)


@pytest.mark.parametrize("name", CASES)
def test_matches_pytorch(results, name):
    assert_same(*results[name], rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize("name", DRAWS)
def test_draws_have_pytorchs_distribution(results, name):
    expected, actual = results[name]
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    levels = [0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98]
    difference = np.quantile(actual, levels) - np.quantile(expected, levels)
    assert np.abs(difference).max() < 0.1 * expected.std()
