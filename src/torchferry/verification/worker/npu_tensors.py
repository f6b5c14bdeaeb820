"""Tensors on a stand-in `npu` device, whose memory and kernels are the CPU's.

PyTorch sees a real device of that name, so a tensor left on the wrong one is an error here as it
would be on Ascend. The numbers are the CPU's, and say nothing of Ascend's.
"""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten
CPU_KERNELS = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
# These accept a CPU tensor beside a device's, after their first argument.
TAKE_CPU_TOO = {
    "index",
    "index_put",
    "index_put_",
    "_index_put_impl_",
    "_pack_padded_sequence",
    "_ctc_loss",
    "_ctc_loss_backward",
}
CROSS_DEVICES = {"copy_", "_foreach_copy_", "is_same_size"}


def is_npu(value: Any) -> bool:
    return bool(value.device.type == "npu")


def device_storage(host: Any) -> Any:
    storage = torch._C._construct_storage_from_data_pointer(
        host.data_ptr(), torch.device("npu", 0), host.nbytes()
    )
    storage.host = host
    return storage


def _point(tensor: Any, storage: Any, like: Any) -> Any:
    layout = (like.storage_offset(), like.shape, like.stride())
    aten.set_.source_Storage_storage_offset.redispatch(CPU_KERNELS, tensor, storage, *layout)
    torch._C._set_conj(tensor, like.is_conj())
    torch._C._set_neg(tensor, like.is_neg())
    return tensor


def to_host(tensor: Any) -> Any:
    """The CPU tensor that shares this one's memory."""
    return _point(
        torch.empty(0, dtype=tensor.dtype, device="cpu"), tensor.untyped_storage().host, tensor
    )


def to_device(host: Any, storage: Any = None) -> Any:
    tensor = torch._C._acc.create_empty_tensor((0,), host.dtype)
    return _point(
        tensor, device_storage(host.untyped_storage()) if storage is None else storage, host
    )


class NpuMode(TorchDispatchMode):
    """Runs each operation that touches the device on the CPU tensors behind its operands."""

    was_used = False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Nothing is compiled here, and importing the compiler takes seconds.

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return run(func, args, kwargs or {})


def run(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    asked = kwargs.get("device")
    wants_npu = torch.device(asked).type == "npu" if asked else any(map(is_npu, tensors))
    name = func.overloadpacket.__name__
    if not wants_npu and not any(map(is_npu, tensors)):
        return func(*args, **kwargs)
    if name == "_has_compatible_shallow_copy_type":
        return True
    if name == "set_":
        return func.redispatch(CPU_KERNELS, *args, **kwargs)
    NpuMode.was_used = True
    _check_devices(func, name, tensors)
    hosts = {id(t): to_host(t) if is_npu(t) else t for t in tensors}
    host_args, host_kwargs = tree_map_only(torch.Tensor, lambda t: hosts[id(t)], (args, kwargs))
    result = func(
        *host_args, **({**host_kwargs, "device": "cpu"} if asked and wants_npu else host_kwargs)
    )
    operands = {id(hosts[id(t)]): t for t in tensors}
    storages = {id(t.untyped_storage().host): t.untyped_storage() for t in tensors if is_npu(t)}

    def back(host: Any) -> Any:
        storage = storages.get(id(host.untyped_storage()))
        operand = operands.get(id(host))
        if operand is None or not func._schema.is_mutable:
            return to_device(host, storage) if wants_npu else host
        if is_npu(operand):  # It was written in place, and may have a new shape.
            fits = storage is not None and storage.nbytes() == host.untyped_storage().nbytes()
            _point(operand, storage if fits else device_storage(host.untyped_storage()), host)
        return operand

    if name == "_pack_padded_sequence":
        return back(result[0]), result[1]
    if name == "_to_copy" and result is hosts[id(args[0])]:
        result = result.clone()
    return tree_map_only(torch.Tensor, back, result)


def _check_devices(func: Any, name: str, tensors: list[Any]) -> None:
    strays = [t for t in tensors if not is_npu(t) and t.dim()]
    if name in CROSS_DEVICES or (name in TAKE_CPU_TOO and is_npu(tensors[0])):
        return
    if strays and any(map(is_npu, tensors)):
        raise RuntimeError(
            "Expected all tensors to be on the same device, but found at least two devices,"
            f" npu:0 and {strays[0].device}, in {func}"
        )


def _lstm_cell(
    gates: Any, hidden: Any, cell: Any, bias: Any = None, hidden_bias: Any = None
) -> Any:
    total = gates + hidden if bias is None else gates + hidden + bias + hidden_bias
    enter, forget, update, leave = total.chunk(4, 1)
    cell = forget.sigmoid() * cell + enter.sigmoid() * update.tanh()
    return leave.sigmoid() * cell.tanh(), cell, total


def _gru_cell(
    gates: Any, hidden: Any, state: Any, bias: Any = None, hidden_bias: Any = None
) -> Any:
    if bias is not None:
        gates, hidden = gates + bias, hidden + hidden_bias
    own, past = gates.chunk(3, 1), hidden.chunk(3, 1)
    new = (own[2] + (own[0] + past[0]).sigmoid() * past[2]).tanh()
    return new + (own[1] + past[1]).sigmoid() * (state - new), gates


def _kernel(func: Any, *args: Any, **kwargs: Any) -> Any:
    with _disable_current_modes():
        return run(func, args, kwargs)


def register_kernels() -> list[Any]:
    """The kernels last for as long as the returned libraries do."""
    operators, fallbacks = torch.library.Library("aten", "IMPL"), torch.library.Library("_", "IMPL")
    # `torch.tensor`, `repr` and `torch.save` work out of any mode's sight.
    fallbacks.fallback(_kernel, "PrivateUse1")
    for func in (aten.empty.memory_format, aten.empty_strided.default, aten.copy_.default):
        operators.impl(func, functools.partial(_kernel, func), "PrivateUse1")
    # As under torch_npu, `Module.to` then moves each parameter in place, and ties hold.
    for key in ("PrivateUse1", "AutogradPrivateUse1"):
        operators.impl("_has_compatible_shallow_copy_type", lambda first, second: True, key)
    # Off the CPU, recurrent layers call fused cells that the CPU does not have.
    operators.impl("_thnn_fused_lstm_cell", _lstm_cell, "AutogradPrivateUse1")
    operators.impl("_thnn_fused_gru_cell", _gru_cell, "AutogradPrivateUse1")
    fallbacks.fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")
    return [operators, fallbacks]
