"""Sets a worker's process up, and hands it to the model's or the script's driver."""

import sys

from ...workers.channel import Channel
from .model_side import ModelSide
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
    with open(session.file("printed"), "w", encoding="utf-8") as printed:
        sys.stdout = printed
        session.send({"framework": session.framework.describe()})
        try:
            (ScriptSide if "script" in session.job else ModelSide)(session).serve()
        except (Exception, SystemExit) as error:
            session.send(session.describe_failure(error))
        while True:
            session.receive()
