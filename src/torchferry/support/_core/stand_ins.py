"""Tensors that the target cannot hold. Objects of the runtime stand in, and answer every call."""

import functools
from typing import Any, Callable, Dict, NoReturn, Sequence

from .._base.errors import refuse
from .modes import Mode, Proceed, operands
from .operations import methods

_OPERATORS = """
    add radd sub rsub mul rmul truediv rtruediv matmul rmatmul pow neg abs iadd isub imul itruediv
    eq ne lt le gt ge getitem setitem bool
"""


class StandIn:
    """A subclass answers the operations in its `rules`, by name, and refuses the rest."""

    rules: Dict[str, Callable[..., Any]]
    description: str
    advice: str
    shape: Any
    __array_ufunc__ = None

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        tensor = super().__new__(cls)
        _mode.hold_while_alive(tensor)
        return tensor

    @classmethod
    def refuse(cls, what: str) -> NoReturn:
        refuse(f"{what} of {cls.description}", cls.advice)

    def answer(self, name: str, *args: Any, **kwargs: Any) -> Any:
        """The result of a call that has this tensor among its operands."""
        if name not in self.rules or kwargs.pop("out", None) is not None:
            self.refuse(name)
        return self.rules[name](*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name in self.rules or (name in methods and not name.startswith("__")):
            return functools.partial(self.answer, name, self)
        raise AttributeError(f"{self.description} has no attribute {name!r} in this port")

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Any:
        return (self[row] for row in range(len(self)))  # type: ignore[index]

    def __hash__(self) -> int:
        return id(self)

    @property
    def ndim(self) -> int:
        return len(self.shape)


def _operator(name: str) -> Callable[..., Any]:
    return lambda self, *others: self.answer(name, self, *others)


# Python's own answers to some of these would be silently wrong.
for _name in _OPERATORS.split():
    setattr(StandIn, f"__{_name}__", _operator(f"__{_name}__"))


class Sparse(StandIn):
    """The base of the class in `sparse/`, by which the layers below it know a sparse tensor."""

    _positions: Any
    _entries: Any
    with_entries: Callable[[Any], "Sparse"]


def _hand_over(
    operation: Any, args: Sequence[Any], kwargs: Dict[str, Any], proceed: Proceed
) -> Any:
    for operand in operands(args, kwargs):
        if isinstance(operand, StandIn):
            return operand.answer(operation.__name__, *args, **kwargs)
    return proceed(args, kwargs)


_mode = Mode("stand-ins", _hand_over)
