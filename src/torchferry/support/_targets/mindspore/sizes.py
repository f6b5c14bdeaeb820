"""The size of a dynamic axis while a module is traced for `ms.jit`."""

import operator
from typing import Any, Callable, NoReturn, Tuple

import mindspore as ms

from ..._base.errors import refuse
from .tensors import full


class DynamicSize:
    """An expression in the graph, with its value in each of the two runs that a trace makes.

    It is no `int`, so that code which needs the number fails instead of baking one in. As in
    `torch.export`, it is taken to be above 1.
    """

    def __init__(self, source: str, values: Tuple[int, ...]) -> None:
        self.source, self.values = source, values

    def __repr__(self) -> str:
        return self.source

    def __index__(self) -> NoReturn:
        refuse(
            "ms.jit",
            "this step needs the size of a dynamic axis as a number. Give that axis a fixed size.",
        )

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DynamicSize) and other.values == self.values

    def __hash__(self) -> int:
        return hash(self.values)

    def __gt__(self, other: Any) -> bool:
        return self != other and ((isinstance(other, int) and other <= 1) or self.__index__())

    def __ge__(self, other: Any) -> bool:
        return self == other or self > other

    def __lt__(self, other: Any) -> bool:
        return not self >= other

    def __le__(self, other: Any) -> bool:
        return not self > other


def size_of(source: str, values: Tuple[int, ...]) -> Any:
    """What is the same in both runs is a plain number."""
    return values[0] if values[0] == values[1] else DynamicSize(source, values)


def _arithmetic(name: str, symbol: str, reflected: bool) -> Callable[..., Any]:
    function = getattr(operator, name)

    def apply(self: DynamicSize, other: Any) -> Any:
        if isinstance(other, (ms.Tensor, list, tuple)):
            return NotImplemented  # To repeat a list, Python then asks for the number.
        pair = (other, self) if reflected else (self, other)
        if not symbol or not isinstance(other, (int, DynamicSize)):
            return function(*[full((), number, ms.float32) for number in pair])
        runs = zip(*[n.values if isinstance(n, DynamicSize) else (n, n) for n in pair])
        return size_of(f"({pair[0]} {symbol} {pair[1]})", tuple(function(*run) for run in runs))

    return apply


_SYMBOLS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "floordiv": "//",
    "mod": "%",
    "truediv": "",
    "pow": "",
}
for _name, _symbol in _SYMBOLS.items():
    setattr(DynamicSize, f"__{_name}__", _arithmetic(_name, _symbol, False))
    setattr(DynamicSize, f"__r{_name}__", _arithmetic(_name, _symbol, True))
