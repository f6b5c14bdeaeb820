import os

import pytest

# Tests run several framework processes at once; one thread each keeps them from fighting.
os.environ.setdefault("OMP_NUM_THREADS", "1")

_CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """MindSpore's threads wait for each other by yielding, which is slow on a shared core.

    So each worker keeps to its own cores, except for the converter, which must be seen using all.
    """
    if not _CORES or "PYTEST_XDIST_WORKER" not in os.environ:
        return
    number = int(os.environ["PYTEST_XDIST_WORKER"].removeprefix("gw")) % len(_CORES)
    own = _CORES[number :: int(os.environ["PYTEST_XDIST_WORKER_COUNT"])]
    os.sched_setaffinity(0, _CORES if item.path.parent.name == "convert" else own)
