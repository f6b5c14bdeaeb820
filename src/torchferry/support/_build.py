"""Which runtime this is. `convert` writes a port's own values in place of these."""

from typing import Optional, Tuple

# The module's name, wherever its folder lies.
NAME = "ferry"
TARGET: Optional[str] = None
# Copies with the same target and build can stand in for each other.
BUILD = ""
# The carried libraries, each with its version. Copies must agree on these too.
LIBRARIES = ""
# The package that holds this folder, if pip installs the runtime as a part of one.
HOST: Optional[str] = None
# Namespaces that the port cannot reach, and so does not hold.
LEFT_OUT: Tuple[str, ...] = ()
# The port's top folder, from this one.
PORT = ".."
