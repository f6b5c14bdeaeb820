"""The decorator on a function that only PyTorch's ONNX exporter would call."""

from typing import Any


def parse_args(*arg_descriptors: str) -> Any:
    return lambda function: function
