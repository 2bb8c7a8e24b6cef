"""MXNet's operators, from the table that `scripts/generate_mxnet_operators.py` writes."""

from __future__ import annotations

import gzip
import json
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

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


class Setting(NamedTuple):
    kind: str
    """bool, int, float, shape, floats, choice or string."""
    required: bool
    default: str | None
    nullable: bool
    choices: Sequence[str]


class Arity(NamedTuple):
    inputs: Sequence[str] | None
    """None, like each of the others, if it cannot be told."""
    visible: int | None
    total: int | None
    """With the outputs that MXNet hides, such as BatchNorm's mean. An entry may still refer to those."""


class Operator(NamedTuple):
    name: str
    inputs: Sequence[str]
    """All that it can have."""
    variadic: bool
    attributes: Mapping[str, Setting]
    strict: bool
    """It refuses attributes that it does not know."""
    counted: bool = False
    """A number among its attributes sets how many outputs it has."""
    switches: Sequence[str] = ()
    """Attributes that choose among `arities`."""
    arities: Sequence[tuple[list[str], list[Any] | None]] = ()


class Registry:
    def __init__(self, table: dict[str, Any]) -> None:
        self.release: str = table["release"]
        self._operators: dict[str, dict[str, Any]] = table["operators"]
        self._operators["softmax"] |= _SOFTMAX_ARITIES
        self._aliases: dict[str, str] = table["aliases"] | _RENAMED
        self.names = [*self._operators, *table["aliases"]]
        """Those of that release, without gradients."""
        self.unsigned = frozenset({*table["gradients"], *table["later"], *_OPTIONAL})
        """Gradients, plug-ins and the operators that MXNet 2 added: only their names are known."""

    def main_name(self, name: str) -> str:
        return self._aliases.get(name, name)

    def find(self, name: str) -> Operator | None:
        name = self.main_name(name)
        entry = self._operators.get(name)
        if entry is None:
            return None
        attributes = {key: Setting(**setting) for key, setting in entry["attributes"].items()}
        return Operator(name, **entry)._replace(attributes=attributes)


@cache
def registry() -> Registry:
    packed = files("opgraph.schemas").joinpath("mxnet_operators.json.gz").read_bytes()
    return Registry(json.loads(gzip.decompress(packed)))
