"""Dtypes that can be named, compared and looked up, and that no tensor of a port has."""

from typing import Any

from .._base.errors import _Placeholder

_REASON = "no tensor of a port can have this dtype. Use a wider one."


class _NamedDType(_Placeholder):
    def __repr__(cls) -> str:
        return cls._api

    def __bool__(cls) -> bool:
        return True


def _named(name: str, itemsize: int) -> Any:
    facts = {
        "itemsize": itemsize,
        "is_floating_point": name.startswith("float"),
        "is_complex": name.startswith("complex"),
        "is_signed": not name.startswith("uint") and not name.endswith("fnu"),
    }
    return _NamedDType(name, (), {"_api": f"torch.{name}", "_reason": _REASON, **facts})


uint16 = _named("uint16", 2)
uint32 = _named("uint32", 4)
uint64 = _named("uint64", 8)
complex32 = chalf = _named("complex32", 4)
float8_e4m3fnuz = _named("float8_e4m3fnuz", 1)
float8_e5m2fnuz = _named("float8_e5m2fnuz", 1)
float8_e8m0fnu = _named("float8_e8m0fnu", 1)
