"""The libraries that were converted with this port: how they import, and what they are told."""

from .answers import (
    distribution,
    find_spec,
    import_module,
    import_name,
    metadata,
    modules,
    packages_distributions,
    require,
    version,
)
from .finder import activate
