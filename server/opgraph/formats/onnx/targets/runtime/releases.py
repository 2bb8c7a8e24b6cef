"""What each release of onnxruntime has: its limits, its schemas, its CPU kernels, and the bodies that load.

In the table, `releases` has each version's limits, oldest first. `operators` has each operator's rows as a string of
JSON, which is parsed only if a model uses the operator. A row is a bit mask of the releases that have it, its kind, and
then the fields of that kind's class here. Types are spelt as in ONNX's schemas, without `tensor(...)` around them.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from opgraph.formats.onnx.targets.tables import read_table


class ReleaseSchema(NamedTuple):
    since: int
    inputs: Sequence[Sequence[str]]
    """The name and the type variable of each input."""
    outputs: Sequence[Sequence[str]]
    attributes: Sequence[str]


class Kernel(NamedTuple):
    first: int
    last: int
    """It is 0 if the range is open."""
    types: Mapping[str, Sequence[str]]
    """The types that it takes, by type variable or by the name of an input."""

    def serves(self, since: int) -> bool:
        """Tells whether it implements a version of its operator. An open range covers only its first version."""
        return self.first <= since <= (self.last or self.first)


class BodyTrial(NamedTuple):
    """What came of loading a node that has no kernel, by the type of its first input, or else its result."""

    variant: str
    opset: int
    loading: Sequence[str]
    refused: Sequence[str]


class Release:
    def __init__(self, index: int, version: str, limits: Mapping[str, Any]) -> None:
        self._index = index
        self.version = version
        self.ir_version: int = limits["ir_version"]
        self.opsets: Mapping[str, int] = limits["opsets"]
        """The highest version of each domain that it knows."""
        self.limitations: Mapping[str, str] = limits["limitations"]
        """For each named limitation that it has, when that shows: at "load" or at the first "run"."""

    def later(self) -> list[Release]:
        return list(releases().values())[self._index + 1 :]

    def schemas(self, operator: str) -> list[ReleaseSchema]:
        return sorted(ReleaseSchema(*row) for row in self._rows(operator, "schema"))

    def schema(self, operator: str, opset: int) -> ReleaseSchema | None:
        return next((each for each in reversed(self.schemas(operator)) if each.since <= opset), None)

    def kernels(self, operator: str) -> list[Kernel]:
        return [Kernel(*row) for row in self._rows(operator, "kernel")]

    def body_trials(self, operator: str) -> list[BodyTrial]:
        return [BodyTrial(*row) for row in self._rows(operator, "body")]

    def _rows(self, operator: str, kind: str) -> list[Any]:
        return [row[2:] for row in _all_rows(operator) if row[0] >> self._index & 1 and row[1] == kind]


@cache
def releases() -> dict[str, Release]:
    """Gives the releases by version, oldest first."""
    listed = read_table("onnxruntime")["releases"]
    return {version: Release(index, version, limits) for index, (version, limits) in enumerate(listed.items())}


def _all_rows(operator: str) -> list[Any]:
    return _parsed(read_table("onnxruntime")["operators"].get(operator, "[]"))


@cache
def _parsed(text: str) -> list[Any]:
    rows: list[Any] = json.loads(text)
    return rows
