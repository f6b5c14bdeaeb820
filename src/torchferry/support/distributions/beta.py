"""The beta distribution."""

from typing import Any, Optional, Sequence

from .. import _backend as B
from .._ops.shorthand import stacked
from . import constraints
from .dirichlet import Dirichlet
from .distribution import Distribution
from .utils import broadcast_all


class Beta(Distribution):
    arg_constraints = {
        "concentration1": constraints.positive,
        "concentration0": constraints.positive,
    }
    support = constraints.unit_interval
    has_rsample = True

    def __init__(
        self, concentration1: Any, concentration0: Any, validate_args: Optional[bool] = None
    ) -> None:
        self.concentration1, self.concentration0 = broadcast_all(concentration1, concentration0)
        super().__init__(B.shape(self.concentration1), validate_args=validate_args)

    @property
    def _dirichlet(self) -> Dirichlet:
        return Dirichlet(stacked([self.concentration1, self.concentration0], -1), False)

    @property
    def mean(self) -> B.Tensor:
        return self._dirichlet.mean[..., 0]

    @property
    def mode(self) -> B.Tensor:
        return self._dirichlet.mode[..., 0]

    @property
    def variance(self) -> B.Tensor:
        return self._dirichlet.variance[..., 0]

    def entropy(self) -> B.Tensor:
        return self._dirichlet.entropy()

    def rsample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        return self._dirichlet.rsample(sample_shape)[..., 0]

    def log_prob(self, value: B.Tensor) -> B.Tensor:
        return self._dirichlet.log_prob(stacked([self._checked(value), 1 - value], -1))
