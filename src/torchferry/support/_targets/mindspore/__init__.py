"""The primitives of `_backend.pyi`, on MindSpore 2.10."""

from .arithmetic import *
from .autograd import *
from .handles import *
from .layer import *
from .movement import *
from .runtime import *
from .tensors import *
