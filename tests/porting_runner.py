"""The child process of porting.py. Keeps to Python 3.7."""

import json
import os
import pickle
import runpy
import sys
import traceback


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if hasattr(value, "asnumpy"):
        return value.asnumpy().copy()
    if hasattr(value, "numpy"):
        return value.detach().numpy().copy()
    return value


def outcome(path):
    try:
        return plain(runpy.run_path(path, run_name="case")["result"])
    except Exception as error:
        return {"raised": type(error).__name__, "message": traceback.format_exc()}


def main(mode, path, *arguments):
    if mode != "original":
        sys.modules["torch"] = sys.modules["torchferry"] = None
    if mode == "script":
        sys.argv[:] = [path, *arguments]
        sys.path[0] = os.path.dirname(os.path.abspath(path))
        runpy.run_path(path, run_name="__main__")
        return
    sys.path.insert(0, path)
    results = [outcome(os.path.join(path, name)) for name in json.loads(arguments[0])]
    with open(os.path.join(path, "results.pkl"), "wb") as stream:
        pickle.dump(results, stream, protocol=4)


if __name__ == "__main__":
    main(*sys.argv[1:])
