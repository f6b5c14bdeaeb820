"""Paddle 1.8 replaces no decomposition: its fused operators differ from PyTorch's too often."""
