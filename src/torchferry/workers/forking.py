"""A worker that imports a framework once, and forks further workers that then start at once."""

from __future__ import annotations

import contextlib
import importlib
import os
import tempfile
import traceback

from .channel import Channel, main


def serve(channel: Channel) -> None:
    for name in channel.job["preload"]:
        with contextlib.suppress(Exception):  # The worker that needs it will say what is wrong.
            importlib.import_module(name)
    while True:
        request = channel.receive()
        if "poll" in request:
            channel.send({"status": _status(request["poll"])})
            continue
        child = os.fork()
        if not child:
            channel.close()
            _become_worker(request["folder"], request["cwd"])
        channel.send({"pid": child})


def _status(child: int) -> int | None:
    """As `subprocess.Popen.poll` gives it."""
    ended, status = os.waitpid(child, os.WNOHANG)
    if not ended:
        return None
    return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def _become_worker(folder: str, cwd: str) -> None:
    try:
        os.setsid()
        streams = ("requests", os.O_RDONLY), ("replies", os.O_WRONLY), ("log", os.O_WRONLY)
        for number, (name, mode) in enumerate(streams):
            opened = os.open(os.path.join(folder, name), mode)
            os.dup2(opened, number)
            os.close(opened)
        os.chdir(cwd)
        os.environ["TMPDIR"] = tempfile.tempdir = folder
        main()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
