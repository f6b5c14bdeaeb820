"""Counts of PyTorch's pinned host memory. A port pins none, so there is nothing to count."""

from typing import Any, Dict


def host_memory_stats_as_nested_dict() -> Dict[str, Any]:
    """Empty, as in PyTorch before its allocator is first used."""
    return {}


host_memory_stats = host_memory_stats_as_nested_dict


def reset_accumulated_host_memory_stats() -> None:
    """The counts are zero already."""


reset_peak_host_memory_stats = reset_accumulated_host_memory_stats
