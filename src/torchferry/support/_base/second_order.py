"""Some kernels have a gradient that cannot be differentiated again. Their decompositions can."""

import contextlib
from typing import Iterator

_expected = False
_open_blocks = 0


def expect_second_derivatives() -> None:
    """From now on, leave out such kernels wherever gradients are recorded. That is slower."""
    global _expected
    _expected = True


@contextlib.contextmanager
def expecting_second_derivatives() -> Iterator[None]:
    """The same for one block, around code that runs both the forward pass and the backward."""
    global _open_blocks
    _open_blocks += 1
    try:
        yield
    finally:
        _open_blocks -= 1


def are_expected() -> bool:
    return _expected or _open_blocks > 0
