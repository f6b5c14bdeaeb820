"""What the tests of `torch.nn` put before each snippet."""

from porting import PRELUDE

HELPERS = """
import copy, math, warnings
warnings.simplefilter("ignore")
stream = np.random.RandomState(0)

def rand(*shape):
    return torch.tensor(np.asarray(stream.standard_normal(shape), np.float32))

def flat(value):
    if isinstance(value, (tuple, list)):
        return [leaf for item in value for leaf in flat(item)]
    return [] if value is None else [value]

def grads(function, *inputs):
    "The outputs, then the gradient of each floating point input."
    leaves = [x.requires_grad_() for x in inputs if torch.is_tensor(x) and x.is_floating_point()]
    outputs = flat(function(*inputs))
    sum((y * rand(*y.shape)).sum() for y in outputs if y.requires_grad).backward()
    return [y.detach() for y in outputs], [x.grad for x in leaves]

def seeded(layer):
    state = layer.state_dict()
    for name, value in state.items():
        if value.is_floating_point():
            values = rand(*value.shape) / 2
            state[name] = values.abs() + 0.5 if "running_var" in name else values
    layer.load_state_dict(state)
    return layer

def run(layer, *inputs, **options):
    "As `grads`, and also the parameters' gradients and the state afterwards."
    seeded(layer)
    found = grads(lambda *given: layer(*given, **options), *inputs)
    return found, [p.grad for p in layer.parameters()], dict(layer.state_dict())

def error(function):
    try:
        function()
    except Exception as raised:
        return type(raised).__name__
"""
WITH_KERNELS = PRELUDE + HELPERS
