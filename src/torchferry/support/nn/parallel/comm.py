"""The newer spelling of `torch.cuda.comm`."""

from ...cuda.comm import *  # noqa: F403
