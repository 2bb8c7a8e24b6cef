"""Reads the targets' tables, which scripts write to `schemas/targets/`."""

from __future__ import annotations

import gzip
import json
from functools import cache
from typing import Any

from opgraph.files import shipped_data


@cache
def read_table(name: str) -> Any:
    return json.loads(gzip.decompress(shipped_data(f"targets/{name}.json.gz")))
