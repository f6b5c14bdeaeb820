"""The primitives of `_backend.pyi`, on Paddle 1.8 in dygraph mode."""

from .arithmetic import *
from .handles import *
from .layer import *
from .movement import *
from .ordering import *
from .passes import *
from .runtime import *
from .tape import *
from .tensors import *
