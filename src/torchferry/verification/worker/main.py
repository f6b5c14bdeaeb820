"""Sets a worker's process up, and hands it to the model's or the script's driver."""

import faulthandler
import os
import signal
import sys
import threading
import time

from . import wire
from .model_side import ModelSide
from .script_side import ScriptSide
from .session import Session


def _end_with(parent: int) -> None:
    """A worker has a session of its own, so nothing else ends it if torchferry is killed."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def main() -> None:
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    # Messages take over standard input and output; what the user's code prints goes to the log.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    replies.write(b"\n" + wire.GREETING)
    replies.flush()

    session = Session(requests, replies)
    job = session.job
    try:
        session.framework.load()
    except Exception as error:
        session.send({"unavailable": f"{type(error).__name__}: {error}"})
        return
    sys.dont_write_bytecode = True
    with open(job["stack"], "w") as stack, open(job["printed"], "w", encoding="utf-8") as printed:
        # After the framework, which installs signal handlers of its own.
        faulthandler.enable(stack)
        if hasattr(signal, "SIGUSR1"):
            faulthandler.register(signal.SIGUSR1, stack)
        sys.stdout = printed
        session.send({"framework": session.framework.describe()})
        try:
            (ScriptSide if "script" in job else ModelSide)(session).serve()
        except (Exception, SystemExit) as error:
            session.send(session.describe_failure(error))
        while True:
            session.receive()
