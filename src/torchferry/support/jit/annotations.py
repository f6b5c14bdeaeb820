"""The typing names that scripted code imports from here."""

from typing import Any, Dict, List, Optional, Tuple, Union  # noqa: F401

from .._tensor.types import Tensor  # noqa: F401


class BroadcastingList2:
    def __class_getitem__(cls, item: Any) -> Any:
        return cls


BroadcastingList1 = BroadcastingList2
BroadcastingList3 = BroadcastingList2
