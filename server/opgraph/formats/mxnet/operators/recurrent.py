"""The fused RNN, and what goes with sequences."""

from __future__ import annotations

from collections.abc import Sequence

from opgraph.formats.mxnet.operators.site import Rules, Site
from opgraph.graph.dimensions import Dim, add, multiply
from opgraph.graph.types import TensorType
from opgraph.shapes.axes import described, require_rank, with_rank

rule = Rules()

_GATES = {"lstm": 4, "gru": 3, "rnn_relu": 1, "rnn_tanh": 1}


def _parameter_count(site: Site, features: Dim, directions: int, emitted: int) -> Dim:
    layers, hidden = site.attribute("num_layers"), site.attribute("state_size")
    read = add(features, (layers - 1) * directions * emitted)
    # Each gate has weights for the layer's input and for its state, and two biases.
    gates = multiply(add(read, layers * (emitted + 2)), directions * _GATES[site.attribute("mode")] * hidden)
    return add(gates, layers * directions * hidden * emitted if site.attribute("projection_size") else 0)


@rule("RNN")
def rnn(site: Site) -> Sequence[TensorType]:
    steps, batch, features = with_rank(site[0], 3)
    hidden, directions = site.positive("state_size"), 2 if site.attribute("bidirectional") else 1
    emitted = site.attribute("projection_size") or hidden
    layers, reason = site.positive("num_layers") * directions, f"for these attributes and {described(0, site[0])}"
    site.require(1, (_parameter_count(site, features, directions, emitted),), reason)
    widths = (emitted, hidden) if site.attribute("mode") == "lstm" else (emitted,)
    states = [site.require(at, (layers, batch, width), reason) for at, width in enumerate(widths, 2)]
    site.require(2 + len(widths), (batch,), reason)
    dtype = site[0].dtype or site[1].dtype
    output = TensorType(dtype, (steps, batch, directions * emitted), roles=("sequence", "batch", None))
    return [output, *(TensorType(dtype, state) for state in states)][: site.output_count]


@rule("SequenceLast SequenceMask SequenceReverse")
def with_lengths(site: Site) -> TensorType:
    require_rank(site[0], 2)
    shape, axis = site.shape(0), site.attribute("axis")
    if axis not in (0, 1):
        raise site.refusal("axis", f"must be 0 or 1, not {axis}")
    site.imply(1, (shape[1 - axis],))
    return TensorType(site[0].dtype, shape[:axis] + shape[axis + 1 :] if site.name == "SequenceLast" else shape)
