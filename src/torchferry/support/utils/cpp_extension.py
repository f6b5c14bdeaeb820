"""What code asks before it builds an extension. A port cannot build one: it would link PyTorch."""

CUDA_HOME = None
ROCM_HOME = None
