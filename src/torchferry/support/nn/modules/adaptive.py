"""A softmax that spends less on rare classes."""

from typing import Any, Sequence

from ... import _backend as B
from ..._core.results import named_result
from ..._ops import gathering, reductions
from ..._ops.comparison import where
from .. import functional as F
from ..functional._shared import any_true, as_rows
from .container import ModuleList, Sequential
from .linear import Linear
from .module import Module

_ASMoutput = named_result("_ASMoutput", "output loss")


class AdaptiveLogSoftmaxWithLoss(Module):
    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        edges = [*cutoffs, n_classes]
        if len(edges) < 2 or edges != sorted(set(edges)) or edges[0] <= 0:
            raise ValueError("cutoffs should increase, and lie between 1 and n_classes - 1")
        self.in_features, self.n_classes, self.cutoffs = in_features, n_classes, edges
        self.div_value, self.head_bias = div_value, head_bias
        self.shortlist_size, self.n_clusters = edges[0], len(edges) - 1
        self.head_size = self.shortlist_size + self.n_clusters
        self.head = Linear(in_features, self.head_size, head_bias, device, dtype)
        self.tail = ModuleList()
        for number, (first, last) in enumerate(zip(edges, edges[1:]), 1):
            width = int(in_features // div_value**number)
            sizes = ((in_features, width), (width, last - first))
            self.tail.append(Sequential(*(Linear(*pair, False, device, dtype) for pair in sizes)))

    def reset_parameters(self) -> None:
        for layer in (self.head, *(layer for cluster in self.tail for layer in cluster)):
            layer.reset_parameters()

    def forward(self, input_: B.Tensor, target_: B.Tensor) -> Any:
        if B.ndim(target_) > 1 or B.shape(input_)[:-1] != B.shape(target_):
            raise RuntimeError("expected one target for each row of a 1D or 2D input")
        x, target = input_ if B.ndim(target_) else input_[None], as_rows(target_)
        if any_true((target < 0) | (target >= self.n_classes)):
            raise RuntimeError(f"Target values should be in [0, {self.n_classes - 1}]")
        in_head, output = target, B.full(B.shape(target), 0, B.dtype(x), x)
        for number, (first, last) in enumerate(zip(self.cutoffs, self.cutoffs[1:])):
            belongs = (target >= first) & (target < last)
            if any_true(belongs):
                rows = B.nonzero(belongs)
                scores = _scores_of(self.tail[number](x[rows]), target[rows] - first)
                output = B.add_rows(output, rows, scores)
                in_head = where(belongs, self.shortlist_size + number, in_head)
        output = output + _scores_of(self.head(x), in_head)
        return _ASMoutput(B.reshape(output, B.shape(target_)), -reductions.mean(output))

    def log_prob(self, input: B.Tensor) -> B.Tensor:
        head = F.log_softmax(self.head(input), 1)
        tails = [
            F.log_softmax(cluster(input), 1) + head[:, column, None]
            for column, cluster in enumerate(self.tail, self.shortlist_size)
        ]
        return B.concat([head[:, : self.shortlist_size], *tails], 1)

    def predict(self, input: B.Tensor) -> B.Tensor:
        return reductions.argmax(self.log_prob(input), 1)


def _scores_of(logits: B.Tensor, classes: B.Tensor) -> B.Tensor:
    return as_rows(gathering.gather(F.log_softmax(logits, 1), 1, classes[:, None]))
