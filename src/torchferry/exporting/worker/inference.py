"""Runs an exported model as a deployment would, with the target's own API alone."""

import numpy as np

from ...workers.channel import Channel
from ...workers.wire import Array
from .formats import FORMATS


def serve(channel: Channel) -> None:
    run = None
    while True:
        inputs = {name: np.array(a.values) for name, a in channel.receive()["inputs"].items()}
        try:
            run = run or FORMATS[channel.job["target"]].load(channel.job["path"])
            channel.send({"outputs": [Array(values) for values in run(inputs)]})
        except Exception as error:
            channel.send({"failure": f"{type(error).__name__}: {str(error).strip()}"})
