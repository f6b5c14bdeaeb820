"""What attaches to the dispatch point: the `meta` device, default devices and subclasses."""

from targets_under_test import matches_pytorch

_RAISES = """
        def raises(call):
            try:
                call()
            except (RuntimeError, TypeError):
                return True
            return False
"""
_NET = """
        def net():
            return nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(),
                                 nn.Linear(16, 5), nn.LayerNorm(5), nn.Dropout())
"""
CASES = {
    "a model on meta gives shapes, and no values": _RAISES
    + _NET
    + """
        with torch.device("meta"):
            model, x = net(), torch.randn(2, 3, 4, 4)
            real = torch.ones(2, device="cpu")
        y = model(x)
        result = [list(y.shape), y.is_meta, str(y.device), y.requires_grad, real, torch.ones(1)]
        result += [[t.device.type, list(t.shape)] for t in model.state_dict().values()]
        result += [t.is_meta for t in (x.data, x[0], x.T.double(), x.max(1).indices, x + 1,
                                       x.new_ones(2), torch.zeros_like(x), real.to(x),
                                       torch.cat([x, x]), torch.empty_like(x))]
        one = y.detach().sum()
        result += [raises(call) for call in (
            one.item, one.tolist, one.numpy, one.cpu, y.nonzero, lambda: float(one),
            lambda: bool(one), lambda: real.copy_(one), lambda: np.asarray(one),
        )]
    """,
    "a model on meta takes weights": _NET
    + """
        import copy
        source = net().eval()
        for n, tensor in enumerate(source.parameters()):
            tensor.data = (torch.arange(tensor.numel()) + n).float().sin().view(tensor.shape)
        with torch.device("meta"):
            assigned = net().eval()
        emptied = copy.deepcopy(assigned).double().float()
        result = [t.is_meta for t in (*emptied.parameters(), *emptied.buffers())]
        assigned.load_state_dict(source.state_dict(), assign=True)
        emptied.to_empty(device="cpu").load_state_dict(source.state_dict())
        for model in (assigned, emptied):
            y = model(torch.arange(96.0).cos().view(2, 3, 4, 4))
            y[0, 0].backward()
            result += [y, model[4].weight.grad, type(model[4].weight) is nn.Parameter]
        result += [t.is_meta for t in source.to("meta").parameters()]
    """,
    "meta leaves the random stream alone": """
        torch.manual_seed(1); first = torch.rand(3)
        torch.manual_seed(1); nn.Linear(3, 3, device="meta"); torch.randn(4, device="meta")
        torch.set_default_device("meta")
        inside = [str(torch.get_default_device()), torch.arange(3).is_meta, torch.Tensor(2).is_meta]
        torch.set_default_device(None)
        result = [torch.equal(first, torch.rand(3)), inside, torch.arange(3)]
    """,
    "results keep a subclass, and gradients pass": """
        import copy
        class Marked(torch.Tensor):
            def new_empty(self, size):
                return torch.empty(size).as_subclass(Marked)
            def doubled(self):
                return self * 2
            def sum(self, *args):
                return super().sum(*args) + 100
            def max(self, dim):
                return super().max(dim).values
        leaf = torch.arange(6.0).view(2, 3).requires_grad_()
        x = leaf.as_subclass(Marked)
        found = [x + 1, 1 - x, leaf * x, torch.cat([leaf, x]), x[0], x.T, F.relu(x), x.doubled(),
                 x.split(1)[0], torch.sort(x).values, x.max(1), x.as_subclass(torch.Tensor),
                 F.linear(x, nn.Parameter(torch.ones(1, 3))), Marked([1.0, 2.0])]
        (x.doubled() ** 2).sum().backward()
        plain = torch.zeros(2); alias = plain.as_subclass(Marked); alias += 1; alias.note = "kept"
        twin = copy.deepcopy(alias); twin.mul_(3)
        result = [[type(t) is Marked for t in found], found, leaf.grad, x.sum(), plain, twin,
                  twin.note, isinstance(x, torch.Tensor), issubclass(Marked, torch.Tensor),
                  list(x.shape), x.size(1), type(twin).__name__]
    """,
    "__torch_function__ sees each public call once": """
        calls = []
        class Logged(torch.Tensor):
            @staticmethod
            def __new__(cls, data):
                return torch.Tensor._make_subclass(cls, data)
            @classmethod
            def __torch_function__(cls, func, types, args=(), kwargs=None):
                if func is torch.mean:
                    return "mine"
                if func in (torch.softmax, F.cross_entropy, torch.Tensor.clone, torch.stack):
                    calls.append([func.__name__, len(args), cls in types])
                with torch._C.DisableTorchFunctionSubclass():
                    return func(*args, **(kwargs or {}))
        def use(x):
            return [torch.softmax(x, 1), F.cross_entropy(x, torch.tensor([0, 1])), x.clone(),
                    torch.stack([torch.ones(2, 2), x]), x.mean()]
        x = Logged(torch.eye(2))
        found = use(x)
        result = [found, [type(t) is Logged for t in found], calls, torch.mean(x)]
    """,
    "a subclass of Parameter": """
        import copy
        class Scaled(nn.Parameter):
            def __new__(cls, data, requires_grad=True):
                self = super().__new__(cls, data, requires_grad)
                self.no_decay = True
                return self
            def max(self, dim):
                return super().max(dim).indices
        class Doubling(nn.Parameter):
            @classmethod
            def __torch_function__(cls, func, types, args=(), kwargs=None):
                with torch._C.DisableTorchFunctionSubclass():
                    result = func(*args, **(kwargs or {}))
                    return result * 2 if func is F.linear else result
        first, second = nn.Linear(2, 2, bias=False), nn.Linear(2, 1, bias=False)
        first.weight, second.weight = Scaled(torch.eye(2)), Doubling(torch.ones(1, 2))
        y = second(first(torch.arange(2.0))); y.sum().backward()
        torch.optim.SGD([first.weight, second.weight], lr=0.1).step()
        twin = copy.deepcopy(first).weight
        result = [y, first.weight, second.weight.grad, twin.no_decay, type(twin) is Scaled,
                  twin.max(1), type(first.weight * 2) is torch.Tensor]
    """,
    "a TorchFunctionMode sees calls on plain tensors": """
        class NoNoise(torch.overrides.TorchFunctionMode):
            def __torch_function__(self, func, types, args=(), kwargs=None):
                return torch.ones(*args) if func is torch.randn else func(*args, **(kwargs or {}))
        with NoNoise():
            inside = torch.randn(3) * 2
        result = [inside, bool((torch.randn(3) != 1).all())]
    """,
    "PyTorch as a Python object": """
        import copy, pickle, types
        from collections.abc import Iterable
        class Holder:
            act, other = torch.tanh, F.gelu
        x, version = torch.arange(3.0), torch.__version__
        result = [
            Holder().act(x), Holder().other(x), isinstance(F.relu, types.FunctionType),
            pickle.loads(pickle.dumps([F.relu, torch.sin, torch.special.i1]))
            == copy.deepcopy([F.relu, torch.sin, torch.special.i1]),
            [torch.sin.__name__, F.max_pool1d.__name__], isinstance(x, Iterable),
            [str(x.dtype), repr(torch.long), f"{x.half().dtype}", str([torch.bool])],
            [version >= "2.4", version < "2.4.1", version > (2, 9), version < "10", version == "x"],
            ["torch" in str(type(each)) for each in (x, nn.Parameter(x), nn.ReLU(), np.ones(1))],
            [version > "2.13.0rc1", version.split(".")[:2], version != "2.4"],
        ]
    """,
}

test_matches_pytorch = matches_pytorch(CASES, atol=1e-5)
