"""`torch.special`."""

from .._core.namespace import seal as _seal
from .._ops.bessel import i0
from .._ops.exponentials import exp2, expm1, log1p, logit, xlogy
from .._ops.gamma import digamma, polygamma
from .._ops.gamma import digamma as psi
from .._ops.gamma import igamma as gammainc
from .._ops.gamma import igammac as gammaincc
from .._ops.gamma import lgamma as gammaln
from .._ops.gamma import mvlgamma as multigammaln
from .._ops.gaussian import erfc, erfinv
from .._ops.pointwise import erf, round
from .._ops.pointwise import sigmoid as expit
from .._ops.reductions import logsumexp
from .._ops.softmax import log_softmax, softmax
from .._ops.trigonometry import sinc
from .functions import *
from .polynomials import *

_seal(globals())
