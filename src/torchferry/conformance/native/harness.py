"""The harness for native MindSpore. Gradients and a layer's final state are not compared."""

from __future__ import annotations

from typing import Any

import mindspore as ms

PYTORCH_KEYS = {
    "gamma": "weight",
    "beta": "bias",
    "moving_mean": "running_mean",
    "moving_variance": "running_var",
    "embedding_table": "weight",
}


def make_tensor(values: Any, dtype: str) -> Any:
    return ms.Tensor(values, getattr(ms, "bool_" if dtype == "bool" else dtype))


def is_tensor(value: Any) -> bool:
    return isinstance(value, ms.Tensor)


def read(tensor: Any) -> tuple[Any, str, tuple[int, ...]]:
    values = tensor.asnumpy()
    return values, values.dtype.name, tensor.shape


def prepare_layer(layer: Any, state: dict[str, Any], training: bool) -> None:
    for path, parameter in layer.parameters_and_names():
        key = path.rpartition(".")[2]
        values = state[PYTORCH_KEYS.get(key, key)].asnumpy()
        parameter.set_data(ms.Tensor(values.reshape(parameter.shape)))
    layer.set_train(training)


def layer_state(layer: Any) -> dict[str, Any]:
    return {}


layer_parameters = layer_state
