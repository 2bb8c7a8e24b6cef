"""Feed onnx's native inference nodes that fit their signatures but have odd ranks, sizes, attributes and values.

`python -m tests.formats.onnx.fallback.odd_nodes COUNT` tries so many for each version of each operator. Each is printed
before it is tried, so after a crash the last line is its cause.
"""

import sys
from contextlib import suppress
from math import inf, nan, prod
from random import Random

from opgraph.formats.onnx import schemas
from opgraph.formats.onnx.fallback import inference as fallback
from opgraph.formats.onnx.signatures.choices import choices_of
from opgraph.graph.dimensions import symbol
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.types import TensorType
from opgraph.operators.context import RuleContext
from opgraph.operators.schema import allowed_counts, parameter_at
from opgraph.shapes.errors import ShapeError

HUGE = [2**24, 10**9, 2**31, 2**63 - 1]


class Oddities(Random):
    def start(self):
        self.oddness, self.rank = self.choice([0.03, 0.15, 0.4]), self.randint(1, 5)

    def pick(self, usual, odd):
        return self.choice(odd if self.random() < self.oddness else usual)

    def integer(self):
        return self.pick([0, 1, 1, 2], [0, -1, -5, 7, -(2**63), *HUGE])

    def real(self):
        return self.pick([0.5, 1.0, 2.0], [0.0, -1.0, 1e30, inf, nan])

    def length(self):
        return self.choice([0, 1, 2, self.rank, max(self.rank - 2, 0), 2 * max(self.rank - 2, 0)])

    def tensor(self, element):
        container, dtype = element
        if not container and self.random() < {"int64": 0.6, "int32": 0.6, "float32": 0.2}.get(dtype, 0):
            shape = self.choice([(), (self.length(),)])
            draw = self.real if dtype == "float32" else self.integer
            return TensorType(dtype, shape, tuple(draw() for _ in range(prod(shape))))
        rank = self.choice([self.rank, self.rank, 1, self.randint(0, 6)])
        shape = tuple(self.pick([1, 2, 2, 2, 4], [0, None, symbol("n"), *HUGE]) for _ in range(rank))
        return TensorType(dtype, self.pick([shape], [shape, None]), container=container)

    def attribute(self, schema, name, kind):
        choices = choices_of(schema, name)
        draws = {
            "int": self.integer,
            "float": self.real,
            "string": lambda: self.choice((choices and choices.at(schema.since)) or ["", "ij,...j->i", "..,->"]),
            "tensor": lambda: self.tensor(((), self.choice(["int64", "float32", "string"]))),
        }
        if kind in ("ints", "floats", "strings"):
            return Attribute(name, kind, tuple(draws[kind[:-1]]() for _ in range(self.length())))
        return Attribute(name, kind, draws[kind]() if kind in draws else None)

    def application(self, schema):
        self.start()
        elements, inputs = {}, []
        for index in range(self.choice(allowed_counts(schema.inputs)[: len(schema.inputs) + 2])):
            formal = parameter_at(schema.inputs, index)
            element = elements.setdefault(formal.type_variable or index, self.choice(formal.allowed))
            inputs.append(None if formal.optional and self.random() < 0.25 else self.tensor(element))
        count = self.choice(allowed_counts(schema.outputs)[:5])
        outputs = tuple(
            not parameter_at(schema.outputs, index).optional or self.random() < 0.8 for index in range(count)
        )
        attributes = tuple(
            self.attribute(schema, name, spec.kind)
            for name, spec in schema.attributes.items()
            if spec.required or self.random() < 0.3
        )
        return RuleContext(Operation(schema.name, attributes, schema.domain), tuple(inputs), outputs, {}, None)


def main(count):
    oddities, answered = Oddities(0), 0
    for domain in sorted(schemas.STANDARD_DOMAINS):
        for latest in schemas.operators_at(domain, schemas.newest_version(domain)):
            for schema in schemas.history(domain, latest.name):
                for _ in range(count):
                    ctx = oddities.application(schema)
                    print(schema.since, repr(ctx.operation), ctx.inputs, ctx.outputs, flush=True)
                    with suppress(ShapeError):
                        answered += bool(fallback.infer(ctx, schema))
    assert answered > 100 * count, "Too few nodes reached onnx."


if __name__ == "__main__":
    main(int(sys.argv[1]))
