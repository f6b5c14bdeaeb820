"""Some kernels have a gradient that cannot be differentiated again. Their decompositions can."""

from .. import _backend as B

_expected = False


def expect_second_derivatives() -> None:
    """From now on, leave out such kernels wherever gradients are recorded. That is slower."""
    global _expected
    _expected = True


def are_expected() -> bool:
    return _expected


def needs_second_derivatives() -> bool:
    return _expected and B.grad_enabled()
