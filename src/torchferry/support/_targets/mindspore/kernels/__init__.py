"""MindSpore's kernels for the functions that common code marks `@kernel`."""

from .algebra import *
from .allocator import *
from .axes import *
from .movement import *
from .norms import *
from .pointwise import *
from .training import *
from .windows import *
