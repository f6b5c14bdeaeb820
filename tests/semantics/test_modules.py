"""Modules, hooks and autograd."""

from targets_under_test import matches_pytorch

_NET = """
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.scale = nn.Parameter(torch.tensor([2.0, 3.0]))
                self.frozen = nn.Parameter(torch.ones(1), requires_grad=False)
                self.register_buffer("count", torch.zeros(()))
                self.register_buffer("hidden", torch.ones(1), persistent=False)
                self.plain = torch.ones(2)
                self.act = nn.Tanh()

            def forward(self, x, shift=0):
                self.count = self.count + 1
                return self.act(x * self.scale + shift) * self.plain

        net, x = Net(), torch.tensor([0.1, 0.2], requires_grad=True)
"""
MODULES = {
    "state": """
        net(x)
        result = [dict(net.state_dict()), dict(net.named_buffers()), len([*net.modules()])]
    """,
    "names that a target reserves": """
        for name in ("full", "backward", "phase", "cells", "shard", "sublayers", "astype"):
            setattr(net, name, Net())
        net.compiled, net.cls_name = 3, "mine"
        result = [net.full(x), net.phase(x), net.cells(x), net.shard(x), net.backward(x),
                  list(net.state_dict()), net.compiled, net.cls_name]
    """,
    "hooks found by their class": """
        from torch.nn.utils import prune
        from torch.nn.utils.spectral_norm import SpectralNorm
        layers = [nn.utils.weight_norm(nn.Linear(2, 2)), nn.utils.spectral_norm(nn.Linear(2, 2))]
        layers.append(prune.l1_unstructured(nn.Linear(2, 2), "bias", 1))
        hooks = [hook for layer in layers for hook in layer._forward_pre_hooks.values()]
        result = [[
            type(hook).__name__, isinstance(hook, (SpectralNorm, prune.BasePruningMethod)),
            hook.__module__ == "torch.nn.utils.weight_norm",
            'torch.nn.utils.prune' != type(hook).__module__,
            hook.__class__.__module__ in ("torch.nn.utils.spectral_norm", "other"),
        ] for hook in hooks]
        result.append([m.__module__.startswith("torch.nn.") for m in net.modules()])
    """,
    "tied parameters": """
        net.other = Net(); net.other.scale = net.scale; net.double()
        result = [len(list(net.parameters())), list(net.state_dict()), net.other.scale is net.scale]
    """,
    "copies": """
        import copy, pickle
        copies = [copy.deepcopy(net), pickle.loads(pickle.dumps(nn.Sequential(nn.PReLU())))]
        copies[0].scale.data.zero_()
        result = [net.scale, copies[0](x), copies[0].frozen.requires_grad, copies[1](-x)]
    """,
    "loading reports what does not fit": """
        state = {"scale": torch.ones(2).double(), "extra": torch.ones(1)}
        result = [list(net.load_state_dict(state, strict=False)), net.scale]
        for bad in (state, {**net.state_dict(), "scale": torch.ones(3)}):
            try:
                net.load_state_dict(bad)
            except RuntimeError as error:
                result.append(["Missing" in str(error), "size mismatch" in str(error)])
    """,
    "eval keeps gradients": """
        Net().eval(); net.eval(); net(x).sum().backward(); net(x).sum().backward()
        result = [net.scale.grad.clone(), net.act.training, net.train().act.training]
        net.zero_grad(); result.append(net.scale.grad)
    """,
    "casting keeps the parameter": """
        scale = net.scale; net(x).sum().backward(); net.double(); net(x.double()).sum().backward()
        result = [scale is net.scale, scale.grad, net.count]
    """,
    "forward hooks": """
        first = net.register_forward_pre_hook(lambda m, args: args[0] * 2)
        net.register_forward_pre_hook(lambda m, a, k: (a, {"shift": 1}), with_kwargs=True)
        net.register_forward_hook(lambda m, args, out: out + 1)
        net.register_forward_hook(lambda m, args, out: out * 2, prepend=True)
        result = [net(x)]; first.remove(); result.append(net(x))
    """,
    "backward hooks": """
        result = []
        net.register_full_backward_hook(lambda m, into, out: result.extend([into[0], out[0]]))
        x.register_hook(lambda grad: grad * 10)
        middle = x * 1; middle.retain_grad()
        (net(middle) * 3).sum().backward(); result += [x.grad, middle.grad]
    """,
    "second derivative": """
        slope, = torch.autograd.grad(net(x).sum(), x, create_graph=True)
        (slope ** 2).sum().backward()
        result = [slope, net.scale.grad, x.grad]
    """,
    "grad leaves stored gradients alone": """
        unused = torch.ones(1, requires_grad=True); y = net(x)
        found = torch.autograd.grad(y, [x, unused], torch.ones(2) * 2, allow_unused=True)
        net(x).backward(gradient=torch.ones(2), inputs=[net.scale])
        result = [found, x.grad, net.scale.grad]
    """,
    "grad modes": """
        @torch.no_grad()
        def items():
            yield net(x).requires_grad
        with torch.no_grad():
            with torch.enable_grad():
                result = [net(x).requires_grad]
            result.append(net(x).requires_grad)
        for inner in items():
            result += [inner, torch.is_grad_enabled()]
        torch.set_grad_enabled(False); result.append(net(x).requires_grad)
        torch.set_grad_enabled(True)
    """,
    "custom function": """
        class Odd(torch.autograd.Function):
            @staticmethod
            def forward(ctx, factor, a, b, constant):
                ctx.save_for_backward(a); ctx.factor = factor
                return a * b, a.argmax(), a, "text"

            @staticmethod
            def backward(ctx, first, _, third, __):
                seen.extend(ctx.needs_input_grad)
                return None, first * ctx.factor + third * ctx.saved_tensors[0], None, first

        seen = []
        product, index, same, text = Odd.apply(5, x, net.scale, torch.ones(2))
        (product + same * 2).sum().backward()
        result = [product, index, text, x.grad, seen]
    """,
    "custom function with setup_context and a dirty input": """
        class Halve(torch.autograd.Function):
            @staticmethod
            def forward(a, by=2):
                return a.div_(by)

            @staticmethod
            def setup_context(ctx, inputs, output):
                ctx.mark_dirty(inputs[0])

            @staticmethod
            def backward(ctx, grad):
                return grad * 7, None

        y = x * 3; Halve.apply(y); y.sum().backward()
        result = [y, x.grad]
    """,
    "jacobian and hessian": """
        from torch.autograd.functional import hessian, jacobian, vjp
        result = [jacobian(net, x), jacobian(lambda a, b: (a * b, a.sum()), (x, net.scale)),
                  hessian(lambda a: net(a).prod(), x), vjp(net, x, torch.ones(2))]
    """,
    "a transform that is also a module": """
        class Both(torch.distributions.Transform, nn.Module):
            def __init__(self):
                super().__init__()
                self.shift = nn.Parameter(torch.ones(1))
        result = list(Both().state_dict())
    """,
    "calls meant for PyTorch's own tools": """
        from torch.jit.annotations import List
        from torch.overrides import has_torch_function
        torch._C._log_api_usage_once("net")
        with torch.autograd.profiler.record_function("step"):
            out: List[int] = torch.jit._unwrap_optional([1])
        result = [out, has_torch_function((x,)), torch._C._get_tracing_state()]
    """,
    "private steps of attention": """
        q, w, hide = torch.arange(4.0).view(2, 2), torch.arange(12.0).view(6, 2), torch.eye(2) > 0
        result = [F._mha_shape_check(q, q, q, None, hide, 1), F._in_projection_packed(q, q, -q, w),
                  F._canonical_mask(hide, "mask", F._none_or_dtype(None), "other", q.dtype)]
    """,
    "a forked random stream": """
        with torch.random.fork_rng(devices=[]):
            inner = torch.rand(3)
        result = torch.equal(inner, torch.rand(3))
    """,
    "script and compile wrappers": """
        @torch.jit.script
        def double(t: torch.Tensor) -> torch.Tensor:
            return t * 2
        result = [double(x), torch.compile(net, backend="eager", disable=True)(x)]
    """,
}

test_modules = matches_pytorch({name: _NET + code for name, code in MODULES.items()})
