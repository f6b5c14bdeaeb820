"""Libraries that themselves need PyTorch, and so cannot run beside a port."""

from torchferry.scan import words

TORCH_LIBRARIES = words("""
    accelerate allennlp apex auto_gptq bitsandbytes botorch captum causal_conv1d clip colossalai
    deepspeed detectron2 dgl diffusers e3nn efficientnet_pytorch entmax fairscale fairseq fastai
    flash_attn functorch fvcore gpytorch ignite inplace_abn kornia lightning lightning_fabric
    lpips mamba_ssm megatron mmcls mmcv mmdet mmdet3d mmengine mmpretrain mmseg monai natten
    open_clip opacus peft pretrainedmodels ptflops pyro pytorch3d pytorch_lightning
    pytorch_metric_learning pytorch_msssim pytorch_pretrained_bert pytorch_transformers
    segmentation_models_pytorch sentence_transformers spconv speechbrain tensordict thop timm
    torch_cluster torch_geometric torch_npu torch_optimizer torch_scatter torch_sparse
    torch_tensorrt torch_xla torchao torchaudio torchcrf torchdata torchdiffeq torchinfo
    torchmetrics torchnet torchrec torchrl torchsummary torchtext torchtune torchvision torchviz
    transformer_engine transformers triton trl ultralytics vllm xformers
""")
# The PyTorch-only parts of libraries that also serve other frameworks.
TORCH_SUBMODULES = (
    "albumentations.pytorch",
    "einops.layers.torch",
    "horovod.torch",
    "safetensors.torch",
)
_EXTENSION_SUFFIXES = ("_cuda", "_cuda_ext", "_cuda_kernel", "_cpp_ext")


def library_of(dotted: str) -> str | None:
    """The library that an imported name belongs to, if it needs PyTorch."""
    root = dotted.partition(".")[0]
    if root in TORCH_LIBRARIES or root.endswith(_EXTENSION_SUFFIXES):
        return root
    return next((name for name in TORCH_SUBMODULES if (dotted + ".").startswith(name + ".")), None)
