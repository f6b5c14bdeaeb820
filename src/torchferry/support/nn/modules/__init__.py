"""The layers, in files named as PyTorch's are."""

from ..._core.namespace import seal
from .activation import *
from .adaptive import *
from .batchnorm import *
from .channelshuffle import *
from .container import *
from .conv import *
from .distance import *
from .dropout import *
from .flatten import *
from .fold import *
from .instancenorm import *
from .linear import *
from .loss import *
from .module import Module
from .normalization import *
from .padding import *
from .pixelshuffle import *
from .pooling import *
from .rnn import *
from .sparse import *
from .transformer import *
from .upsampling import *

seal(globals())
# The submodules stay behind: `nn.utils` is not `nn.modules.utils`.
globals()["__all__"] = [name for name in globals()["__all__"] if name[0].isupper()]
