"""`torch.utils.model_zoo`, an older name, where torchvision's downloads find their progress bar."""

from typing import Any, Iterator

from ..hub import load_state_dict_from_url as load_url

__all__ = ["load_url", "tqdm"]


class _NoProgressBar:
    def __init__(self, iterable: Any = (), **options: Any) -> None:
        self._iterable = iterable

    def __iter__(self) -> Iterator[Any]:
        return iter(self._iterable)

    def __enter__(self) -> "_NoProgressBar":
        return self

    def update(self, *args: Any) -> None:
        """Nothing is shown."""

    close = __exit__ = update


def tqdm(*args: Any, **options: Any) -> Any:
    try:
        from tqdm import tqdm as progress_bar  # type: ignore[import-untyped, unused-ignore]
    except ImportError:
        return _NoProgressBar(*args, **options)
    return progress_bar(*args, **options)
