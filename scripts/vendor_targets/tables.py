"""Reads the tables in a maker's document, and writes those of schemas/targets/ that have an entry for each release."""

import gzip
import json
from pathlib import Path

from scripts.onnxruntime_targets.runtimes import version_key

_FOLDER = Path(__file__).parents[2] / "schemas" / "targets"


def add_release(name, version, release):
    path = _FOLDER / f"{name}.json.gz"
    releases = json.loads(gzip.decompress(path.read_bytes())) if path.exists() else {}
    releases[version] = release
    oldest_first = sorted(releases.items(), key=lambda item: version_key(item[0]))
    path.write_bytes(gzip.compress(json.dumps(dict(oldest_first), separators=(",", ":")).encode(), mtime=0))


def rows_of(markdown, width):
    """Yields the cells of each row of a document's tables. Short rows are filled up with empty cells."""
    for line in markdown.splitlines():
        if line.startswith("|"):
            cells = [cell.strip() for cell in line[1:].split("|")]
            yield cells + [""] * (width - len(cells))
