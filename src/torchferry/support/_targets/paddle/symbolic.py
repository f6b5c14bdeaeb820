"""The size of a dynamic axis while `paddle.jit.save` traces a model."""

import operator
from typing import Any, Callable, List, NoReturn, Sequence

import paddle

from ..._core.errors import refuse


class SymbolicSize:
    """Arithmetic builds graph nodes. As in `torch.export`, the size is taken to be above 1.

    It is no `int`, so that code which needs the number fails instead of baking one in.
    """

    def __init__(self, build: Callable[[], Any]) -> None:
        self._build = build  # Deferred, since most sizes are only passed around.

    def value(self) -> Any:
        return self._build()

    def __repr__(self) -> str:
        return "dynamic"

    def __index__(self) -> NoReturn:
        refuse(
            "paddle.jit.save",
            "this step needs the size of a dynamic axis as a number. Give that axis a fixed size.",
        )

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        # Shapes are compared to check them, which Paddle does again when the graph runs.
        return isinstance(other, SymbolicSize)

    def __hash__(self) -> int:
        return 0

    def __gt__(self, other: Any) -> bool:
        return (isinstance(other, int) and other <= 1) or self.__index__()

    def __ge__(self, other: Any) -> bool:
        return (isinstance(other, int) and other <= 2) or other is self or self.__index__()

    def __lt__(self, other: Any) -> bool:
        return not self >= other

    def __le__(self, other: Any) -> bool:
        return other is self or not self > other


def _as_value(size: Any) -> Any:
    if isinstance(size, SymbolicSize):
        return size.value()
    return paddle.full([], size, "int64")


def _arithmetic(function: Callable[[Any, Any], Any], reflected: bool) -> Callable[..., Any]:
    def apply(self: SymbolicSize, other: Any) -> Any:
        if not isinstance(other, (int, SymbolicSize)):
            pair = (self.value(), other)
            return function(*pair[::-1]) if reflected else function(*pair)
        if function is operator.mul and isinstance(other, int) and other in (0, 1):
            return self if other else 0
        left, right = (other, self) if reflected else (self, other)
        if function is operator.truediv:
            return function(_as_value(left), _as_value(right))
        return SymbolicSize(lambda: function(_as_value(left), _as_value(right)))

    return apply


for _name in ("add", "sub", "mul", "floordiv", "mod", "truediv", "pow"):
    setattr(SymbolicSize, f"__{_name}__", _arithmetic(getattr(operator, _name), False))
    setattr(SymbolicSize, f"__r{_name}__", _arithmetic(getattr(operator, _name), True))


def shape_argument(sizes: Sequence[Any]) -> List[Any]:
    """Sizes as Paddle's Python functions take them."""
    return [size.value() if isinstance(size, SymbolicSize) else size for size in sizes]
