"""The schemas of onnxruntime's own operators, which change between its releases while their opset stays the same.

They come from the table that `scripts/onnxruntime_targets/signatures.py` writes. It is read on first use.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from opgraph.formats.onnx.schemas import parameters_of, read_table
from opgraph.operators.schema import AttributeSpec, Schema

RUNTIME_DOMAINS = frozenset({"com.microsoft", "com.microsoft.nchwc", "com.ms.internal.nhwc"})


@dataclass(frozen=True, eq=False, slots=True)
class RuntimeSchema(Schema):
    releases: Sequence[str] = ()
    """The releases of onnxruntime that have exactly this schema, oldest first."""

    @property
    def is_current(self) -> bool:
        return self.releases[-1] == known_releases()[-1]


@cache
def _table() -> Mapping[str, Any]:
    return read_table("onnxruntime_operators.json.gz")


def known_releases() -> Sequence[str]:
    releases: Sequence[str] = _table()["releases"]
    return releases


def show_releases(releases: Sequence[str]) -> str:
    """Gives words such as "onnxruntime 1.16 to 1.20"."""
    return f"onnxruntime {releases[0]} to {releases[-1]}" if len(releases) > 1 else f"onnxruntime {releases[0]}"


def runtime_operators(domain: str) -> Sequence[str]:
    """Gives the names that any release has in a domain."""
    return list(_table()["operators"][domain]) if domain in RUNTIME_DOMAINS else []


@cache
def _all_schemas(domain: str, name: str) -> Sequence[RuntimeSchema]:
    return [
        RuntimeSchema(
            name,
            parameters_of(entry, "inputs"),
            parameters_of(entry, "outputs"),
            {
                key: AttributeSpec(kind, required, shown_default=entry["defaults"].get(key, ""))
                for key, (kind, required) in entry["attributes"].items()
            },
            domain,
            entry["since"],
            accepts_any_attribute=entry["any_attribute"],
            releases=entry["releases"],
        )
        for entry in _table()["operators"][domain][name]
    ]


def runtime_schemas(domain: str, name: str, imports: Mapping[str, int]) -> list[RuntimeSchema]:
    """Gives the schemas that the releases use for an operator under some imports, the newest release's first."""
    if (domain and domain not in RUNTIME_DOMAINS) or name not in _table()["operators"][domain]:
        return []
    # onnxruntime takes the newest opset of a domain that the model does not import.
    version = imports.get(domain, sys.maxsize)
    oldest_first = sorted(_all_schemas(domain, name), key=lambda schema: schema.since)
    in_force = {release: schema for schema in oldest_first if schema.since <= version for release in schema.releases}
    return list(dict.fromkeys(in_force[release] for release in reversed(known_releases()) if release in in_force))
