"""Starts a worker by path, since its interpreter need not have torchferry."""

import importlib
import os
import sys
import types

if __name__ == "__main__":
    del sys.path[0]  # This folder's modules must not hide the user's.
    # torchferry's folder under another name, and without its __init__.py, which needs Python 3.10.
    package = types.ModuleType("_torchferry_worker")
    package.__path__ = [os.path.dirname(os.path.dirname(os.path.abspath(__file__)))]
    sys.modules[package.__name__] = package
    importlib.import_module(package.__name__ + ".workers.channel").main()
