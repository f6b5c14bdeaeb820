"""The calls into PyTorch's C core that libraries make. Most only log, or steer its compiler."""

from typing import Any as _Any

from .._core import devices as _devices
from .._core.grad_mode import set_grad_enabled
from .._core.namespace import seal as _seal
from .._core.overriding import DisableTorchFunction, DisableTorchFunctionSubclass
from .._core.overriding import declined as _disabled_torch_function_impl
from ..cuda.accelerator import is_available as _has_accelerator
from .dispatch_keys import DispatchKey, DispatchKeySet, _ExcludeDispatchKeyGuard


def _without_effect(*_: _Any) -> None:
    return None


def _is_tracing() -> bool:
    return False


def _get_accelerator() -> _devices.device:
    return _devices.device("cuda" if _has_accelerator() else "cpu")


def _get_privateuse1_backend_name() -> str:
    return "privateuseone"


_log_api_usage_once = _without_effect
_get_tracing_state = _without_effect
_jit_set_profiling_executor = _without_effect
_jit_set_profiling_mode = _without_effect
_jit_set_texpr_fuser_enabled = _without_effect
_jit_set_nvfuser_enabled = _without_effect
_jit_override_can_fuse_on_cpu = _without_effect
_jit_override_can_fuse_on_gpu = _without_effect
_cuda_clearCublasWorkspaces = _without_effect

_seal(globals())
