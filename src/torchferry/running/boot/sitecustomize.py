"""Python runs this first, in the program that `torchferry run` starts and in its subprocesses."""

import importlib.util
import os
import sys
from importlib.machinery import PathFinder

import _torchferry_hooks  # type: ignore[import-not-found]

_HERE = os.path.dirname(os.path.abspath(__file__))

if "TORCHFERRY_RUN" in os.environ:
    _torchferry_hooks.install(os.environ["TORCHFERRY_RUN"])

# This file hides the installation's own, if it has one.
_hidden = PathFinder.find_spec(__name__, [e for e in sys.path if os.path.abspath(e) != _HERE])
if _hidden and _hidden.loader:
    _hidden.loader.exec_module(importlib.util.module_from_spec(_hidden))
