"""A clock that jumps at every reading, so that whatever depends on the time shows in a second run.

Two honest runs would both print "0 s" where a slower port prints "3 s".
"""

from __future__ import annotations

import datetime
import os
import sys
import sysconfig
import time
from typing import Any, Callable

from .frameworks import wrap

JUMP = 3727.377  # Changes the hours, the minutes, the seconds and their fractions.
# `strftime` reads the system's clock itself, but obeys the time zone.
ZONES = ("FAR-13:37:23", "FAR+11:37:23")
LIBRARY = sysconfig.get_paths()["stdlib"]


class _Reading:
    """An object, because a function would become a method when it is stored on a class."""

    jumps = 0

    def __init__(self, read: Callable[[], Any], unit: float) -> None:
        self._read, self._unit = read, unit

    def __call__(self) -> Any:
        now, caller = self._read(), sys._getframe(1)
        module, file = caller.f_globals.get("__name__") or "", caller.f_code.co_filename
        standard = file.startswith(LIBRARY) and "-packages" not in file
        if (standard and module not in ("logging", "timeit")) or module.startswith("torch."):
            return now  # These wait for locks and queues by the clock.
        _Reading.jumps += 1
        return now + type(now)(_Reading.jumps * JUMP * self._unit)


class _AnyMoment(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, cls.__mro__[1])


class _Moment(datetime.datetime, metaclass=_AnyMoment):
    __slots__ = ()
    __module__, __qualname__ = "datetime", "datetime"  # So that pickle finds it.

    @classmethod
    def now(cls, tz: Any = None) -> Any:
        return cls.fromtimestamp(time.time(), tz)

    @classmethod
    def utcnow(cls) -> Any:
        return cls.now(datetime.timezone.utc).replace(tzinfo=None)


def _inflated(measure: Callable[..., Any], *args: Any) -> Any:
    """A process's own times and memory, which say nothing of its results either."""
    usage = measure(*args)
    return type(usage)([type(value)(value * 7 + time.time() % 1e6) for value in usage])


def _in_another_year(convert: Callable[..., Any], *args: Any) -> Any:
    return convert(*(args or [time.time() + 400 * 86400]))


def install() -> None:
    for name in ("time", "perf_counter", "monotonic", "process_time"):
        setattr(time, name, _Reading(getattr(time, name), 1))
        setattr(time, name + "_ns", _Reading(getattr(time, name + "_ns"), 1e9))
    for name in ("ctime", "gmtime", "localtime"):
        wrap(time, name, _in_another_year)
    datetime.datetime = _Moment  # type: ignore[misc]
    wrap(os, "times", _inflated)
    if sys.platform != "win32":
        import resource

        wrap(resource, "getrusage", _inflated)
    if hasattr(time, "tzset"):
        # Whichever puts this run on another day.
        os.environ["TZ"] = ZONES[time.gmtime(None).tm_hour < 11]
        time.tzset()
