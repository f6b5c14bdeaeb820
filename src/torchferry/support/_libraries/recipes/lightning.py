"""The `lightning` package holds a second copy of `pytorch_lightning`."""

from . import pytorch_lightning

PATCHES = {
    name.replace("pytorch_lightning", "lightning.pytorch"): patch
    for name, patch in pytorch_lightning.PATCHES.items()
}
