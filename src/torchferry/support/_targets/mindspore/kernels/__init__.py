"""MindSpore's kernels for the functions that common code marks `@kernel`."""

from .training import *
