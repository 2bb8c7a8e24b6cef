"""What completion offers in the textual syntax besides names: whole constructs, header keys and element types."""

from __future__ import annotations

from collections.abc import Iterator

from opgraph.formats.base.completion import Template
from opgraph.formats.onnx.dtypes import ELEMENT_TYPES

# Every release of onnxruntime that opgraph knows loads these versions.
_OPSET = 19
SKELETON = Template(
    "model",
    f'<ir_version: 9, opset_import: ["" : ${{1:{_OPSET}}}]>\n'
    "${2:net} (${3:float[batch, 4]} ${4:x}) => (${5:float[batch, 4]} ${6:y})\n"
    "{\n\t${6:y} = ${7:Relu} (${4:x})\n}\n",
    "A model with one node",
)

_HEADER_VALUES = {
    "ir_version": "${1:9}",
    "opset_import": f'["" : ${{1:{_OPSET}}}]',
    "model_version": "${1:1}",
    "metadata_props": '["${1:key}" : "${2:value}"]',
}

_THEN = "${2:then_body} () => (${3:if_true}) {\n\t${3:if_true} = ${4:Identity} (${5:x})\n}"
_ELSE = "${6:else_body} () => (${7:if_false}) {\n\t${7:if_false} = ${8:Neg} (${5:x})\n}"
_LOOP = (
    "${4:turn} (int64 ${5:index}, bool ${6:running}, ${7:state}) => (bool ${8:go_on}, ${9:next_state}) {\n"
    "\t${8:go_on} = Identity (${6:running})\n"
    "\t${9:next_state} = ${10:Neg} (${7:state})\n}"
)
_SCAN = (
    "${4:step} (${5:state}, ${6:element}) => (${7:next_state}) {\n"
    "\t${7:next_state} = ${8:Add} (${5:state}, ${6:element})\n}"
)
_OTHER_BODY = "${1:body} (${2:argument}) => (${3:result}) {\n\t${3:result} = ${4:Identity} (${2:argument})\n}"
_BODIES = {("If", "then_branch"): _THEN, ("If", "else_branch"): _ELSE, ("Loop", "body"): _LOOP, ("Scan", "body"): _SCAN}


def _attributes(*attributes: str) -> str:
    return "<\n\t" + ",\n".join(attributes).replace("\n", "\n\t") + "\n>"


NODES = (
    Template(
        "If with branches",
        "If (${1:condition}) " + _attributes(f"then_branch = {_THEN}", f"else_branch = {_ELSE}"),
        "Each branch gives one result for each of the node's",
    ),
    Template(
        "Loop with a body",
        "Loop (${1:turns}, ${2:condition}, ${3:x}) " + _attributes(f"body = {_LOOP}"),
        "The body takes the turn's number, the condition and the state",
    ),
    Template(
        "Scan with a body",
        "Scan (${1:x}, ${2:rows}) " + _attributes("num_scan_inputs = ${3:1}", f"body = {_SCAN}"),
        "The body takes the state, and one row of each scanned input",
    ),
)


CONTAINERS = (
    Template("seq", "seq(${1:float})"),
    Template("optional", "optional(${1:float})"),
    Template("map", "map(${1:int64}, ${2:float})"),
)


def body_of(operator: str, attribute: str) -> str:
    return _BODIES.get((operator, attribute), _OTHER_BODY)


def function(opset: int | None) -> Template:
    text = (
        f'<domain: "${{1:local}}", opset_import: ["" : {opset or _OPSET}]>\n'
        "${2:Block} (${3:argument}) => (${4:result})\n{\n\t${4:result} = ${5:Relu} (${3:argument})\n}\n"
    )
    return Template("function", text, "A function. A graph that calls it must import its domain")


def header_key(key: str) -> Template:
    return Template(key, f"{key}: " + _HEADER_VALUES.get(key, '"${1:}"'))


def element_types() -> Iterator[Template]:
    for element in ELEMENT_TYPES:
        yield Template(element.keyword, element.keyword, element.dtype if element.dtype != element.keyword else "")
