"""`torch.sparse`. A port has no sparse tensors, and these products also take dense ones."""

from ._ops.products import addmm, mm

__all__ = ["addmm", "mm"]
