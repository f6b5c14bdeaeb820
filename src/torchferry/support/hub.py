"""`torch.hub`'s downloads of weights. They share PyTorch's cache."""

import hashlib
import os
import re
import shutil
import sys
import tempfile
import zipfile
from typing import Any, List, Optional
from urllib.parse import urlparse

from ._files.writing import replacing as _replacing
from .serialization import load as _load

HASH_REGEX = re.compile(r"-([a-f0-9]*)\.")
_chosen_folder: List[str] = []


def _get_torch_home() -> str:
    cache = os.path.join(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "torch")
    return os.path.expanduser(os.environ.get("TORCH_HOME", cache))


def get_dir() -> str:
    usual = os.path.join(_get_torch_home(), "hub")
    return os.path.expanduser(_chosen_folder[0] if _chosen_folder else usual)


def set_dir(d: Any) -> None:
    _chosen_folder[:] = [os.fspath(d)]


def download_url_to_file(
    url: str, dst: str, hash_prefix: Optional[str] = None, progress: bool = True
) -> None:
    from urllib.request import urlopen

    digest, size = hashlib.sha256(), 0
    with urlopen(url) as response, _replacing(os.path.expanduser(dst)) as file:
        for part in iter(lambda: response.read(2**20), b""):
            digest.update(part)
            size += file.write(part)
            if progress:
                print(f"\r{url}: {size / 2**20:.0f} MB", end="", file=sys.stderr)
        if progress:
            print(file=sys.stderr)
        if size < int(response.headers.get("Content-Length", 0)):
            raise RuntimeError(f"the download of {url} was cut short")
        if not digest.hexdigest().startswith(hash_prefix or ""):
            raise RuntimeError(
                f"invalid hash value (expected {hash_prefix}, got {digest.hexdigest()})"
            )


def _is_one_zipped_file(path: str) -> bool:
    """Weights were published so before PyTorch 1.6. Its own zip format has several entries."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return [entry.is_dir() for entry in archive.infolist()] == [False]


def load_state_dict_from_url(
    url: str,
    model_dir: Optional[str] = None,
    map_location: Any = None,
    progress: bool = True,
    check_hash: bool = False,
    file_name: Optional[str] = None,
    weights_only: bool = False,
) -> Any:
    folder = os.path.join(get_dir(), "checkpoints") if model_dir is None else model_dir
    name = file_name or os.path.basename(urlparse(url).path)
    path = os.path.join(folder, name)
    if not os.path.exists(path):
        os.makedirs(folder, exist_ok=True)
        prefix = HASH_REGEX.search(name) if check_hash else None
        download_url_to_file(url, path, prefix[1] if prefix else None, progress)
    if not _is_one_zipped_file(path):
        return _load(path, map_location, weights_only=weights_only)
    with zipfile.ZipFile(path) as archive, tempfile.TemporaryFile() as unpacked:
        with archive.open(archive.infolist()[0]) as packed:
            shutil.copyfileobj(packed, unpacked)
        unpacked.seek(0)
        return _load(unpacked, map_location, weights_only=weights_only)
