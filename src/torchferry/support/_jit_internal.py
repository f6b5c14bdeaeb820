"""What layers copied from PyTorch import from here."""

from .jit import Final, _overload, _overload_method, export, ignore, is_scripting, unused  # noqa: F401
from .jit.annotations import (  # noqa: F401
    Any,
    BroadcastingList1,
    BroadcastingList2,
    BroadcastingList3,
    Dict,
    List,
    Optional,
    Tuple,
    Union,
)
from .jit.eager import _unchanged as _copy_to_script_wrapper  # noqa: F401
