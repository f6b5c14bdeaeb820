"""PyTorch's private helpers, on which other people's optimizers are built."""

import functools
from typing import Any, Callable, Dict, List, Sequence, Tuple

from .. import _backend as B
from .._core import devices
from .._core.arguments import is_tensor
from .._core.grad_mode import set_grad_enabled


def _get_value(x: Any) -> Any:
    return B.to_numpy(x).item() if is_tensor(x) else x


def _default_to_fused_or_foreach(
    params: Any, differentiable: bool, use_fused: bool = False
) -> Tuple[bool, bool]:
    """Neither, as for PyTorch's tensors on the CPU: here they would only be the same loop."""
    return False, False


def _get_capturable_supported_devices(supports_xla: bool = True) -> List[str]:
    return ["cuda", "xpu", "hpu", "privateuseone"] + ["xla"] * supports_xla


def _use_grad_for_differentiable(func: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(func)
    def step(self: Any, *args: Any, **kwargs: Any) -> Any:
        with set_grad_enabled(self.defaults["differentiable"]):
            return func(self, *args, **kwargs)

    return step


class Internals:
    def _accelerator_graph_capture_health_check(self) -> None:
        """It guards the capture of a CUDA graph, which a port never starts."""

    _cuda_graph_capture_health_check = _accelerator_graph_capture_health_check

    @staticmethod
    def _group_tensors_by_device_and_dtype(
        tensorlistlist: Sequence[Sequence[Any]], with_indices: bool = False
    ) -> Dict[Any, Any]:
        places: Dict[Any, List[int]] = {}
        for place, x in enumerate(tensorlistlist[0]):
            places.setdefault((devices.device_of(x), B.dtype(x)), []).append(place)
        return {
            key: (
                [[tensors[i] for i in group] if tensors else [] for tensors in tensorlistlist],
                group if with_indices else [],
            )
            for key, group in places.items()
        }
