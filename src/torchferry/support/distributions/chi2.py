"""The chi-squared distribution."""

from typing import Any, Optional

from .. import _backend as B
from .gamma import Gamma


class Chi2(Gamma):
    def __init__(self, df: Any, validate_args: Optional[bool] = None) -> None:
        super().__init__(df * 0.5, 0.5, validate_args)

    @property
    def df(self) -> B.Tensor:
        return self.concentration * 2
