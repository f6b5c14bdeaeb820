"""Which operations `autocast` runs in another dtype. The lists are those of PyTorch 2.13."""

import functools
import threading
from typing import Any, Callable, Dict, Iterator, Optional, TypeVar

from .. import _backend as B
from . import dtypes
from .promotion import cast

Function = TypeVar("Function", bound=Callable[..., Any])
LOWER, FLOAT32, WIDEST = "lower", "float32", "widest"

_LOWER = """
    addbmm addmm baddbmm bmm chain_matmul conv1d conv2d conv3d conv_tbc conv_transpose1d
    conv_transpose2d conv_transpose3d linear matmul mm multi_dot prelu
    scaled_dot_product_attention vecdot
"""
_FLOAT32 = """
    binary_cross_entropy_with_logits cdist cosine_embedding_loss cross_entropy grid_sample
    hinge_embedding_loss huber_loss kl_div l1_loss margin_ranking_loss mse_loss multi_margin_loss
    multilabel_margin_loss nll_loss poisson_nll_loss prod smooth_l1_loss soft_margin_loss
    triplet_margin_loss
"""
_CPU_FLOAT32 = """
    adaptive_avg_pool3d adaptive_max_pool3d avg_pool3d binary_cross_entropy cholesky cholesky_ex
    cholesky_inverse cholesky_solve cond ctc_loss eig eigh eigvals eigvalsh fft fft2 fftn
    fractional_max_pool2d fractional_max_pool3d geqrf householder_product inv inv_ex inverse lstsq
    lu_solve matrix_rank max_pool3d max_unpool2d max_unpool3d nanquantile orgqr ormqr pinverse polar
    qr quantile solve stft svd svdvals tensorinv tensorsolve trace triangular_solve view_as_complex
"""
_ACCELERATOR_FLOAT32 = """
    acos asin cosh cosine_similarity cumprod cumsum dist erfinv exp expm1 group_norm interpolate
    layer_norm log log10 log1p log2 log_softmax logsumexp matrix_norm norm normalize pdist pow
    reciprocal renorm rms_norm rsqrt sinh softmax softmin softplus sum tan vector_norm
"""


def _policies(lower: str, float32: str, widest: str) -> Dict[str, str]:
    lists = {LOWER: _LOWER + lower, FLOAT32: _FLOAT32 + float32, WIDEST: widest}
    return {name: policy for policy, names in lists.items() for name in names.split()}


# On the CPU, inner and tensordot are not listed, but are made of products that are.
_POLICIES = {
    "cpu": _policies("inner tensordot", _CPU_FLOAT32, "index_copy"),
    "cuda": _policies(
        "addmv addr inner mv tensordot",
        _ACCELERATOR_FLOAT32,
        "addcdiv addcmul atan2 bilinear cross dot scatter_add vdot",
    ),
}


class _Regions(threading.local):
    def __init__(self) -> None:
        self.enabled: Dict[str, B.DType] = {}  # By kind of device. Replaced, never changed.
        self.dtypes = {"cpu": dtypes.bfloat16, "cuda": dtypes.float16}


regions = _Regions()


def _floats(value: Any) -> Iterator[B.Tensor]:
    """float64 is left alone."""
    if isinstance(value, B.TENSOR_TYPES):
        if dtypes.kind_of(value) == dtypes.FLOATING and B.dtype(value) is not dtypes.float64:
            yield value
    elif isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _floats(item)


def cast_floats(value: Any, kind: str, dtype: B.DType) -> Any:
    """`value`, with the floating-point tensors in it that are on this kind of device cast."""
    if type(value) in (list, tuple):
        return type(value)(cast_floats(item, kind, dtype) for item in value)
    if type(value) is dict:
        return {name: cast_floats(item, kind, dtype) for name, item in value.items()}
    eligible = next(_floats(value), None) is value and value is not None
    return cast(value, dtype) if eligible and B.device_of(value)[0] == kind else value


def widened_on_cpu(x: B.Tensor) -> B.Tensor:
    """For a function of which only some modes are on the CPU's float32 list."""
    return cast_floats(x, "cpu", dtypes.float32) if "cpu" in regions.enabled else x


def _dtype_for(policy: Optional[str], lower: B.DType, arguments: Any) -> Optional[B.DType]:
    if policy == WIDEST:
        mixed = any(B.dtype(x) is dtypes.float32 for x in _floats(arguments))
        return dtypes.float32 if mixed else None
    return None if policy is None else lower if policy == LOWER else dtypes.float32


def call_autocast(function: Callable[..., Any], args: Any, kwargs: Dict[str, Any]) -> Any:
    """Casts as the function's name requires. What it is made of is then left alone."""
    enabled, regions.enabled = regions.enabled, {}
    try:
        for kind, lower in enabled.items() if kwargs.get("out") is None else ():
            policy = _POLICIES[kind].get(function.__name__)
            dtype = _dtype_for(policy, lower, (args, kwargs))
            if dtype is not None:
                args, kwargs = cast_floats((args, kwargs), kind, dtype)
        return function(*args, **kwargs)
    finally:
        regions.enabled = enabled


def autocasts(function: Function, name: str = "") -> Function:
    """For a function that is one operation in PyTorch, and is not marked `@operation`."""
    function.__name__ = name or function.__name__

    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        if regions.enabled:
            return call_autocast(function, args, kwargs)
        return function(*args, **kwargs)

    return run  # type: ignore[return-value]
