"""MindSpore's own functions and layers, called with no converter and no `ferry`."""
