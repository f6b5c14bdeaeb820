"""Switches for CUDA."""

import contextlib as _contextlib
import types as _types
import typing as _typing

matmul = _types.SimpleNamespace(allow_tf32=False, allow_fp16_reduced_precision_reduction=True)


def is_built() -> bool:
    return False


_attention_kernels = {"flash": True, "mem_efficient": True, "math": True, "cudnn": True}


def _switch(kernel: str) -> _typing.Any:
    def enable(enabled: bool) -> None:
        _attention_kernels[kernel] = enabled

    return enable, lambda: _attention_kernels[kernel]


enable_flash_sdp, flash_sdp_enabled = _switch("flash")
enable_mem_efficient_sdp, mem_efficient_sdp_enabled = _switch("mem_efficient")
enable_math_sdp, math_sdp_enabled = _switch("math")
enable_cudnn_sdp, cudnn_sdp_enabled = _switch("cudnn")


@_contextlib.contextmanager
def sdp_kernel(
    enable_flash: bool = True,
    enable_math: bool = True,
    enable_mem_efficient: bool = True,
    enable_cudnn: bool = True,
) -> _typing.Iterator[None]:
    """PyTorch's attention kernels agree in their results, and a port has one."""
    yield
