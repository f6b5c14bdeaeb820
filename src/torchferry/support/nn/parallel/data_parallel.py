"""`DataParallel`, on one device. The wrapper stays, since checkpoints have its "module." keys."""

import warnings
from typing import Any

from ... import _backend as B
from ..._core import devices
from ..._core.arguments import is_tensor
from ..modules.module import Module


def _moved(value: Any, device: Any) -> Any:
    if is_tensor(value):
        return devices.place(value, device)
    if type(value) in (list, tuple):
        return type(value)(_moved(item, device) for item in value)
    if type(value) is dict:
        return {name: _moved(item, device) for name, item in value.items()}
    return value


class DataParallel(Module):
    def __init__(
        self, module: Any, device_ids: Any = None, output_device: Any = None, dim: int = 0
    ) -> None:
        super().__init__()
        count = B.accelerator_count()
        self.device_ids = list(range(count) if device_ids is None else device_ids) if count else []
        self.module, self.output_device, self.dim = module, output_device, dim
        if len(self.device_ids) > 1:
            warnings.warn(
                "DataParallel runs the whole batch on its first device, so batch statistics span "
                "all of it. Use DistributedDataParallel for more devices.",
                stacklevel=2,
            )
        if self.device_ids:
            module.to(devices.device(self.device_ids[0]))

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if not self.device_ids:
            return self.module(*inputs, **kwargs)
        inputs, kwargs = _moved((inputs, kwargs), self.device_ids[0])
        return _moved(self.module(*inputs, **kwargs), self.output_device)


def data_parallel(
    module: Any,
    inputs: Any,
    device_ids: Any = None,
    output_device: Any = None,
    dim: int = 0,
    module_kwargs: Any = None,
) -> Any:
    inputs = inputs if isinstance(inputs, tuple) else () if inputs is None else (inputs,)
    return DataParallel(module, device_ids, output_device, dim)(*inputs, **(module_kwargs or {}))
