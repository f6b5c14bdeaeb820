"""Chooses the device natively, since `ferry` would run on the CPU if the device were absent."""

import importlib


def start(target: str, device: str) -> str:
    """Returns the framework's version. Raises if it is the wrong one, or lacks the device."""
    framework = importlib.import_module("mindspore" if target == "mindspore" else "paddle")
    version = str(framework.__version__)
    if target == "mindspore":
        framework.set_device({"cpu": "CPU", "gpu": "GPU", "ascend": "Ascend"}[device])
    elif (target == "fluid") != version.startswith("1."):
        raise SystemExit(f"Paddle {version} is not the target '{target}'.")
    elif target == "paddle":
        framework.set_device("npu" if device == "ascend" else device)
    else:
        fluid = importlib.import_module("paddle.fluid")
        if device == "ascend" or (device == "gpu" and not fluid.is_compiled_with_cuda()):
            raise SystemExit(f"This Paddle {version} has no device '{device}'.")
        fluid.enable_dygraph(fluid.CUDAPlace(0) if device == "gpu" else fluid.CPUPlace())
    return version
