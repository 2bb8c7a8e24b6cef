"""A node's attributes, held against its operator's schema."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem, Severity
from opgraph.formats.onnx.schemas import Schema, history, show_opset
from opgraph.formats.onnx.signatures.choices import choice_problem
from opgraph.graph.operations import Attribute, Operation
from opgraph.text.names import quoted
from opgraph.text.wording import listed, suggestion

# Its schema lets any attribute through.
_TAKES_ANY_ATTRIBUTE = "LayerNormalization"
_KINDS = {
    "int": "an integer",
    "float": "a float",
    "string": "a string",
    "tensor": "a tensor",
    "sparse_tensor": "a sparse tensor",
    "graph": "a graph",
    "type_proto": "a type",
}


def attribute_problems(schema: Schema, version: int, operation: Operation) -> Iterator[Problem]:
    subject = f"{schema.name} in {show_opset(schema.domain, version)}"
    yield from repeated_attributes(operation)
    # Names that start with two underscores are reserved for runtimes' own notes.
    unknown = [name for name in operation.by_name if name not in schema.attributes and not name.startswith("__")]
    for name in unknown:
        message = f"{subject} has no attribute {quoted(name)}.{_advice(schema, operation, name)}"
        severity = Severity.WARNING if schema.name == _TAKES_ANY_ATTRIBUTE else None
        likely_cause = f"A tool may have put {quoted(name)} on all of these nodes."
        yield Problem(codes.BAD_ATTRIBUTE, message, Part("attribute", name), severity, likely_cause=likely_cause)
    for name, attribute in operation.by_name.items():
        kind = schema.attributes.get(name)
        if kind and attribute.kind and attribute.kind != kind:
            yield Problem(codes.BAD_ATTRIBUTE, _wrong_kind(schema, attribute, kind), Part("attribute", name))
        elif kind and not attribute.reference and (problem := choice_problem(schema, version, attribute)):
            yield problem
    missing = [name for name in schema.required_attributes if name not in operation.by_name]
    # An attribute that is misspelt, or named as in another opset, is one fault and not two.
    renamed = any(name in other.attributes for name in unknown for other in history(schema.domain, schema.name))
    missing = [name for name in missing if not (renamed or (unknown and suggestion(name, unknown)))]
    if missing:
        names = listed([quoted(name) for name in missing], "and")
        yield Problem(codes.BAD_ATTRIBUTE, f"{subject} needs the attribute{'s' if len(missing) > 1 else ''} {names}.")
    elif schema.name == "Constant" and not unknown and len(operation.by_name.keys() & schema.attributes) != 1:
        names = listed([quoted(name) for name in schema.attributes])
        yield Problem(codes.BAD_ATTRIBUTE, f"Constant needs exactly one of the attributes {names}.")


def repeated_attributes(operation: Operation) -> Iterator[Problem]:
    if len(operation.by_name) < len(operation.attributes):
        for name, count in Counter(attribute.name for attribute in operation.attributes).items():
            if count > 1:
                message = f"The attribute {quoted(name)} is given {count} times."
                yield Problem(codes.BAD_ATTRIBUTE, message, Part("attribute", name))


def _advice(schema: Schema, operation: Operation, name: str) -> str:
    versions = history(schema.domain, schema.name)
    having = [other.since for other in versions if name in other.attributes]
    if later := [since for since in having if since > schema.since]:
        return f" It exists from opset {later[0]}."
    if having:
        dropped = next(other for other in versions if other.since > having[-1])
        # Pad's `value` is the only one that changed its name on the way.
        places = [i for i, formal in enumerate(schema.inputs) if formal.name in (name, f"constant_{name}", f"{name}s")]
        if places:
            return f" It became an input at opset {dropped.since}: pass it as input {places[0] + 1}."
        return f" It was removed at opset {dropped.since}."
    if not schema.attributes:
        return " It takes none."
    kind = operation.by_name[name].kind
    fitting = [
        key for key, wanted in schema.attributes.items() if key not in operation.by_name and kind in ("", wanted)
    ]
    return suggestion(name, fitting) or f" It takes {listed([*map(quoted, schema.attributes)], 'and')}."


def _wrong_kind(schema: Schema, attribute: Attribute, kind: str) -> str:
    message = f"{quoted(attribute.name)} of {schema.name} must be {_show_kind(kind)}, not {_show_kind(attribute.kind)}."
    if attribute.reference:
        return message
    if (attribute.kind, kind) == ("int", "float"):
        return f"{message} Write {attribute.value}.0."
    if kind == "ints" and attribute.kind == "int":
        return f"{message} Write [{attribute.value}]."
    return message


def _show_kind(kind: str) -> str:
    if kind.removesuffix("s") in _KINDS.keys() - {kind}:
        return f"a list of {_KINDS[kind[:-1]].partition(' ')[2]}s"
    return _KINDS.get(kind, kind)
