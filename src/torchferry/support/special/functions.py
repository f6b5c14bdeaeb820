"""Special functions that have no name in `torch` itself, or other argument names there."""

import math
from typing import Any

from .. import _backend as B
from .._core.operations import operation
from .._core.promotion import floating
from .._ops import bessel, gamma, gaussian
from .._ops.exponentials import _times_log, log1p, xlogy
from .._ops.pointwise import isinf
from .._ops.shorthand import INF, choose

i0e = operation(bessel._i0e)
i1 = operation(bessel._i1)
i1e = operation(bessel._i1e)
bessel_j0 = operation(bessel._bessel(bessel._first_kind, 0))
bessel_j1 = operation(bessel._bessel(bessel._first_kind, 1))
bessel_y0 = operation(bessel._bessel(bessel._second_kind, 0))
bessel_y1 = operation(bessel._bessel(bessel._second_kind, 1))
modified_bessel_i0 = operation(bessel._bessel(bessel._growing, 0))
modified_bessel_i1 = operation(bessel._bessel(bessel._growing, 1))
modified_bessel_k0 = operation(bessel._bessel(bessel._decaying, 0))
modified_bessel_k1 = operation(bessel._bessel(bessel._decaying, 1))
scaled_modified_bessel_k0 = operation(bessel._bessel(bessel._scaled_decaying, 0))
scaled_modified_bessel_k1 = operation(bessel._bessel(bessel._scaled_decaying, 1))


@operation
def spherical_bessel_j0(input: B.Tensor) -> B.Tensor:
    x = B.detach(floating(input))
    return choose(isinf(x), 0, choose(x == 0, 1, B.sin(x) / x))


@operation
def entr(input: B.Tensor) -> B.Tensor:
    x = floating(input)
    return choose(x < 0, -INF, -xlogy(x, x))


@operation
def xlog1py(input: Any, other: Any) -> B.Tensor:
    return _times_log(input, other, log1p, -1.0)


@operation
def erfcx(input: B.Tensor) -> B.Tensor:
    return gaussian._erfcx(input)


@operation
def ndtr(input: B.Tensor) -> B.Tensor:
    return (B.erf(floating(input) * math.sqrt(0.5)) + 1) * 0.5


@operation
def ndtri(input: B.Tensor) -> B.Tensor:
    return gaussian._ndtri(input)


@operation
def log_ndtr(input: B.Tensor) -> B.Tensor:
    return gaussian._log_ndtr(input)


@operation
def zeta(input: Any, other: Any) -> B.Tensor:
    return gamma._zeta(input, other)
