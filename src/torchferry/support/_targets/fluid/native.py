"""What the converter must know of this target. Tensors are a subclass, so little is rewritten."""

# Paddle reads `type` itself, to tell a dense tensor from a sparse one.
REWRITTEN = frozenset({"type"})
REWRITTEN_STORES: frozenset = frozenset()
EXACT_WHEN_INDEXED: frozenset = frozenset()

_NO_DTYPE = "Paddle 1.8 cannot compute in this dtype. Use float32, int32 or int64."
_NO_KERNEL = "Paddle 1.8 has no kernels for this. Port to Paddle 3 instead."
UNSUPPORTED = {
    **{
        f"torch.{name}": _NO_DTYPE
        for name in (
            *("bfloat16", "float8_e4m3fn", "float8_e5m2", "int8", "int16", "short"),
            *("complex64", "complex128", "cfloat", "cdouble", "complex", "polar"),
            *("BFloat16Tensor", "CharTensor", "ShortTensor"),
            *("Tensor.bfloat16", "Tensor.char", "Tensor.short", "Tensor.cfloat", "Tensor.cdouble"),
        )
    },
    **dict.fromkeys(("torch.fft", "torch.stft", "torch.istft", "torch.distributed"), _NO_KERNEL),
    "torch.utils.tensorboard": "libraries are not carried to Paddle 1.8; log with VisualDL",
}

# Every attribute of the target's classes that importing the runtime sets. `kind` chooses how
# `patches.py` makes it. `change` and `native`, the effect on native code, go into the manual.
PATCHES = [
    {
        "kind": "dtype attribute",
        "on": "VarType",
        "names": "is_floating_point is_complex is_signed itemsize",
        "change": "They are added.",
        "native": "Unchanged.",
    },
    {
        "kind": "dtype text",
        "on": "VarType",
        "names": "__str__ __repr__",
        "change": "A dtype prints as `torch.float32`.",
        "native": ("A file that imports Paddle, and nothing of the runtime, gets Paddle's text."),
    },
]
