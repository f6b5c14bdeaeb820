"""The primitives of `_backend.pyi`, on PaddlePaddle 3.3."""

from .arithmetic import *
from .autograd import *
from .custom import custom_gradient as custom_gradient
from .handles import *
from .layer import *
from .movement import *
from .runtime import *
from .tensors import *
