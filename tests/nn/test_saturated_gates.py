"""A recurrent layer's gradients stay PyTorch's when its gates saturate."""

from targets_under_test import matches_pytorch

_GRADIENTS = """
def made(*shape, phase=0):
    return (torch.arange(float(np.prod(shape))) * 1.3 + phase).sin().view(shape)
layer = nn.GRU(4, 4, bidirectional=True)
for phase, parameter in enumerate(layer.parameters()):
    parameter.data = made(*parameter.shape, phase=phase) / 2
x, state = made(3, 2, 4), made(2, 2, 4)
%s
x.requires_grad_()
layer(x, state)[0].tanh().sum().backward()
result = [x.grad, layer.bias_ih_l0.grad, layer.bias_ih_l0_reverse.grad]
"""
_CAUSES = {
    "none": "",
    "inputs": "x[1] *= 1000",
    "the first state": "state[:, 0] *= 1000",
    "a bias": "layer.bias_hh_l0_reverse.data[::3] = -200",
}
CASES = {name: _GRADIENTS % cause for name, cause in _CAUSES.items()}

test_matches_pytorch = matches_pytorch(CASES, rtol=1e-4, atol=1e-5)
