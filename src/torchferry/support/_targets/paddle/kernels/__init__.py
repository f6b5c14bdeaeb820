"""Paddle's kernels for the functions that common code marks `@kernel`."""

from .movement import *
from .optimizers import *
