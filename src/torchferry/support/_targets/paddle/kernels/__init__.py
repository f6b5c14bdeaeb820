"""Paddle's kernels for the functions that common code marks `@kernel`."""

from .axes import *
from .movement import *
from .optimizers import *
from .pointwise import *
