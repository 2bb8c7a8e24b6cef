"""A node against its operator's signature, as TensorFlow's importer checks it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import OPERATOR, Part, Problem, Severity, operand
from opgraph.formats.tensorflow.dtypes import type_named
from opgraph.formats.tensorflow.library import Function, Meaning, Port
from opgraph.formats.tensorflow.read.attributes import EMPTY_LIST, show_value
from opgraph.formats.tensorflow.schemas import Operator, Setting
from opgraph.graph.operations import Attribute, Operation
from opgraph.operators.context import Application
from opgraph.text.names import counted, quoted
from opgraph.text.wording import listed, suggestion

_MOST_CHOICES_LISTED = 12
_KIND_WORDS = {"": "empty", EMPTY_LIST: "a list", "int": "an int", "func": "a function", "funcs": "a list of functions"}


def _kind(kind: str) -> str:
    return _KIND_WORDS.get(kind) or (f"a list of {kind}" if kind.endswith("s") else f"a {kind}")


def attribute_problems(operation: Operation, operator: Operator, is_newer: bool) -> Iterator[Problem]:
    """`is_newer` says that the graph comes from a later release, whose operators may allow more."""
    given, name = operation.by_name, operator.name
    absent = [key for key in operator.attributes if key not in given]
    for key, attribute in given.items():
        setting, where = operator.attributes.get(key), Part("attribute", key)
        if setting is None:
            # TensorFlow passes over an attribute that it does not know, so only a likely slip is marked.
            if not key.startswith("_") and len(key) > 1 and (advice := suggestion(key, absent)):
                is_harmless = all(operator.attributes[other].default is not None for other in absent)
                if is_harmless and not is_newer:
                    message = f"{name} has no attribute {quoted(key)}, so it is ignored.{advice}"
                    yield Problem(codes.BAD_ATTRIBUTE, message, where, Severity.WARNING, f"{name} {key}")
        elif attribute.reference:
            continue
        elif not setting.takes(attribute):
            message = f"The attribute '{key}' of {name} must be {_kind(setting.kind)}, but is {_kind(attribute.kind)}."
            yield Problem(codes.BAD_ATTRIBUTE, message, where)
        elif fault := _value_fault(attribute, setting):
            code = codes.TYPE_MISMATCH if setting.kind.startswith("type") and attribute.value else codes.BAD_ATTRIBUTE
            yield Problem(
                code, f"The attribute '{key}' of {name} {fault}.", where, Severity.WARNING if is_newer else None
            )
    if missing := [f"'{key}'" for key in absent if operator.attributes[key].default is None]:
        message = f"{name} needs the attribute{'s' * (len(missing) > 1)} {listed(missing, 'and')}."
        yield Problem(codes.BAD_ATTRIBUTE, message, OPERATOR, group=message)


def _value_fault(attribute: Attribute, setting: Setting) -> str:
    value = attribute.value
    items = value if type(value) is tuple else () if value is None else (value,)
    if setting.minimum is not None:
        if isinstance(value, int) and value < setting.minimum:
            return f"must be at least {setting.minimum}, not {value}"
        if setting.kind.endswith("s") and len(items) < setting.minimum:
            return f"needs at least {counted(setting.minimum, 'element')}, but has {len(items)}"
    for item in items if setting.kind.startswith("type") else ():
        if not item or type_named(item).container:
            return f"cannot be {item or 'DT_INVALID'}: it takes the type of a tensor's elements"
    for item in items if setting.allowed else ():
        if item not in setting.allowed:
            shown = quoted if setting.kind.startswith("string") else show_value
            choices = [*map(shown, setting.allowed)]
            advice = f": it takes {listed(choices)}" if len(choices) <= _MOST_CHOICES_LISTED else ""
            return f"cannot be {shown(item)}{advice}"
    return ""


def input_problems(app: Application, meaning: Meaning) -> Iterator[Problem]:
    ports, name = meaning.inputs, meaning.operator.name
    if ports is None:
        return
    if len(ports) != len(app.inputs):
        if not _may_take_lists(app):
            yield _arity_problem(meaning, ports, len(app.inputs))
        return
    for index, (port, actual) in enumerate(zip(ports, app.inputs, strict=True)):
        expected, where = type_named(port.dtype), Part("input", index)
        if actual is None:
            yield Problem(
                codes.UNDEFINED_NAME, f"The input '{port.argument.name}' of {name} is an empty string.", where
            )
        elif actual.dtype and expected.dtype and actual.dtype != expected.dtype:
            attribute = port.argument.type_attribute
            reason = f", as its attribute '{attribute}' says" if attribute else ""
            wanted = f"the input '{port.argument.name}' of {name} is {expected.dtype}{reason}"
            yield Problem(codes.TYPE_MISMATCH, f"{operand(index)} is {actual.dtype}, but {wanted}.", where)
            return
        elif actual.dtype and expected.container and "ref" not in actual.container:
            message = (
                f"{name} needs a reference to a variable ({port.dtype}) as '{port.argument.name}', "
                f"but {operand(index)} is a plain {actual.dtype} tensor. If the graph was frozen, remove this node."
            )
            yield Problem(codes.TYPE_MISMATCH, message, where)


def _may_take_lists(app: Application) -> bool:
    """In a function, `node:output` without an index, or an argument that is a list, may be any number of tensors."""
    node = app.node
    if not isinstance(node.graph, Function):
        return False
    lists = {argument.name for argument in node.graph.signature.inputs if argument.is_list}
    return any(
        name in lists or (port and ":" not in str(port)) for name, port in zip(node.inputs, node.ports, strict=True)
    )


def _arity_problem(meaning: Meaning, ports: Sequence[Port], count: int) -> Problem:
    names = [
        f"{argument.name} x {len(argument.dtypes(meaning.settings) or ())}, as "
        f"'{argument.count_attribute or argument.type_attribute}' says"
        if argument.is_list
        else argument.name
        for argument in meaning.operator.inputs
    ]
    listing = f" ({'; '.join(names) if any(' ' in name for name in names) else ', '.join(names)})" if names else ""
    message = f"{meaning.operator.name} takes {counted(len(ports), 'input')}{listing}, but has {count}."
    return Problem(codes.BAD_ARITY, message, Part("input", len(ports)) if count > len(ports) else OPERATOR)
