"""What converting cannot do for a library: mostly the work of its compiled code.

Each module here is named after a library's top-level package. Its `PATCHES` maps names of that
library's modules to functions, each of which gets its module just after the module has run.
"""
