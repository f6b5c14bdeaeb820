"""Paddle's kernels for the functions that common code marks `@kernel`."""

from .algebra import *
from .axes import *
from .movement import *
from .neural import *
from .pointwise import *
from .recurrent import *
from .spatial import *
from .training import *
