"""The size of a dynamic axis while `paddle.jit.save` traces a model."""

import operator
from collections import Counter
from typing import Any, Callable, List, NamedTuple, NoReturn, Optional, Sequence

import paddle
from paddle import _C_ops as C

from ..._base.errors import refuse

_KEEP_SHAPE = ("pd_op.cast", "pd_op.assign", "pd_op.share_data_")


class _Factors(NamedTuple):
    """A size as a number times unknowns. They cancel in a quotient, such as a reshape's -1."""

    number: int
    unknowns: Counter


class SymbolicSize:
    """Arithmetic builds graph nodes. As in `torch.export`, the size is taken to be above 1.

    It is no `int`, so that code which needs the number fails instead of baking one in.
    """

    def __init__(self, build: Callable[[], Any], factors: Optional[_Factors] = None) -> None:
        self._build = build  # Deferred, since most sizes are only passed around.
        self.factors = factors or _Factors(1, Counter([object()]))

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
        return isinstance(other, (SymbolicSize, paddle.pir.Value))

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


def size_of_axis(x: Any, axis: int) -> SymbolicSize:
    while x.get_defining_op() and x.get_defining_op().name() in _KEEP_SHAPE:
        x = x.get_defining_op().operand_source(0)

    def build() -> Any:
        return C.cast(C.slice(paddle.shape(x), [0], [axis], [axis + 1], [1], [0]), paddle.int64)

    return SymbolicSize(build, _Factors(1, Counter([(x.id, axis)])))


def _factors_of(size: Any) -> _Factors:
    return size.factors if isinstance(size, SymbolicSize) else _Factors(size, Counter())


def _as_value(size: Any) -> Any:
    if isinstance(size, SymbolicSize):
        return size.value()
    return paddle.full([], size, "int64")


def _arithmetic(function: Callable[[Any, Any], Any], reflected: bool) -> Callable[..., Any]:
    def apply(self: SymbolicSize, other: Any) -> Any:
        if isinstance(other, (list, tuple)):
            return NotImplemented  # Python then asks for the number, which is refused.
        if not isinstance(other, (int, SymbolicSize)):
            pair = (self.value(), other)
            return function(*pair[::-1]) if reflected else function(*pair)
        if function is operator.mul and isinstance(other, int) and other in (0, 1):
            return self if other else 0
        left, right = (other, self) if reflected else (self, other)
        if function is operator.truediv:
            return function(_as_value(left), _as_value(right))
        a, b = _factors_of(left), _factors_of(right)
        if function is operator.floordiv and a.unknowns == b.unknowns:
            return a.number // b.number
        product = _Factors(a.number * b.number, a.unknowns + b.unknowns)
        return SymbolicSize(
            lambda: function(_as_value(left), _as_value(right)),
            product if function is operator.mul else None,
        )

    return apply


for _name in ("add", "sub", "mul", "floordiv", "mod", "truediv", "pow"):
    setattr(SymbolicSize, f"__{_name}__", _arithmetic(getattr(operator, _name), False))
    setattr(SymbolicSize, f"__r{_name}__", _arithmetic(getattr(operator, _name), True))


def shape_argument(sizes: Sequence[Any]) -> List[Any]:
    """Sizes as Paddle's Python functions take them."""
    return [size.value() if isinstance(size, SymbolicSize) else size for size in sizes]
