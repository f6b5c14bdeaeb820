import copy
import warnings

import torch
from torch.optim import lr_scheduler as lr
from torch.optim.swa_utils import SWALR

warnings.simplefilter("ignore")


class Warmup(lr._LRScheduler):
    def get_lr(self):
        return [base * min(1, self._step_count / 4) for base in self.base_lrs]


RESUMABLE = {
    "lambda": lambda o, **k: lr.LambdaLR(o, [lambda e: 0.9**e, lambda e: 1 / (2 + e)], **k),
    "multiplicative": lambda o, **k: lr.MultiplicativeLR(o, lambda e: 0.9, **k),
    "step": lambda o, **k: lr.StepLR(o, 3, 0.5, **k),
    "multistep": lambda o, **k: lr.MultiStepLR(o, [0, 2, 6, 6], 0.5, **k),
    "constant": lambda o, **k: lr.ConstantLR(o, 0.25, 6, **k),
    "linear": lambda o, **k: lr.LinearLR(o, 0.1, 0.9, 8, **k),
    "exponential": lambda o, **k: lr.ExponentialLR(o, 0.8, **k),
    "polynomial": lambda o, **k: lr.PolynomialLR(o, 9, 2.0, **k),
    "cosine": lambda o, **k: lr.CosineAnnealingLR(o, 7, 0.01, **k),
    "restarts": lambda o, **k: lr.CosineAnnealingWarmRestarts(o, 3, 2, 0.01, **k),
    "even restarts": lambda o, **k: lr.CosineAnnealingWarmRestarts(o, 4, **k),
    "cyclic": lambda o, **k: lr.CyclicLR(o, 0.1, [0.5, 0.7], 3, 2, "triangular2", **k),
    "cyclic range": lambda o, **k: lr.CyclicLR(o, 0.1, 0.5, 2, mode="exp_range", gamma=0.9, **k),
    "cyclic own": lambda o, **k: lr.CyclicLR(o, 0.1, 0.5, 2, scale_fn=lambda x: 1 / x, **k),
    "one cycle": lambda o, **k: lr.OneCycleLR(o, [0.5, 1.0], 30, **k),
    "three phases": lambda o, **k: lr.OneCycleLR(
        o, 1.0, None, 6, 5, 0.2, "linear", three_phase=True, **k
    ),
    "swa": lambda o, **k: SWALR(o, 0.05, 8, **k),
    "own": Warmup,
}
COMBINED = {
    "sequential": lambda o: lr.SequentialLR(
        o, [lr.LinearLR(o, 0.1, 1, 3), lr.CosineAnnealingLR(o, 5), lr.ExponentialLR(o, 0.5)], [3, 7]
    ),
    "sequential restarts": lambda o: lr.SequentialLR(
        o, [lr.ConstantLR(o, 0.1, 2), lr.CosineAnnealingWarmRestarts(o, 4)], [2]
    ),
    "chained": lambda o: lr.ChainedScheduler([lr.ConstantLR(o, 0.5, 4), lr.StepLR(o, 2)]),
    "nested": lambda o: lr.SequentialLR(
        o, [lr.ChainedScheduler([lr.LinearLR(o), lr.ExponentialLR(o, 0.9)]), lr.StepLR(o, 2)], [4]
    ),
}


def optimizer(kind=torch.optim.SGD, rate=0.4, **options):
    groups = [{"params": torch.zeros(1, requires_grad=True), "lr": r} for r in (rate, 1.0)]
    return kind(groups, **(options or {"momentum": 0.9}))


def settings(scheduler):
    groups = scheduler.optimizer.param_groups
    return [[float(g["lr"]), g.get("momentum"), g.get("betas")] for g in groups]


def curve(scheduler, steps=20):
    points = [settings(scheduler)]
    for _ in range(steps):
        scheduler.step()
        points.append(settings(scheduler) + [float(rate) for rate in scheduler.get_last_lr()])
    return points


def case_curves_and_saved_state():
    found = {}
    for name, make in {**RESUMABLE, **COMBINED}.items():
        scheduler = make(optimizer())
        found[name] = [curve(scheduler), dict(sorted(scheduler.state_dict().items()))]
    return found


def case_momentum_of_adam():
    names = ("cyclic", "one cycle")
    return [curve(RESUMABLE[name](optimizer(torch.optim.Adam, eps=1e-6))) for name in names]


def case_a_rate_set_by_hand():
    found = {}
    for name, make in RESUMABLE.items():
        scheduler = make(optimizer())
        curve(scheduler, 2)
        scheduler.optimizer.param_groups[0]["lr"] = 0.123
        found[name] = curve(scheduler, 8)
    return found


def case_resuming_from_state():
    found = {}
    for name, make in {**RESUMABLE, **COMBINED}.items():
        first, second = make(optimizer()), make(optimizer())
        curve(first, 5)
        second.optimizer.load_state_dict(first.optimizer.state_dict())
        second.load_state_dict(copy.deepcopy(first.state_dict()))
        found[name] = curve(second, 8)
    return found


def case_resuming_from_last_epoch():
    found = {}
    for name, make in RESUMABLE.items():
        first = make(optimizer())
        curve(first, 5)
        found[name] = curve(make(first.optimizer, last_epoch=5), 8)
    return found


def case_jumping_to_an_epoch():
    found = {}
    for name, make in RESUMABLE.items():
        scheduler, found[name] = make(optimizer()), []
        for epoch in (4, 1, 11, 9.5 if "restarts" in name else 9, None):
            scheduler.step(epoch)
            found[name].append(settings(scheduler))
    return found


def case_a_rate_that_is_a_tensor():
    rate = torch.tensor(0.4)
    return curve(lr.CosineAnnealingLR(optimizer(rate=rate), 5), 4), rate


def case_plateau():
    found = []
    for options in ({"min_lr": [0.1, 0]}, {"mode": "max", "threshold_mode": "abs", "cooldown": 2}):
        scheduler = lr.ReduceLROnPlateau(
            optimizer(), factor=0.5, patience=1, threshold=0.1, **options
        )
        for metric in [5, 4, 3.9, 3.8, 3, 3, 3, 3.05, 3, 6, 6, 6, 6, 6, 6]:
            scheduler.step(torch.tensor(metric))
            found.append(settings(scheduler))
        found.append(dict(sorted(scheduler.state_dict().items())))
    return found
