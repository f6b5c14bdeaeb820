"""The two distributions that models use most, with the methods that they call."""

import math
from collections.abc import Sequence
from typing import Any

from torchferry.native.helpers.common.target import (
    Tensor,
    detached,
    either,
    new_tensor,
    softmax_along,
    take_along,
)


class Normal:
    def __init__(self, loc: Any, scale: Any) -> None:
        loc, scale = (x if isinstance(x, Tensor) else new_tensor(float(x)) for x in (loc, scale))
        self.loc = self.mean = self.mode = loc + either.zeros_like(scale)
        self.scale = self.stddev = scale + either.zeros_like(loc)
        self.variance = self.scale.square()

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.loc + self.scale * either.randn((*sample_shape, *self.loc.shape))

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return detached(self.rsample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        return 0.5 - self.entropy() - (value - self.loc).square() / (2 * self.variance)

    def entropy(self) -> Tensor:
        return 0.5 + 0.5 * math.log(2 * math.pi) + self.scale.log()


class Categorical:
    def __init__(self, probs: Any = None, logits: Any = None) -> None:
        if logits is None:
            self.probs = probs / probs.sum(-1, keepdim=True)
            self.logits = self.probs.clip(2.0**-23, 1 - 2.0**-23).log()
        else:
            self.probs, self.logits = softmax_along(logits, -1), softmax_along(logits, -1, log=True)

    def sample(self) -> Tensor:
        """The largest logit after Gumbel noise is a draw from the distribution."""
        return (self.logits - (-either.rand(self.logits.shape).log()).log()).argmax(-1).long()

    def log_prob(self, value: Tensor) -> Tensor:
        return take_along(self.logits, -1, value.long().unsqueeze(-1)).squeeze(-1)

    def entropy(self) -> Tensor:
        return -(self.probs * self.logits.clip(-1e38, 0)).sum(-1)
