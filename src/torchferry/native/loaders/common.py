"""Loads PyTorch's weights into a model with the same structure, converted or written by hand.

    import torch_weights
    torch_weights.load(model, "weights.safetensors")

Weights are renamed and transposed by the type of the layer that holds them.
"""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from torchferry.native.loaders.paddle import assign, slots


class Keys(NamedTuple):
    """PyTorch's keys that the model has and the state lacks, and the other way round."""

    missing_keys: list[str]
    unexpected_keys: list[str]


def load(model: Any, state: Any, strict: bool = True) -> Keys:
    """`state` is a .safetensors or .npz file, or a dict of NumPy arrays under PyTorch's keys.

    Nothing is changed if a shape is wrong, or if `strict` is set and the keys differ.
    """
    arrays = state if isinstance(state, Mapping) else read(os.fspath(state))
    found = {key: (tensor, is_transposed) for key, tensor, is_transposed in slots(model, arrays)}
    # A weight that two layers share needs only one of its keys.
    filled = {id(tensor) for key, (tensor, _) in found.items() if key in arrays}
    keys = Keys(
        [key for key, (tensor, _) in found.items() if id(tensor) not in filled],
        [key for key in arrays if key not in found and not key.endswith("num_batches_tracked")],
    )
    if strict and any(keys):
        raise KeyError(f"missing keys: {keys.missing_keys}; unexpected: {keys.unexpected_keys}")
    values = []
    for key, (tensor, is_transposed) in found.items():
        if key in arrays:
            array = np.asarray(arrays[key])
            values.append((tensor, fitted(key, array.T if is_transposed else array, tensor.shape)))
    for tensor, array in values:
        assign(tensor, array)
    return keys


def fitted(key: str, array: np.ndarray, shape: Any) -> np.ndarray:
    """A layer may store a weight flat, or with other axes of size 1."""
    if [size for size in shape if size != 1] not in ([array.size], list(array.squeeze().shape)):
        raise ValueError(f"{key} has the shape {array.shape}, and the model needs {tuple(shape)}")
    return array.reshape(tuple(shape)).copy()


def read(path: str) -> Mapping[str, np.ndarray]:
    if path.endswith(".npz"):
        with np.load(path) as archive:
            return dict(archive)
    if path.endswith(".safetensors"):
        from safetensors.numpy import load_file

        return load_file(path)
    raise ValueError(
        f"{path} is neither .safetensors nor .npz."
        f" Convert it first: torchferry weights {path} -o weights.safetensors"
    )
