"""`torchferry.json`: what `convert` wrote into an output folder, and for which target."""

import json
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from torchferry.errors import TorchferryError
from torchferry.settings import CHIPS

FILE_NAME = "torchferry.json"
VERSION = 1


@dataclass(frozen=True)
class Manifest:
    """`support` names the support package, or is None. `files` maps paths to SHA-256 digests."""

    target: str
    support: str | None
    files: dict[str, str]
    chip: str | None = None
    # The carried libraries' names, to their versions.
    libraries: dict[str, str] = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        content = {
            "version": VERSION,
            "target": self.target,
            "support": self.support,
            "chip": self.chip,
            "libraries": self.libraries,
            "files": dict(sorted(self.files.items())),
        }
        return json.dumps(content, indent=1).encode() + b"\n"


def read_manifest(folder: Path) -> Manifest:
    file = folder / FILE_NAME
    damaged = TorchferryError(f"{file} is damaged; run `torchferry convert` again with --force")
    try:
        content = json.loads(file.read_bytes())
        if content["version"] > VERSION:
            raise TorchferryError(f"{file} was written by a newer torchferry; upgrade torchferry")
        manifest = Manifest(
            content["target"],
            content["support"],
            content["files"],
            content.get("chip"),
            dict(content.get("libraries", {})),
        )
        paths = [PurePosixPath(name) for name, _ in manifest.files.items()]
    except (FileNotFoundError, NotADirectoryError):
        raise TorchferryError(
            f"{folder} has no {FILE_NAME}; name a folder that `torchferry convert` wrote"
        ) from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise damaged from None
    if manifest.chip not in (None, *CHIPS):
        raise damaged
    if not isinstance(manifest.target, str) or any(
        p.is_absolute() or ".." in p.parts for p in paths
    ):
        raise damaged
    return manifest
