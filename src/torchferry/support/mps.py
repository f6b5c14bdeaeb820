"""Apple's GPUs, which no target runs on."""

from .xpu import device_count, empty_cache, is_available, manual_seed

__all__ = ["device_count", "empty_cache", "is_available", "manual_seed"]
