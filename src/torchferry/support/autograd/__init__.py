"""`torch.autograd`, on the target's own tape."""

from .._core.grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled
from .._core.namespace import seal as _seal
from .engine import *
from .function import Function
from .gradcheck import gradcheck, gradgradcheck
from .variable import Variable

_seal(globals())
