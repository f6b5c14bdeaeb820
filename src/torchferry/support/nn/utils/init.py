"""Building a layer whose parameters will be overwritten."""

from typing import Any

from ..._core.draws import default_generator


def skip_init(module_cls: Any, *args: Any, **kwargs: Any) -> Any:
    """PyTorch leaves the values undefined and the random stream untouched; so does this."""
    state = default_generator.get_state()
    try:
        return module_cls(*args, **kwargs)
    finally:
        default_generator.set_state(state)
