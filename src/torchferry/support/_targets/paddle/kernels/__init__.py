"""Paddle's kernels for the functions that common code marks `@kernel`."""

from .algebra import *
from .axes import *
from .movement import *
from .pointwise import *
from .training import *
