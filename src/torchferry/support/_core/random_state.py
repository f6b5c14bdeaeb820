"""A random stream's state as a uint8 tensor, as in PyTorch, so that checkpoints can hold it."""

import io
import pickle
import warnings
import zlib
from typing import Any, Callable

import numpy as np

from .. import _backend as B

_MARK = f"ferry 1 {B.NAME}\n".encode()


def state_tensor(state: Any) -> B.Tensor:
    return B.from_numpy(np.frombuffer(_MARK + pickle.dumps(state, 3), np.uint8).copy())


def restore_state(x: B.Tensor, restore: Callable[[Any], Any], seed: Callable[[int], Any]) -> None:
    from .._files.allowed import Builder
    from .._files.machine import Machine

    data = B.to_numpy(x).tobytes()
    if data.startswith(_MARK):  # It may come from a file, so it is read like one.
        restore(Machine(Builder().find, lambda _: None).run(io.BytesIO(data[len(_MARK) :])))
        return
    warnings.warn(f"this random state is not {B.NAME}'s, so it only seeds the stream", stacklevel=4)
    seed(zlib.crc32(data))
