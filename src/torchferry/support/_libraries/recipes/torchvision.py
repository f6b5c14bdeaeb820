"""torchvision's compiled operators are in the runtime's `ops` package."""

from typing import Any

from ... import library


def _trust_operators(extension: Any) -> None:
    # `_has_ops` stays false while torchvision is imported. It would register gradients that call
    # more compiled code, and the runtime's operators have their own.
    extension._assert_has_ops = lambda: None
    # Quantized tensors are not ported, but torchvision describes this operator as it is imported.
    library.define("torchvision::qnms", "(Tensor dets, Tensor scores, float limit) -> Tensor")


def _finish(torchvision: Any) -> None:
    torchvision.extension._has_ops = torchvision.io.image._has_image_ops = lambda: True


PATCHES = {"torchvision.extension": _trust_operators, "torchvision": _finish}
