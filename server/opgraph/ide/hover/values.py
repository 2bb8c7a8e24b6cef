"""The hover of a value."""

from __future__ import annotations

from collections.abc import Iterator

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.bindings import Binding, bindings_of_placeholder
from opgraph.graph.dimensions import ceil_divide, dim_json, multiply, show_dim
from opgraph.graph.model import Kind, Value
from opgraph.graph.sizes import show_bytes, size_of
from opgraph.graph.types import UNKNOWN, TensorType
from opgraph.ide.hover.axes import axis_lines, is_unknown, unknown_shape_line
from opgraph.ide.hover.conditions import input_conditions
from opgraph.ide.hover.images import image_lines
from opgraph.ide.hover.phrases import MOST_LISTED, mention, order_phrase, provenance, show_values, typed_name, with_more
from opgraph.ide.markup import Block, Bullets, CodeBlock, InlineCode, Line, Paragraph, listed, with_code

# Past this many readers, they are counted but not looked up.
_MOST_CONSUMERS = 300


def value_blocks(analysis: Analysis, value: Value) -> list[Block]:
    node, type_ = value.node, analysis.type_of(value)
    return [
        CodeBlock([typed_name(analysis, value, type_)]),
        Paragraph(_introduction(analysis, value)),
        Bullets([*_call_lines(analysis, value), *_facts(analysis, value, type_), _consumers(analysis, value)]),
        *provenance(analysis, node.notes, node.module),
    ]


def _introduction(analysis: Analysis, value: Value) -> Line:
    node, role = value.node, value.node.value_role
    if node.kind is Kind.NODE:
        several = len(node.outputs) > 1 or value.port > 0
        subject = f"Output {value.port} of" if several else "Output of"
        if node.role:
            subject = f"{role.capitalize()}, from"
        is_named = node.label and node.label != analysis.conventions.value_name(value)
        producer = mention(analysis, node) if is_named else [InlineCode(str(node.operation))]
        return [f"{subject} ", *producer, f"{order_phrase(analysis, node)}."]
    if _default(analysis, value) is not None:
        return ["Input, with a stored default."]
    if node.graph.is_block and node.graph.name:
        return [f"{role.capitalize()} of ", InlineCode(node.graph.name), "."]
    return [f"{role.capitalize()}."]


def _default(analysis: Analysis, value: Value) -> TensorType | None:
    """Gives what is stored for an input that need not be given."""
    holders = {node.kind: node for node in analysis.scope(value.node.graph).definitions.holders(value.node.outputs[0])}
    if holders.keys() != {Kind.INPUT, Kind.WEIGHT}:
        return None
    return holders[Kind.WEIGHT].declared_type


def _call_lines(analysis: Analysis, value: Value) -> list[Line]:
    """Lists a placeholder's argument in each call or, for another value, its types if they differ by call."""
    node = value.node
    if not node.graph.is_block:
        return []
    if node.kind is Kind.INPUT:
        bindings = bindings_of_placeholder(analysis, node)
        lines = [_binding_line(analysis, binding) for binding in bindings[:MOST_LISTED]]
        return with_more(lines, len(bindings)) or [["Nothing calls this block."]]
    calls = {analysis.type_of(value, visit.frame): visit.call for visit in reversed(analysis.visits(node.graph))}
    if len(calls) < 2:
        return []
    in_order = sorted(calls.items(), key=lambda pair: pair[1].start)[:MOST_LISTED]
    show = analysis.notation.show_type
    return with_more(
        [["In ", *mention(analysis, call), ": ", InlineCode(show(type_))] for type_, call in in_order], len(calls)
    )


def _binding_line(analysis: Analysis, binding: Binding) -> Line:
    call = binding.call
    given: Line
    if binding.argument is not None:
        given = [InlineCode(typed_name(analysis, binding.argument))]
    elif binding.position is not None:
        given = ["the undefined ", InlineCode(call.inputs[binding.position])]
    else:
        given = ["omitted" if binding.block.owner is None else "supplied by the operator"]
    if binding.feedback is None or (result := analysis.operand(binding.feedback, 0)) is None:
        return ["In ", *mention(analysis, call), ": ", *given]
    return ["In ", *mention(analysis, call), ": ", *given, " at first, then ", InlineCode(typed_name(analysis, result))]


def _facts(analysis: Analysis, value: Value, type_: TensorType) -> Iterator[Line]:
    if values := show_values(type_):
        yield ["Value: ", InlineCode(values)]
    elif values := show_values(_default(analysis, value) or UNKNOWN):
        yield ["Default: ", InlineCode(values)]
    declared = analysis.declared_type(value)
    if (
        declared not in (None, UNKNOWN)
        and declared
        and analysis.notation.show_type(declared) != analysis.notation.show_type(type_)
    ):
        yield ["Declared as ", InlineCode(analysis.notation.show_type(declared))]
    yield from ([line] for line in analysis.notation.legend(type_))
    yield from axis_lines(analysis, value, type_)
    yield from input_conditions(analysis, value)
    in_calls = {analysis.type_of(value, visit.frame) for visit in analysis.visits(value.node.graph)} or {type_}
    if is_unknown(type_) and any(map(is_unknown, in_calls)):
        yield unknown_shape_line(analysis, value)
    elif _is_partly_implied(value, type_, declared):
        yield [
            "The file gives no shape; this much follows from its readers. ",
            *with_code(analysis.notation.shape_hint),
        ]
    yield from image_lines(analysis, value)
    if size := _size(type_):
        yield size
    for storage in value.node.storage[:1]:
        yield ["Stored in ", InlineCode(storage.location), f", from byte {storage.offset:,}"]


def _is_partly_implied(value: Value, type_: TensorType, declared: TensorType | None) -> bool:
    is_open = value.node.value_role == "input" and (declared is None or declared.shape is None)
    return is_open and any(dim_json(dim) is None for dim in type_.shape or ())


def _size(type_: TensorType) -> Line:
    size, count = size_of(type_), multiply(*type_.shape or ())
    if size is None or count is None or type_.shape is None:
        return []
    each = " at each position of its dynamic axes" if type_.dynamic_axes else ""
    if isinstance(count, int):
        return [f"Size: {show_bytes(size.bytes)}", f" in {count:,} elements" if count > 1 else "", each]
    # Of eight elements, since some types take less than a byte.
    eight = size_of(type_.replace(shape=(8,), values=None))
    total = ceil_divide(multiply(count, eight and eight.bytes), 8)
    if dim_json(total) is None:
        return [f"Size: {show_bytes(size.bytes)} if each dynamic size is 1"] if size.bytes else []
    return ["Size: ", InlineCode(show_dim(total)), f" bytes{each}"]


def _consumers(analysis: Analysis, value: Value) -> Line:
    node = value.node
    mentions = analysis.scope(node.graph).users.get(node.outputs[min(value.port, len(node.outputs) - 1)], ())
    if len(mentions) > _MOST_CONSUMERS:
        return [f"Its name is used in {len(mentions):,} places"]
    readers = list(dict.fromkeys(use.node for use in analysis.consumers(value)))
    if not readers:
        return ["Nothing reads it"]
    return [
        "Used by ",
        *listed(with_more([mention(analysis, reader) for reader in readers[:MOST_LISTED]], len(readers))),
    ]
