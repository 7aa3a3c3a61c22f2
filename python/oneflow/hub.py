"""Downloading published weights, once, into a cache."""

from __future__ import annotations

import hashlib
import os
import re
import urllib.request
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from tqdm import tqdm

import oneflow
from oneflow.serialization._files import replace_atomically
from oneflow.serialization._tensors import MapLocation

__all__ = ["HASH_REGEX", "download_url_to_file", "get_dir", "load_state_dict_from_url", "set_dir"]

HASH_REGEX = re.compile(r"-([0-9a-f]+)\.")
_chosen_folder: str | None = None


def _get_torch_home() -> str:
    cache = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"))
    return str(Path(os.environ.get("TORCH_HOME", cache / "torch")).expanduser())


def get_dir() -> str:
    """The cache. By default it is PyTorch's, ``$TORCH_HOME/hub``, so what is there is not downloaded again."""
    return _chosen_folder or str(Path(_get_torch_home(), "hub"))


def set_dir(d: str | os.PathLike[str]) -> None:
    """Choose the cache's folder."""
    global _chosen_folder
    _chosen_folder = str(Path(d).expanduser())


def download_url_to_file(
    url: str, dst: str | os.PathLike[str], hash_prefix: str | None = None, progress: bool = True
) -> None:
    """Download a file. It appears only when it is whole, and its SHA-256 starts with ``hash_prefix``."""
    request = urllib.request.Request(url, headers={"User-Agent": "oneflow.hub"})
    with urllib.request.urlopen(request) as response, replace_atomically(Path(dst).expanduser()) as file:
        size, digest = int(response.headers.get("Content-Length", 0)), hashlib.sha256()
        with tqdm(total=size or None, disable=not progress, unit="B", unit_scale=True) as bar:
            while chunk := response.read(1 << 20):
                file.write(chunk)
                digest.update(chunk)
                bar.update(len(chunk))
        if file.tell() < size:
            raise RuntimeError(f"the download of {url} ended after {file.tell()} of {size} bytes")
        if not digest.hexdigest().startswith(hash_prefix or ""):
            raise RuntimeError(f"the SHA-256 of {url} should start with {hash_prefix}, but is {digest.hexdigest()}")


def load_state_dict_from_url(
    url: str,
    model_dir: str | os.PathLike[str] | None = None,
    map_location: MapLocation = None,
    progress: bool = True,
    check_hash: bool = False,
    file_name: str | None = None,
    weights_only: bool = True,
) -> Any:
    """Load a checkpoint, downloading it unless ``model_dir``, by default in the cache, has it.

    With ``check_hash``, the file must be named ``name-<start of its SHA-256>.ext``.
    """
    path = Path(model_dir or Path(get_dir(), "checkpoints"), file_name or Path(urlparse(url).path).name)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        named_hash = HASH_REGEX.search(path.name) if check_hash else None
        download_url_to_file(url, path, named_hash[1] if named_hash else None, progress)
    return oneflow.load(path, map_location, weights_only=weights_only)
