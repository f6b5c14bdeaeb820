"""Preparing modules for the transforms."""

from typing import Any, Dict, Sequence, Tuple

from .. import _backend as B
from .._ops.joining import stack
from .._tensor.gradients import requires_grad_
from ..nn.modules.batchnorm import _BatchNorm

_State = Dict[str, B.Tensor]


def _stacked(states: Sequence[_State]) -> _State:
    def leaf(name: str) -> B.Tensor:
        members = [state[name] for state in states]
        flags = set(map(B.requires_grad, members))
        if len(flags) > 1:
            raise RuntimeError(f"Expected {name} from each model to have the same .requires_grad")
        return requires_grad_(stack([B.detach(member) for member in members]), flags.pop())

    return {name: leaf(name) for name in states[0]}


def stack_module_state(models: Sequence[Any]) -> Tuple[_State, _State]:
    if len({(type(model), model.training) for model in models}) != 1:
        raise RuntimeError("stack_module_state: Expected models of one class, all in one mode.")
    parameters = _stacked([dict(model.named_parameters()) for model in models])
    return parameters, _stacked([dict(model.named_buffers()) for model in models])


def replace_all_batch_norm_modules_(root: Any) -> Any:
    for module in root.modules():
        if isinstance(module, _BatchNorm) and module.track_running_stats:
            module.running_mean = module.running_var = module.num_batches_tracked = None
            module.track_running_stats = False
    return root
