"""`torch.nn.parallel`."""

from ..._core.namespace import seal as _seal
from .data_parallel import DataParallel, data_parallel
from .distributed import DistributedDataParallel
from .scatter_gather import gather, scatter

_seal(globals())
