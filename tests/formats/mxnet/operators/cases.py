"""Reads the tables beside this file. There is one for each family of operators, with one node to a line.

    Concat num_args=2 dim=1 | [2,3] [0,4] | float32[2,7] | [2,3] [2,4]
    Concat num_args=2 dim=1 | [2,3] [3,4] | error shape-mismatch: some words of the message

The columns are the operator with its attributes, its inputs, and its results or its fault. A fourth column gives the
inputs' shapes after inference, where it adds to them. An input is float32 unless it names a type; `?` declares nothing,
and 0 is an unknown size. `then [2,3]` after the inputs adds a reader that needs this shape of the first result.
A fault stands below its sound twin.

MXNet 1.9.1 was given each node, and ran it on the CPU. It gave these types and shapes, and failed on each error.
It runs some of the nodes that get a warning, with wrong results.
A `?` in a result is something that opgraph leaves unknown.
"""

import json
import re
from pathlib import Path
from typing import NamedTuple

from tests.formats.mxnet.symbols import op, symbol, var

DTYPE_FLAGS = {"float32": 0, "float64": 1, "float16": 2, "int32": 4}


class Case(NamedTuple):
    place: str
    operator: str
    text: str
    outcome: str
    inputs_after: str

    @property
    def is_fault(self):
        return self.outcome.startswith(("error", "warning"))


def _variable(name, written):
    if written == "?":
        return var(name)
    dtype, shape = re.fullmatch(r"(\w*)(\[.*\])", written).groups()
    # The unknown sizes of a graph's input get names, whereas those of a weight are inferred.
    if 0 in json.loads(shape):
        name += "_weight"
    return var(name, shape, __dtype__=DTYPE_FLAGS[dtype or "float32"])


def one_node(call, inputs):
    """Builds a symbol whose node `y` is the call, and whose first variables are its inputs."""
    operator, *attributes = call.split()
    inputs, _, needed = inputs.partition("then")
    nodes = [_variable(f"v{i}", written) for i, written in enumerate(inputs.split())]
    count = len(nodes)
    nodes.append(op(operator, "y", *range(count), **dict(each.split("=") for each in attributes)))
    if needed:
        nodes += [_variable("other", needed.strip()), op("elemwise_add", "reader", count, count + 1)]
    return symbol(*nodes, numpy_shapes=operator.startswith("_np"))


def read_cases():
    cases = []
    for table in sorted(Path(__file__).parent.glob("*.txt")):
        for number, line in enumerate(table.read_text().splitlines(), 1):
            if line and not line.startswith("#"):
                call, inputs, outcome, *after = (column.strip() for column in line.split("|"))
                place = f"{table.name}:{number}"
                cases.append(Case(place, call.split()[0], one_node(call, inputs), outcome, "".join(after)))
    return cases
