"""A picture in Graphviz's DOT language. Names from the model appear only inside quoted labels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from textwrap import wrap

from opgraph.diagnostics.problems import Severity
from opgraph.picture.description import Arrow, Box, Picture

_FILLS = {
    "input": "#dcf2e0",
    "output": "#dcf2e0",
    "placeholder": "#fde6c8",
    "result": "#fde6c8",
    "weight": "#eeeeee",
    "node": "#ffffff",
    "block": "#e6e0f8",
}
_FAMILY_FILLS = {
    "product": "#ffd9b8",
    "normalisation": "#c4eeee",
    "activation": "#fbd3e9",
    "pooling": "#e6efb4",
    "layout": "#e4dfd8",
    "conversion": "#d9dcfb",
}
_GROUP_FILL = "#dfeafa"
_FAULT_COLOURS = {Severity.ERROR: "#d11a2a", Severity.WARNING: "#b36b00"}
_ARROW_STYLES = {
    "data": {},
    "control": {"style": "dashed"},
    "loop": {"color": "#7a4fd0", "constraint": "false"},
    "cycle": {"color": _FAULT_COLOURS[Severity.ERROR], "penwidth": "2"},
}
_MESSAGE_WIDTH = 44
# Left to perfect a large layout, Graphviz takes minutes.
_MANY_ARROWS = 300
_HASTY = {"nslimit": "1", "mclimit": "0.3"}
# Graphviz reads backslash escapes and HTML entities in any label, and refuses strings over 16 kB.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})
_LONGEST_STRING = 2_000


def to_dot(picture: Picture) -> str:
    names = {box.id: f"n{index}" for index, box in enumerate(picture.boxes)}
    members: dict[str | None, list[Box]] = defaultdict(list)
    for box in picture.boxes:
        members[box.parent].append(box)

    def inside(parent: str | None, indent: str) -> Iterator[str]:
        for box in members[parent]:
            if box.open:
                yield f"{indent}subgraph cluster_{names[box.id]} {{"
                yield f"{indent}  graph {_attributes(_frame_look(box))}"
                yield from inside(box.id, indent + "  ")
                yield f"{indent}}}"
            else:
                yield f"{indent}{names[box.id]} {_attributes(_box_look(box))}"

    notes = "\n".join(line for note in picture.notes for line in wrap(note, 2 * _MESSAGE_WIDTH))
    font = {"fontname": "Helvetica", "fontsize": "11"}
    effort = _HASTY if len(picture.arrows) > _MANY_ARROWS else {}
    lines = [
        "digraph model {",
        f"  graph {_attributes({**font, **effort, 'label': notes, 'tooltip': picture.title, 'ranksep': '0.3'})}",
        f"  node {_attributes({**font, 'shape': 'box', 'style': 'filled,rounded', 'height': '0.3'})}",
        f"  edge {_attributes({**font, 'fontsize': '9', 'color': '#666666', 'arrowsize': '0.7'})}",
        *inside(None, "  "),
        *(f"  {names[a.source]} -> {names[a.target]} {_attributes(_arrow_look(a))}" for a in picture.arrows),
        *_legend(picture),
        "}",
    ]
    return "\n".join(lines) + "\n"


def _legend(picture: Picture) -> Iterator[str]:
    """This is the only HTML label, and none of its text comes from the model."""
    rows = (f'<tr><td bgcolor="{_FAMILY_FILLS[family]}">{label}</td></tr>' for family, label in picture.legend.items())
    if picture.legend:
        table = f'<table border="0" cellborder="1" color="#999999">{"".join(rows)}</table>'
        yield f'  legend [shape="plain", style="", fontsize="9", label=<{table}>]'


def _box_look(box: Box) -> dict[str, str]:
    fill = _FAMILY_FILLS[box.family] if box.family else _FILLS.get(box.kind, _GROUP_FILL)
    look = _caption(box) | {"fillcolor": fill}
    return look | {"peripheries": "2"} if box.open is False else look


def _frame_look(box: Box) -> dict[str, str]:
    colours = {"color": "#7a4fd0", "fillcolor": "#f7f4fe"} if box.kind == "block" else {"fillcolor": "#f5f8fd"}
    return {"style": "filled,rounded", "labeljust": "l", "color": "#8aa4c8", "penwidth": "1"} | colours | _caption(box)


def _caption(box: Box) -> dict[str, str]:
    lines = [box.title, *box.lines, *(f"[{remark.text}]" for remark in box.remarks)]
    look = {"tooltip": "\n".join([box.name, *(fault.message for fault in box.faults)])}
    if box.faults:
        lines += wrap(box.faults[0].message, _MESSAGE_WIDTH, max_lines=5, placeholder=" …")
        look |= {"color": _FAULT_COLOURS[box.faults[0].severity], "penwidth": "2.5"}
    return {"label": "\n".join(lines)} | look


def _arrow_look(arrow: Arrow) -> dict[str, str]:
    text = ": ".join(filter(None, (arrow.operand, arrow.label)))
    label = {"label": f" {text}"} if text else {}
    return label | {"tooltip": "\n".join(arrow.values)} | _ARROW_STYLES[arrow.kind]


def _attributes(look: dict[str, str]) -> str:
    pairs = (f'{key}="{value[:_LONGEST_STRING].translate(_ESCAPES)}"' for key, value in look.items())
    return f"[{', '.join(pairs)}]"
