"""All that the worker asks of a framework, written for PyTorch.

The reference imports this file, and a target gets it through the converter. So the worker knows
no target, and sees tensors as a user's converted code does.
"""

from __future__ import annotations

from typing import Any

import torch


def make_tensor(values: Any, dtype: str) -> torch.Tensor:
    tensor = torch.tensor(values)
    return tensor if dtype == values.dtype.name else tensor.to(getattr(torch, dtype))


def is_tensor(value: Any) -> bool:
    return isinstance(value, torch.Tensor)


def read(tensor: torch.Tensor) -> tuple[Any, str, tuple[int, ...]]:
    """The values as a NumPy array, the name of the dtype, and the shape."""
    spelled = str(tensor.dtype).lower().split(".")[-1].replace("bf16", "bfloat16")
    beyond_numpy = spelled.startswith(("bfloat16", "float8", "complex32"))
    plain = tensor.detach().cpu()
    if "sparse" in str(getattr(tensor, "layout", "")):
        values, name, shape = read(plain.to_dense())
        return values, f"sparse {name}", shape
    if spelled.startswith("complex"):  # The copy applies a pending conjugation.
        plain = (plain.to(torch.complex64) if beyond_numpy else plain).clone()
    elif beyond_numpy:
        plain = plain.float()
    values = plain.numpy()
    return values, spelled if beyond_numpy else values.dtype.name, tuple(tensor.shape)


def track(tensor: torch.Tensor, wanted: bool = True) -> None:
    tensor.requires_grad_(wanted)


def is_tracked(tensor: torch.Tensor) -> bool:
    return tensor.requires_grad


def clone(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.clone()


def as_real(tensor: torch.Tensor) -> torch.Tensor:
    return torch.view_as_real(tensor)


def backward(outputs: list[torch.Tensor], weights: list[torch.Tensor], inputs: Any) -> None:
    terms = [torch.sum(output * weights[index]) for index, output in enumerate(outputs)]
    sum(terms[1:], terms[0]).backward(inputs=inputs)


def gradient(tensor: torch.Tensor) -> Any:
    return tensor.grad


def prepare_layer(layer: Any, state: dict[str, Any], training: bool) -> None:
    layer.load_state_dict(state)
    layer.train(training)


def layer_state(layer: Any) -> dict[str, Any]:
    return layer.state_dict()


def layer_parameters(layer: Any) -> dict[str, Any]:
    return dict(layer.named_parameters())


def seed(value: int) -> None:
    torch.manual_seed(value)
