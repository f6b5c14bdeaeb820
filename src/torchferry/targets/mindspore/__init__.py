"""MindSpore 2.10."""

from torchferry.audits.dynamic_shapes import audit_dynamic_shapes
from torchferry.audits.measurements import audit_measurements
from torchferry.catalog.evidence import own_measurements
from torchferry.targets import Target

TARGET = Target(
    name="mindspore",
    title="MindSpore",
    framework="mindspore",
    roots=("mindspore",),
    audits=(audit_dynamic_shapes, audit_measurements),
    check_options=own_measurements,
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
