"""A layer that interleaves groups of channels."""

from ... import _backend as B
from .. import functional as F
from ._parts import Layer


class ChannelShuffle(Layer):
    _shown = ("groups",)

    def __init__(self, groups: int) -> None:
        super().__init__(groups=groups)

    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.channel_shuffle(input, self.groups)
