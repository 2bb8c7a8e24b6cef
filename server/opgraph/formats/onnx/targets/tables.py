"""Reads the targets' tables, which scripts write to `schemas/targets/`."""

from __future__ import annotations

import gzip
import json
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def read_table(name: str) -> Any:
    return json.loads(gzip.decompress(files("opgraph.schemas").joinpath(f"targets/{name}.json.gz").read_bytes()))
