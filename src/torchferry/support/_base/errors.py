"""What cannot be ported raises when it is first used, never at import."""

from typing import Any, Callable, NoReturn


class UnsupportedError(NotImplementedError):
    """PyTorch can do this, and the port cannot."""


def refuse(api: str, reason: str) -> NoReturn:
    raise UnsupportedError(f"{api}: {reason}")


class _Placeholder(type):
    """A class, so that it can stand as a base class, an annotation or in `isinstance`."""

    _api: str
    _reason: str

    def _refuse(cls, *args: Any, **kwargs: Any) -> NoReturn:
        refuse(cls._api, cls._reason)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return unsupported(f"{cls._api}.{name}", cls._reason)

    def __getitem__(cls, item: Any) -> Any:
        return cls

    def __bool__(cls) -> bool:
        # Libraries test base classes for truth; only the placeholder itself has no answer.
        if "_api" in vars(cls):
            cls._refuse()
        return True

    __call__ = __iter__ = __contains__ = __enter__ = __exit__ = _refuse
    __lt__ = __le__ = __gt__ = __ge__ = __int__ = __float__ = _refuse


def unsupported(api: str, reason: str, base: type = object) -> Any:
    """An `except` clause takes only exception classes, so there `base` is `Exception`."""
    name = api.rpartition(".")[2]
    base = Exception if name.endswith(("Error", "Exception", "Warning")) else base
    return _Placeholder(name, (base,), {"_api": api, "_reason": reason})


class _RefusingDecorator:
    def __init__(self, api: str, reason: str) -> None:
        self._api, self._reason = api, reason

    def __call__(self, *args: Any, **kwargs: Any) -> Callable[..., Any]:
        if len(args) != 1 or kwargs or not callable(args[0]):
            return self
        if isinstance(args[0], type):
            return unsupported(self._api, self._reason)

        def refusing(*_: Any, **__: Any) -> NoReturn:
            refuse(self._api, self._reason)

        return refusing


def unsupported_decorator(api: str, reason: str) -> Any:
    return _RefusingDecorator(api, reason)


def missing_import(library: str, reason: str) -> NoReturn:
    raise ModuleNotFoundError(f"{library}: {reason}", name=library)
