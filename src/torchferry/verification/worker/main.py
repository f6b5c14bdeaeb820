"""Sets a worker's process up, and hands it to the model's or the script's driver."""

import gc
import importlib
import sys
from typing import Any

from ...workers.channel import Channel
from . import false_clock
from .model_side import ModelSide
from .native_model_side import NativeModelSide
from .probes import LineCoverage
from .script_side import ScriptSide
from .session import Session


def serve(channel: Channel) -> None:
    session = Session(channel)
    try:
        session.framework.load()
    except Exception as error:
        session.send({"unavailable": f"{type(error).__name__}: {error}"})
        return
    sys.dont_write_bytecode = True
    channel.report_stacks()
    gc.freeze()  # The framework's objects need not be searched for open files, or for garbage.
    job = session.job
    with session.own_work():
        session.framework.learn_own_words()
        if job["target"] and not job.get("trace") and "driver" not in job:
            session.last_words.append(LineCoverage(session.project).report)
        if job.get("false_clock"):
            false_clock.install()
        driver: Any = ScriptSide if "script" in job else ModelSide
        if driver is ModelSide and job.get("native") and job["target"]:
            driver = NativeModelSide
        if "driver" in job:  # Another command's own, as a module of torchferry.
            driver = importlib.import_module("..." + job["driver"], __package__).Side
        side = driver(session)
    session.send(session.framework.introduce())
    try:
        side.serve()
    except (Exception, SystemExit) as error:
        session.send(session.describe_failure(error))
    while True:
        session.receive()
