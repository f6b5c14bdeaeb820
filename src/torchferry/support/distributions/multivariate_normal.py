"""The multivariate normal distribution."""

import math
from typing import Any, Optional, Sequence

from .. import _backend as B
from .. import linalg
from .._core import draws
from .._core.arguments import broadcast, broadcast_shape, product
from .._ops.pointwise import log
from .._ops.rearranging import _main_diagonal, flip, tril
from .._ops.reductions import sum as _sum
from .._ops.shorthand import drop_axis, insert_axis, move_axis, transposed
from . import constraints
from .distribution import Distribution
from .utils import lazy_property


def _whitened_square(root: B.Tensor, columns: B.Tensor) -> B.Tensor:
    solved = linalg.solve_triangular(root, columns, upper=False)
    return _sum(solved * solved, (-2, -1))


class MultivariateNormal(Distribution):
    arg_constraints = {
        "loc": constraints.real_vector,
        "covariance_matrix": constraints.positive_definite,
        "precision_matrix": constraints.positive_definite,
        "scale_tril": constraints.lower_cholesky,
    }
    support = constraints.real_vector
    has_rsample = True

    def __init__(
        self,
        loc: B.Tensor,
        covariance_matrix: Any = None,
        precision_matrix: Any = None,
        scale_tril: Any = None,
        validate_args: Optional[bool] = None,
    ) -> None:
        offered = zip(
            list(MultivariateNormal.arg_constraints)[1:],
            (covariance_matrix, precision_matrix, scale_tril),
        )
        given = [(name, matrix) for name, matrix in offered if matrix is not None]
        if len(given) != 1 or not B.ndim(loc) or B.ndim(given[0][1]) < 2:
            raise ValueError("give a vector loc, and exactly one of the three matrices")
        name, matrix = given[0]
        batch, size = broadcast_shape(B.shape(loc)[:-1], B.shape(matrix)[:-2]), B.shape(loc)[-1]
        self.loc = broadcast(loc, (*batch, size))
        vars(self)[name] = broadcast(matrix, (*batch, size, size))
        super().__init__(batch, (size,), validate_args)
        if precision_matrix is not None:
            # Factoring the mirrored matrix avoids inverting a precision that is ill-conditioned.
            matrix = tril(
                linalg.inv(transposed(flip(linalg.cholesky(flip(matrix, (-2, -1))), (-2, -1))))
            )
        self._root = matrix if covariance_matrix is None else linalg.cholesky(matrix)

    def _batched(self, matrix: B.Tensor) -> B.Tensor:
        return broadcast(matrix, (*self.batch_shape, *self.event_shape, *self.event_shape))

    @lazy_property
    def scale_tril(self) -> B.Tensor:
        return self._batched(self._root)

    @lazy_property
    def covariance_matrix(self) -> B.Tensor:
        return self._batched(self._root @ transposed(self._root))

    @lazy_property
    def precision_matrix(self) -> B.Tensor:
        inverse = linalg.inv(self._root)
        return self._batched(transposed(inverse) @ inverse)

    @property
    def mean(self) -> B.Tensor:
        return self.loc

    mode = mean

    @property
    def variance(self) -> B.Tensor:
        return broadcast(_sum(self._root**2, -1), self._extended_shape())

    def _log_normaliser(self) -> B.Tensor:
        return _sum(log(_main_diagonal(self._root)) + 0.5 * math.log(2 * math.pi), -1)

    def entropy(self) -> B.Tensor:
        return broadcast(self._log_normaliser() + self.event_shape[0] / 2, self.batch_shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        noise = draws.normal(self._extended_shape(sample_shape), B.dtype(self.loc), device=self.loc)
        return self.loc + drop_axis(self._root @ insert_axis(noise, -1), -1)

    def log_prob(self, value: B.Tensor) -> B.Tensor:
        gaps = self._checked(value) - self.loc
        # Samples become columns, so that no factor is copied for each of them.
        extra, shape = B.ndim(gaps) - B.ndim(self.loc), B.shape(gaps)
        columns = move_axis(B.reshape(gaps, (product(shape[:extra]), *shape[extra:])), 0, -1)
        solved = linalg.solve_triangular(self._root, columns, upper=False)
        squares = B.reshape(move_axis(_sum(solved * solved, -2), -1, 0), shape[:-1])
        return squares * -0.5 - self._log_normaliser()
