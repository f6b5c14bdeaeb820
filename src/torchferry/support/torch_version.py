"""`torch.torch_version`."""

import re
from typing import Any, Optional, Tuple

_STAGES = {"dev": -4, "a": -3, "b": -2, "rc": -1, None: 0, "post": 1}
_VERSION = re.compile(r"v?(\d+(?:\.\d+)*)(?:[-._]?(dev|a|b|rc|post)(\d*))?[.\w]*(?:\+[.\w]+)?$")


def _order(version: Any) -> Optional[Tuple[Any, ...]]:
    """A port may lack `packaging`, so this reads the forms that PyTorch's releases have."""
    text = ".".join(map(str, version)) if isinstance(version, (tuple, list)) else str(version)
    parts = _VERSION.match(text.strip())
    if parts is None:
        return None
    numbers = [int(number) for number in parts[1].split(".")]
    return (*numbers, *[0] * (6 - len(numbers))), _STAGES[parts[2]], int(parts[3] or 0)


def _comparison(name: str) -> Any:
    def compare(self: str, other: Any) -> Any:
        theirs = _order(other)
        if theirs is None:
            return getattr(str, name)(self, other)
        return getattr(_order(self), name)(theirs)

    return compare


class TorchVersion(str):
    """Compares with text, tuples and `packaging`'s versions by number, so 2.13 is after 2.4."""

    __eq__, __lt__, __le__, __gt__, __ge__ = map(
        _comparison, ("__eq__", "__lt__", "__le__", "__gt__", "__ge__")
    )
    __hash__ = str.__hash__


# The release of PyTorch whose behaviour this follows.
__version__ = TorchVersion("2.13.0")
