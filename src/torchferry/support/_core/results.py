"""What PyTorch's functions have in common: `out=`, NumPy's argument names, named results."""

import collections
import functools
from typing import Any, Callable, Dict, TypeVar

from .. import _backend as B
from . import views
from .arguments import Sparse, product
from .autocasting import call_autocast, regions
from .errors import refuse

Function = TypeVar("Function", bound=Callable[..., Any])
_NUMPY_NAMES = {
    "axis": "dim",
    "keepdims": "keepdim",
    "a": "input",
    "x": "input",
    "x1": "input",
    "x2": "other",
}


class Size(tuple):
    def __new__(cls, sizes: Any = ()) -> "Size":
        return tuple.__new__(cls, [s if type(s) is int else B.as_size(s) for s in sizes])

    def __getitem__(self, index: Any) -> Any:
        item = tuple.__getitem__(self, index)
        return Size(item) if isinstance(index, slice) else item

    def __add__(self, other: Any) -> Any:
        # The target's own shapes may be lists.
        return Size([*self, *other]) if isinstance(other, (tuple, list)) else NotImplemented

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"

    def numel(self) -> int:
        return product(self)


def named_result(name: str, fields: str) -> Any:
    return collections.namedtuple(name, fields)


def _write_out(out: Any, result: Any) -> Any:
    if isinstance(out, (tuple, list)):
        filled = [_write_out(slot, part) for slot, part in zip(out, result)]
        return type(result)(*filled) if hasattr(result, "_fields") else tuple(filled)
    if B.shape(out) != B.shape(result):
        views.replace_data(out, B.full(B.shape(result), 0, B.dtype(out)))
    return views.write_result(out, result)


def operation(function: Function) -> Function:
    """Marks a function of `torch`: gives it `out=`, and `axis=` and `keepdims=` as aliases."""
    code = getattr(function, "__wrapped__", function).__code__
    own = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    aliases = {alias: name for alias, name in _NUMPY_NAMES.items() if alias not in own}

    def with_keywords(args: Any, kwargs: Dict[str, Any]) -> Any:
        out = kwargs.pop("out", None)
        result = function(*args, **{aliases.get(key, key): v for key, v in kwargs.items()})
        return result if out is None else _write_out(out, result)

    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        if regions.enabled:
            return call_autocast(run, args, kwargs)
        try:
            return with_keywords(args, kwargs) if kwargs else function(*args)
        except (AttributeError, TypeError, ValueError):
            if any(isinstance(arg, Sparse) for arg in args):
                refuse(f"{function.__name__} of a sparse tensor", "call to_dense() first.")
            raise

    return run  # type: ignore[return-value]
