"""MXNet's operators, from the table that `scripts/generate_mxnet_operators.py` writes."""

from __future__ import annotations

import gzip
import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from opgraph.files import shipped_data
from opgraph.graph.operations import Attribute
from opgraph.operators.schema import AttributeSpec, Parameter, Schema

# Registered only in builds with a plug-in or a GPU.
_OPTIONAL = ("WarpCTC", "CaffeOp", "CaffeLoss", "TorchModule", "TorchCriterion", "CuDNNBatchNorm", "_TensorRT")
# MXNet 2's names for operators that it kept.
_RENAMED = {
    **{f"_npi_{name}": f"_np_{name}" for name in "sum prod max min any all transpose squeeze copy".split()},  # noqa: SIM905
    **{f"_npx_{name}": f"_{name}" for name in ("foreach", "while_loop", "cond")},
    **{f"_npx_{name}": name for name in ("add_n", "broadcast_like", "slice_like", "softsign")},
    "_npx_instance_norm": "InstanceNorm",
    "_npx_sequence_last": "SequenceLast",
    "_npx_sequence_reverse": "SequenceReverse",
    "_npx_slice_channel": "SliceChannel",
    "_npx_stop_gradient": "BlockGrad",
}
# The generator cannot build this one, so its table has no counts for it.
_SOFTMAX_ARITIES = {
    "switches": ["use_length"],
    "arities": [[["0"], [["data"], 1, 1]], [["1"], [["data", "length"], 1, 1]]],
}


class Arities(NamedTuple):
    """Describes how an operator's inputs and outputs depend on its attributes."""

    variadic: bool
    counted: bool
    """This tells whether a number among its attributes sets how many outputs it has."""
    switches: Sequence[str]
    """These attributes choose among `cases`."""
    cases: Sequence[tuple[list[str], list[Any] | None]]
    """Each pairs the switches' values with the inputs' names and the numbers of visible and of all outputs."""


class MxnetRegistry:
    def __init__(self, table: dict[str, Any]) -> None:
        self.release: str = table["release"]
        self._operators: dict[str, dict[str, Any]] = table["operators"]
        self._operators["softmax"] |= _SOFTMAX_ARITIES
        self._aliases: dict[str, str] = table["aliases"] | _RENAMED
        self.names = [*self._operators, *table["aliases"]]
        """These are the operators of that release, without gradients."""
        self.unsigned = frozenset({*table["gradients"], *table["later"], *_OPTIONAL})
        """These have no schema, only a name: gradients, plug-ins and the operators that MXNet 2 added."""

    def main_name(self, name: str) -> str:
        return self._aliases.get(name, name)

    def find(self, name: str) -> Schema | None:
        name = self.main_name(name)
        entry = self._operators.get(name)
        if entry is None:
            return None
        return Schema(
            name,
            [Parameter(each) for each in entry["inputs"]],
            attributes={key: _attribute_spec(key, spec) for key, spec in entry["attributes"].items()},
            accepts_any_attribute=not entry["strict"],
        )

    def arities(self, schema: Schema) -> Arities:
        entry = self._operators[schema.name]
        return Arities(
            entry["variadic"], entry.get("counted", False), entry.get("switches", ()), entry.get("arities", ())
        )


def _attribute_spec(name: str, entry: Mapping[str, Any]) -> AttributeSpec:
    """The kind is bool, int, float, shape, floats, choice or string. In a file, every value is a string."""
    default = None if entry["default"] is None else Attribute(name, "string", entry["default"])
    return AttributeSpec(entry["kind"], entry["required"], default, entry["choices"], nullable=entry["nullable"])


@cache
def registry() -> MxnetRegistry:
    packed = shipped_data("mxnet_operators.json.gz")
    return MxnetRegistry(json.loads(gzip.decompress(packed)))
