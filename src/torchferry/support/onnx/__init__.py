"""What models ask about PyTorch's ONNX exporter, which never runs in a port."""

from .._core.namespace import seal as _seal


def is_in_onnx_export() -> bool:
    return False


_seal(globals())
