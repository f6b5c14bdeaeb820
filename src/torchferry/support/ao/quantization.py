"""The newer spelling of `torch.quantization`."""

from ..quantization import DeQuantStub, QuantStub

__all__ = ["DeQuantStub", "QuantStub"]
