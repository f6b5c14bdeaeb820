"""What models ask about PyTorch's ONNX exporter, which never runs in a port."""

from .._core.namespace import seal as _seal


def is_in_onnx_export() -> bool:
    return False


def register_custom_op_symbolic(
    symbolic_name: str, symbolic_fn: object, opset_version: int
) -> None:
    """Only the exporter would call it."""


_seal(globals())
