"""Starts the worker by path, since the port's interpreter need not have torchferry."""

import importlib
import os
import sys
import types

if __name__ == "__main__":
    del sys.path[0]  # This folder's modules must not hide the user's.
    package = types.ModuleType("_torchferry_worker")
    package.__path__ = [os.path.dirname(os.path.abspath(__file__))]
    sys.modules[package.__name__] = package
    importlib.import_module(package.__name__ + ".main").main()
