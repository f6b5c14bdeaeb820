import copy

import numpy as np
import torch
from torch import nn, optim
from torch.optim import swa_utils
from torch.optim.optimizer import register_optimizer_step_post_hook, required


def values(*shape, seed=0, dtype="float32"):
    return torch.tensor(np.random.RandomState(seed).randn(*shape).astype(dtype))


def parameters(dtype="float32"):
    return [nn.Parameter(values(3, 2, dtype=dtype)), nn.Parameter(values(2, seed=1, dtype=dtype))]


def loss_of(params, step=0):
    inputs = values(5, 3, seed=step).to(params[0].dtype)
    return (torch.tanh(inputs @ params[0] + params[1]) - 0.5).pow(2).sum()


def train(optimizer, params, steps=range(5), **zeroing):
    for step in steps:
        optimizer.zero_grad(**zeroing)
        loss_of(params, step).backward()
        optimizer.step()
    return params


def error_of(action):
    try:
        action()
    except Exception as error:
        return type(error).__name__
    return "no error"


def case_groups_are_live():
    params = parameters()
    optimizer = optim.SGD([{"params": params[0], "lr": 0.005}], lr=0.01, momentum=0.9)
    optimizer.add_param_group({"params": [params[1]], "weight_decay": 0.1})
    train(optimizer, params)
    optimizer.param_groups[0]["lr"] = 0.02
    optimizer.state[params[1]]["momentum_buffer"].zero_()
    return train(optimizer, params, set_to_none=False), optimizer.state_dict(), repr(optimizer)


def case_state_and_aliases_are_updated_in_place():
    params = parameters()
    optimizer = optim.AdamW(params, lr=0.1)
    train(optimizer, params)
    held = [
        optimizer.state[params[0]]["exp_avg"],
        params[0].data.t(),
        params[1].detach().expand(2, 2),
    ]
    train(optimizer, params)
    return held


def case_a_parameter_without_a_gradient_stays():
    params, idle = parameters(), nn.Parameter(values(2))
    optimizer = optim.AdamW([*params, idle], lr=0.1)
    train(optimizer, params)
    return idle, len(optimizer.state)


def case_resuming_continues_the_same_path():
    params = parameters()
    first = optim.NAdam([("w", params[0]), ("b", params[1])], lr=0.1)
    train(first, params)
    twins = [nn.Parameter(p.detach().clone()) for p in params]
    second = optim.NAdam(twins)
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    return train(first, params), train(second, twins), second.state_dict()


def case_state_from_an_old_pytorch():
    params = parameters()
    optimizer = optim.Adam(params)
    moments = [{"step": 3, "exp_avg": p.data * 0.1, "exp_avg_sq": p.data**2} for p in params]
    group = {"lr": 0.1, "betas": (0.9, 0.99), "eps": 1e-8, "weight_decay": 0, "params": [71, 9]}
    optimizer.load_state_dict({"state": {71: moments[0], 9: moments[1]}, "param_groups": [group]})
    return train(optimizer, params)


def case_a_deep_copy_is_independent():
    params = parameters()
    optimizer = optim.Adam(params, lr=0.1)
    train(optimizer, params)
    twin = copy.deepcopy(optimizer)
    return train(twin, twin.param_groups[0]["params"]), params


class Lion(optim.Optimizer):
    def __init__(self, params, lr=required, betas=(0.9, 0.99)):
        super().__init__(params, {"lr": lr, "betas": betas})

    @torch.no_grad()
    def step(self, closure=None):
        for group in self.param_groups:
            first, second = group["betas"]
            for p in group["params"]:
                average = self.state[p].setdefault("average", torch.zeros_like(p))
                p.data.mul_(0.99)
                p.add_((average * first + p.grad * (1 - first)).sign_(), alpha=-group["lr"])
                average.mul_(second).add_(p.grad, alpha=1 - second)


def case_a_users_optimizer_with_hooks():
    params, calls = parameters(), []
    optimizer = Lion(params, lr=0.01)
    optimizer.register_step_pre_hook(lambda *_: calls.append("before"))
    with register_optimizer_step_post_hook(lambda *_: calls.append("after")):
        train(optimizer, params, range(2))
    return train(optimizer, params), calls, optimizer.state_dict()


def case_double_and_complex_parameters():
    params = parameters("float64")
    spiral = nn.Parameter(torch.complex(values(3), values(3, seed=1)))
    optimizer = optim.Adam([spiral], lr=0.1)
    for step in range(4):
        spiral.grad = torch.complex(values(3, seed=step), values(3, seed=step + 9))
        optimizer.step()
    return train(optim.Adam(params, lr=0.1), params), spiral


def case_lbfgs():
    found = []
    for options in ({"lr": 0.3}, {"lr": 4, "line_search_fn": "strong_wolfe", "history_size": 3}):
        point, tried = nn.Parameter(torch.tensor([-1.5, 2.0], dtype=torch.float64)), []
        optimizer = optim.LBFGS([point], max_iter=6, **options)

        def closure(point=point, optimizer=optimizer, tried=tried):
            optimizer.zero_grad()
            loss = (1 - point[0]) ** 2 + 10 * (point[1] - point[0] ** 2) ** 2
            loss.backward()
            tried.append(loss.item())
            return loss

        found.append([[optimizer.step(closure) for _ in range(4)], tried, point])
    return found


def case_accumulation_and_clipping():
    params, norms = parameters(), []
    optimizer = optim.SGD(params, lr=0.1)
    for step, order in enumerate([2, 1, "inf", 2.0]):
        optimizer.zero_grad()
        for part in range(3):
            loss_of(params, step * 3 + part).backward()
        norms.append(nn.utils.clip_grad_norm_(iter(params), 10.0**step / 10, order))
        nn.utils.clip_grad_value_(params[1], 0.5)
        optimizer.step()
    return params, norms, nn.utils.clip_grad_norm_([], 1)


def case_clipping_parameters_that_got_one_gradient():
    a, b = nn.Parameter(values(3)), nn.Parameter(values(3, seed=1))
    ((a + b) * values(3, seed=2)).sum().backward()
    nn.utils.clip_grad_norm_([a, b], 0.1)
    return a.grad, b.grad


def case_weight_averaging():
    model = nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2))
    averages = [
        swa_utils.AveragedModel(model),
        swa_utils.AveragedModel(model, multi_avg_fn=swa_utils.get_ema_multi_avg_fn(0.9)),
    ]
    for step in range(3):
        model[0].load_state_dict({"weight": values(2, 3, seed=step), "bias": values(2, seed=step)})
        for average in averages:
            average.update_parameters(model)
    swa_utils.update_bn([values(4, 3, seed=step) for step in range(3)], averages[0])
    return [dict(average.state_dict()) for average in averages]


def case_mistakes():
    params = parameters()
    params[0].grad = torch.full((3, 2), float("nan"))
    return [
        error_of(lambda: optim.SGD([])),
        error_of(lambda: optim.SGD(params[0])),
        error_of(lambda: optim.SGD([params[0] * 2])),
        error_of(lambda: optim.SGD(params, lr=-1)),
        error_of(lambda: optim.SGD(params, nesterov=True)),
        error_of(lambda: optim.Adam(params, betas=(1.0, 0.9))),
        error_of(lambda: optim.Adam([{"params": params}, {"params": params[:1]}])),
        error_of(lambda: optim.Adam(params).load_state_dict(optim.Adam(params[:1]).state_dict())),
        error_of(lambda: Lion(params)),
        error_of(lambda: nn.utils.clip_grad_norm_(params, 1, error_if_nonfinite=True)),
    ]


def case_fused_sgd():
    variants = ({}, {"momentum": 0.9}, {"momentum": 0.9, "nesterov": True})
    return [
        train(optim.SGD(params, lr=0.01, weight_decay=0.1, **options), params)
        for options, params in ((options, parameters()) for options in variants)
    ]
