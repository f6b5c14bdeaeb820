"""Hands every operation with a sparse operand to the class in `sparse/`."""

from typing import Any, Dict, Sequence

from .modes import Mode, Proceed, operands


class Sparse:
    """The base of that class, by which the layers below it know a sparse tensor."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        tensor = super().__new__(cls)
        _mode.hold_while_alive(tensor)
        return tensor

    def answer(self, operation: Any, args: Sequence[Any], kwargs: Dict[str, Any]) -> Any:
        """The result of a call that has this tensor among its operands."""
        raise NotImplementedError


def _hand_over(
    operation: Any, args: Sequence[Any], kwargs: Dict[str, Any], proceed: Proceed
) -> Any:
    for operand in operands(args, kwargs):
        if isinstance(operand, Sparse):
            return operand.answer(operation, args, kwargs)
    return proceed(args, kwargs)


_mode = Mode("sparse", _hand_over)
