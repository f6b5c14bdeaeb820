import warnings

import numpy as np
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint, checkpoint_sequential

warnings.simplefilter("ignore")


def values(*shape, seed=0):
    return torch.tensor(np.random.RandomState(seed).randn(*shape).astype("float32"))


def block(*middle):
    model = nn.Sequential(nn.Linear(4, 4), *middle, nn.Tanh(), nn.Linear(4, 4))
    for seed, parameter in enumerate(model.parameters()):
        parameter.data.copy_(values(*parameter.shape, seed=seed) / 2)
    return model


def gradients(model, run):
    model.zero_grad()
    x = values(6, 4).requires_grad_()
    torch.manual_seed(1)
    run(x).sin().sum().backward()
    return [x.grad, *[p.grad.clone() for p in model.parameters()], torch.rand(1)]


def case_dropout_is_drawn_again_the_same():
    model = block(nn.Dropout(0.5))
    plain, found = gradients(model, model), []
    for reentrant in (True, False):
        again = gradients(model, lambda x, r=reentrant: checkpoint(model, x, use_reentrant=r))
        found.append(all(map(torch.allclose, plain, again)))
    return found


def case_the_function_runs_again():
    found = []
    for reentrant in (True, False):
        model = block(nn.BatchNorm1d(4))
        grads = gradients(model, lambda x, m=model, r=reentrant: checkpoint_sequential(m, 2, x, r))
        found.append([grads[0], model[1].running_mean, model[1].num_batches_tracked])
    return found


def case_captured_tensors_keywords_and_nesting():
    model, kept = block(), []
    captured = model[0].weight * 2

    def inner(x, scale):
        kept.append((x @ captured).exp().mean())
        return {"out": checkpoint(model, x * scale, use_reentrant=False).cos()}

    output = checkpoint(inner, values(3, 4), scale=0.5, use_reentrant=False)["out"]
    return torch.autograd.grad(output.sum() + kept[0], list(model.parameters()))


def case_autocast_is_restored():
    model, seen = block(), []

    def run(x):
        seen.append(torch.is_autocast_enabled("cpu"))
        return model(x).float()

    with torch.autocast("cpu"):
        output = checkpoint(run, values(2, 4).requires_grad_(), use_reentrant=True)
    output.sum().backward()
    return seen


def case_data_parallel_on_one_device():
    model = nn.DataParallel(block())
    return model(values(2, 4)), list(model.state_dict())
