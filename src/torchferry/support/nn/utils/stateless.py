"""Calling a module with other tensors in the place of its own."""

from typing import Any, Dict, Optional

from ... import _backend as B
from ..._base.errors import refuse


def functional_call(
    module: Any,
    parameters_and_buffers: Any,
    args: Any = None,
    kwargs: Optional[Dict[str, Any]] = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    several = isinstance(parameters_and_buffers, (tuple, list))
    given: Dict[str, B.Tensor] = {}
    for part in parameters_and_buffers if several else [parameters_and_buffers]:
        given.update(part)
    slots = {
        f"{path}.{name}".lstrip("."): (table, name, table[name])
        for path, owner in module.named_modules(remove_duplicate=False)
        for table in (owner._parameters, owner._buffers)
        for name in table
    }
    unknown = sorted(given.keys() - slots.keys())
    if tie_weights:
        by_identity = {id(slots[key][2]): given[key] for key in given.keys() & slots.keys()}
        for key, (_, _, own) in slots.items():
            if own is not None and id(own) in by_identity:
                given.setdefault(key, by_identity[id(own)])
    missing = [key for key, slot in slots.items() if key not in given and slot[2] is not None]
    if strict and (unknown or missing):
        raise RuntimeError(f"Unexpected key(s): {unknown}. Missing key(s): {missing}.")
    if unknown:
        refuse("functional_call", f"{unknown} are no parameters or buffers. Register them first.")
    positional = () if args is None else args if isinstance(args, tuple) else (args,)
    try:
        for key, tensor in given.items():
            slots[key][0][slots[key][1]] = tensor
        return module(*positional, **(kwargs or {}))
    finally:
        for table, name, own in map(slots.__getitem__, given):
            table[name] = own
