"""Lists the public callables of an installed framework, from which `lookup` finds namesakes."""

import functools
import importlib

from torchferry.catalog.importers import Imported
from torchferry.catalog.tables import Table
from torchferry.errors import TorchferryError

NAMESPACES = {
    "paddle": (
        ". Tensor amp autograd distributed distribution fft io linalg nn nn.Layer nn.functional "
        "nn.initializer nn.utils optimizer optimizer.lr"
    ),
    "mindspore": ". Tensor nn nn.Cell ops",
}


def import_installed(framework: str) -> Imported:
    try:
        package = importlib.import_module(framework)
    except ImportError as error:
        raise TorchferryError(f"Listing {framework}'s names needs it installed: {error}") from error
    rows = []
    for namespace in NAMESPACES[framework].split():
        parts = [part for part in namespace.split(".") if part]
        owner = functools.reduce(getattr, parts, package)
        for name in set(getattr(owner, "__all__", None) or dir(owner)):
            if not name.startswith("_") and callable(getattr(owner, name, None)):
                rows.append({"api": ".".join([framework, *parts, name])})
    version = package.__version__
    about = {"source": f"{framework} {version}", "licence": "Apache-2.0", "version": version}
    return Imported({f"names-{framework}-{version}": Table(about, rows)})
