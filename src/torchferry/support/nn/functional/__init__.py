"""`torch.nn.functional`."""

from ..._core.namespace import seal
from ..._ops.scaled_products import ScalingType, SwizzleType
from .. import _reduction as _Reduction
from ..modules.utils import _list_with_default, _pair, _single, _triple
from .activations import *
from .adaptive_pools import *
from .attention_steps import (
    _canonical_mask,
    _in_projection,
    _in_projection_packed,
    _mha_shape_check,
    _none_or_dtype,
)
from .attentions import *
from .class_losses import *
from .convolutions import *
from .ctc import *
from .dense import *
from .distances import *
from .dropouts import *
from .embeddings import *
from .grids import *
from .losses import *
from .norms import *
from .padding import *
from .patches import *
from .pools import *
from .resizing import *

seal(globals())
