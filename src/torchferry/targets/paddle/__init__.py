"""PaddlePaddle 3.3."""

from torchferry.targets import Target

_DTYPES = {
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "cfloat": "complex64",
    "cdouble": "complex128",
}
_SAME_DTYPES = (*_DTYPES.values(), "bfloat16", "bool", "int8", "uint8")

TARGET = Target(
    name="paddle",
    title="Paddle",
    framework="paddle",
    direct={
        **{f"torch.{name}": f"paddle.{name}" for name in _SAME_DTYPES},
        **{f"torch.{alias}": f"paddle.{name}" for alias, name in _DTYPES.items()},
    },
    annotations={"torch.Tensor": "paddle.Tensor"},
    counterparts={
        "accelerate": "paddle.distributed.fleet",
        "apex": "paddle.amp and paddle.incubate.nn",
        "deepspeed": "paddle.distributed.fleet",
        "detectron2": "PaddleDetection",
        "diffusers": "PPDiffusers",
        "einops.layers.torch": "einops.layers.paddle",
        "flash_attn": "torch.nn.functional.scaled_dot_product_attention, which converts,",
        "horovod.torch": "torch.distributed, which converts,",
        "mmdet": "PaddleDetection",
        "mmseg": "PaddleSeg",
        "safetensors.torch": "safetensors.paddle",
        "timm": "PaddleClas, or convert timm along with the project,",
        "torch.ao": "paddle.quantization",
        "torch.distributed.fsdp": "paddle.distributed.sharding",
        "torch.distributed.tensor": "paddle.distributed.shard_tensor",
        "torch.export": "paddle.jit.save",
        "torch.fx": "paddle.jit.to_static",
        "torch.onnx": "paddle.onnx.export",
        "torch.profiler": "paddle.profiler",
        "torch.quantization": "paddle.quantization",
        "torch.sparse": "paddle.sparse",
        "torch.utils.cpp_extension": "paddle.utils.cpp_extension",
        "torch.utils.tensorboard": "VisualDL",
        "torch_geometric": "paddle.geometric",
        "torch_scatter": "paddle.geometric",
        "torchaudio": "paddle.audio",
        "torchmetrics": "paddle.metric",
        "torchtext": "PaddleNLP",
        "torchvision": "paddle.vision",
        "transformers": "PaddleNLP",
        "triton": "a custom operator built with paddle.utils.cpp_extension",
    },
)
