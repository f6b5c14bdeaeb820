"""`torch.types`."""

import typing as _typing

Number = _typing.Union[int, float, bool]
Device = _typing.Any
_dtype = _typing.Any
_size = _typing.Sequence[int]
