"""PyTorch's checkpoint files. Needs only NumPy, so `torchferry weights` loads it too."""
