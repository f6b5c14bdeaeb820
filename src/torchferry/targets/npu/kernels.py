"""What is written for CUDA itself: kernels, libraries, settings and launch scripts."""

import ast
import re
from collections.abc import Callable

from torchferry.catalog.tables import words
from torchferry.codes import about_file
from torchferry.findings import Finding
from torchferry.rewrite.plan import Plan
from torchferry.scan.module import Module
from torchferry.targets.npu.strings import ASSIGNED_VARIABLE, VARIABLES

_REWRITE = "Write the operation in plain PyTorch, or as an Ascend C operator."
_ATTENTION = "Use torch.nn.functional.scaled_dot_product_attention."
_LIBRARIES = {
    "triton": f"Its kernels need Triton's Ascend port, and testing. Or: {_REWRITE}",
    "flash_attn": _ATTENTION,
    "flash_attn_interface": _ATTENTION,
    "flashinfer": _ATTENTION,
    "xformers": _ATTENTION,
    "apex": "Use torch.amp and torch.optim, or Ascend's own build of apex.",
    "pynvml": "Read the device's state with torch.npu.",
    **dict.fromkeys(
        words("""
            bitsandbytes causal_conv1d cuda cudf cudnn cuml cupy cutlass deep_gemm mamba_ssm
            numba.cuda nvidia nvtx pycuda spconv tensorrt tinycudann torch_tensorrt
            transformer_engine
        """),
        "Replace it with plain PyTorch, or with a port of it to Ascend.",
    ),
}
_BUILDERS = re.compile(
    r"torch\.utils\.cpp_extension\.(CUDAExtension|load|load_inline)|torch\.cuda\.jiterator\..+"
)
_CUDA_SOURCE = re.compile(rb"\.cu['\"]|cuda_sources|extra_cuda_cflags|with_cuda\s*=\s*True")
_SETTINGS = {
    "torch.backends.cudnn": (
        "cuDNN's settings do nothing on an NPU. For repeatable runs, use"
        " torch.use_deterministic_algorithms."
    ),
    "torch.backends.cuda.matmul": (
        "This does nothing on an NPU. TF32's counterpart is torch.npu.matmul.allow_hf32."
    ),
    "torch.version.cuda": "This is None beside torch_npu. Test torch.npu.is_available() instead.",
    "torch.profiler.ProfilerActivity.CUDA": (
        "This records nothing on an NPU. Profile with torch_npu.profiler."
    ),
}
_DEVICE_IN_DATA = re.compile(
    rb"(?m)^[^#\n]*?[=:\s][ \t]*['\"]?(cuda(?::\d+)?|nccl)['\"]?(?=[,\s]|\Z)"
)


def audit_kernels(module: Module, plan: Plan) -> None:
    for statement, _ in module.scopes.imports:
        _audit_import(module, plan, statement)
    for use in module.uses:
        if use.name in ("triton.jit", "numba.cuda.jit"):
            message = (
                f"This is a custom {use.name.split('.')[-2].title()} kernel, written for a GPU."
                f" {_REWRITE}"
            )
            plan.report(use.node, "npu-custom-kernel", use.name, message)
        elif use.call and (builder := _BUILDERS.fullmatch(use.name)):
            if builder[1] == "CUDAExtension" or _CUDA_SOURCE.search(
                module.source.text(use.call).encode()
            ):
                plan.report(
                    use.node,
                    "npu-custom-kernel",
                    use.name,
                    f"This compiles CUDA source. {_REWRITE}",
                )
        elif setting := next(
            (name for name in _SETTINGS if f"{use.name}.".startswith(f"{name}.")), None
        ):
            is_read = not setting.startswith("torch.backends")
            plan.report(
                use.node,
                "npu-cuda-setting",
                setting,
                _SETTINGS[setting],
                "warning" if is_read else None,
            )


def _audit_import(module: Module, plan: Plan, node: ast.Import | ast.ImportFrom) -> None:
    if getattr(node, "level", 0):
        return
    package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
    for alias in node.names:
        name = package + alias.name
        root = name.partition(".")[0]
        library = next((each for each in _LIBRARIES if f"{name}.".startswith(f"{each}.")), None)
        if library or root.endswith(("_cuda", "_cuda_ext", "_cuda_kernel")):
            message = (
                f"{library or root} is built for CUDA. {_LIBRARIES.get(library or '', _REWRITE)}"
            )
            plan.report(
                node,
                "npu-cuda-library",
                library or root,
                message,
                "warning" if module.is_guarded(node) else None,
            )


def port_data_file(path: str, read: Callable[[], bytes]) -> tuple[bytes | None, list[Finding]]:
    """Shell scripts get the NPU's variables. A device in a script or settings file is a finding."""
    if path.endswith((".cu", ".cuh", ".ptx")):
        return None, [about_file(path, "npu-custom-kernel", f"This is CUDA source. {_REWRITE}")]
    is_script = path.endswith((".sh", ".bash", ".slurm", ".sbatch"))
    if not is_script and not path.endswith((".yaml", ".yml", ".toml", ".ini", ".cfg")):
        return None, []
    data, findings = read(), []
    for found in _DEVICE_IN_DATA.finditer(data):
        word, line = found[1].decode(), data.count(b"\n", 0, found.end()) + 1
        new = word.replace("cuda", "npu").replace("nccl", "hccl")
        message = (
            f"Settings files and arguments are not converted. If {word} names the device or"
            f" backend, write {new}."
        )
        column = found.start(1) - found.start() + 1
        findings.append(Finding(path, line, column, "npu-cuda-setting", "warning", word, message))
    if not is_script or not ASSIGNED_VARIABLE.search(data):
        return None, findings
    for old, new in VARIABLES.items():
        data = re.sub(rb"\b%b\b" % old.encode(), new.encode(), data)
    return data, findings
