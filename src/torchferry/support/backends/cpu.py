"""The processor's vector instructions."""

import importlib as _importlib

import numpy as _np


def get_cpu_capability() -> str:
    """As PyTorch would say here, since torchvision chooses how it rounds by the answer."""
    core = "_core" if int(_np.__version__.split(".")[0]) > 1 else "core"
    found = _importlib.import_module(f"numpy.{core}._multiarray_umath").__cpu_features__
    return "AVX512" if found.get("AVX512_SKX") else "AVX2" if found.get("AVX2") else "DEFAULT"
