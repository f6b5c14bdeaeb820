"""MindSpore 2.10."""

from torchferry.targets import Target

TARGET = Target(
    name="mindspore",
    title="MindSpore",
    framework="mindspore",
    annotations={"torch.Tensor": "mindspore.Tensor"},
    counterparts={
        "torch.onnx": "mindspore.export",
        "torch.utils.cpp_extension": "mindspore.ops.Custom",
        "torchaudio": "mindspore.dataset.audio",
        "torchtext": "mindspore.dataset.text",
        "torchvision": "mindspore.dataset.vision and MindCV",
        "transformers": "MindNLP",
        "triton": "mindspore.ops.Custom",
    },
)
