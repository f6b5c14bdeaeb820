"""The calls into PyTorch's C core that only log, or steer its compiler."""

from typing import Any as _Any


def _without_effect(*_: _Any) -> None:
    return None


def _is_tracing() -> bool:
    return False


_log_api_usage_once = _without_effect
_get_tracing_state = _without_effect
_jit_set_profiling_executor = _without_effect
_jit_set_profiling_mode = _without_effect
_jit_set_texpr_fuser_enabled = _without_effect
_jit_set_nvfuser_enabled = _without_effect
_jit_override_can_fuse_on_cpu = _without_effect
_jit_override_can_fuse_on_gpu = _without_effect
