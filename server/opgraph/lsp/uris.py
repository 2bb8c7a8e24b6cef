"""The URIs of files and of their listings: file:///a/m.onnx is listed as opgraph:///a/m.onnx.listing."""

from __future__ import annotations

import os
from pathlib import Path

from pygls.uris import to_fs_path

LISTING_SCHEME = "opgraph"
_LISTING_SUFFIX = ".listing"


def is_listing(uri: str) -> bool:
    return uri.lower().startswith(f"{LISTING_SCHEME}:")


def path_of(uri: str) -> Path | None:
    """Gives the file that a URI names or lists, or None for any other URI, such as an unsaved buffer's."""
    if is_listing(uri):
        uri = "file" + uri[len(LISTING_SCHEME) :].removesuffix(_LISTING_SUFFIX)
    name = file_name(uri)
    return Path(name).absolute() if name else None


def file_name(uri: str) -> str | None:
    try:
        name = to_fs_path(uri.replace("file://localhost/", "file:///", 1))
    except ValueError:
        return None
    if not name or "\0" in name:
        return None
    # pygls gives a drive letter in lower case and Windows in upper case, and names are compared as text.
    drive, rest = os.path.splitdrive(name)
    return drive.upper() + rest if drive.endswith(":") else name


def listing_uri(path: Path) -> str:
    return LISTING_SCHEME + path.as_uri().removeprefix("file") + _LISTING_SUFFIX
