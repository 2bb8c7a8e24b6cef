"""Two listings for a side-by-side view. The new one takes the old one's names and order, so only changes differ."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence

from opgraph.comparison.compare import Comparison
from opgraph.comparison.interface import interface_type
from opgraph.comparison.nodes import show_attribute
from opgraph.comparison.structure import RESULT_COUNT, Structure
from opgraph.comparison.tensors import Tensor
from opgraph.comparison.vertices import Role, Vertex
from opgraph.comparison.weights import are_interchangeable, show_elements, tensor_of
from opgraph.formats.base.comparing import CALL
from opgraph.formats.base.listing import literals
from opgraph.text.names import printable

_STEP = "  "


def aligned_listings(comparison: Comparison) -> tuple[str, str]:
    """The two texts are equal if nothing has changed."""
    old = _Listing(comparison, comparison.old, None)
    new = _Listing(comparison, comparison.new, old)
    return old.text(), new.text()


class _Listing:
    def __init__(self, comparison: Comparison, structure: Structure, guide: _Listing | None) -> None:
        """`guide` is the old model's listing, for the new model's to follow."""
        self._comparison, self._structure, self._guide = comparison, structure, guide
        self._messages: dict[Vertex, str] = {}
        self._twins: dict[Vertex, Vertex] = {}
        """For a vertex of the new model, the old one whose name and place it takes."""
        for change in comparison.changes:
            self._messages |= dict.fromkeys(change.new if guide else change.old, change.message)
        if guide is not None:
            vertices = (*structure.vertices, *structure.blocks.values())
            self._twins = {vertex: vertex.partner for vertex in vertices if vertex.partner}
            replaced = (
                change for change in comparison.changes if change.subject == "node" and change.kind == "changed"
            )
            self._twins |= {change.new[-1]: change.old[-1] for change in replaced}
        self._changed_opsets = {change.field for change in comparison.changes if change.subject == "opset"}
        self._places = {vertex: place for place, vertex in enumerate((*structure.vertices, *structure.functions))}
        self._taken = {structure.name_of(vertex) for vertex in self._places}

    def text(self) -> str:
        structure = self._structure
        reasons = dict.fromkeys(each.reason for each in self._comparison.uncompared)
        lines = [f"# Not everything was compared: {printable(reason)}." for reason in reasons]
        properties, other = structure.analysis.model.properties, self._other.analysis.model.properties
        settings = [name for name in structure.comparing.settings if name in properties and name in other]
        lines += self._header(structure.main, [f"{name}: {printable(properties[name])}" for name in settings])
        lines += self._block(structure.main, "")
        for function in self._in_old_order(structure.functions):
            lines += ["", *self._header(function, []), *self._block(function, "")]
        return "\n".join(lines) + "\n"

    @property
    def _other(self) -> Structure:
        return self._comparison.old if self._guide else self._comparison.new

    def _header(self, root: Vertex, fields: list[str]) -> list[str]:
        """Shows the opsets that both models import at one version, and those whose change is reported."""
        theirs = root.partner.graph.imports if root.partner else root.graph.imports
        imports = [
            (domain, version)
            for domain, version in sorted(root.graph.imports.items())
            if theirs.get(domain) == version or domain in self._changed_opsets or root in self._messages
        ]
        if imports:
            fields = [*fields, f"opset_import: {literals.imports(imports)}"]
        return [f"<{', '.join(fields)}>"] if fields else []

    def _block(self, block: Vertex, indent: str) -> Iterator[str]:
        structure, inner = self._structure, indent + _STEP
        if block is structure.main:
            title, comparing = "main", structure.comparing
            inputs = structure.inputs if comparing.orders_inputs else self._in_old_order(structure.inputs)
            outputs = structure.outputs if comparing.orders_outputs else self._in_old_order(structure.outputs)
            inputs = [each for each in inputs if each.role is Role.INPUT]
        else:
            title = f"{printable(block.graph.slot)} = body" if block.is_body else self._name(block)
            members = self._in_old_order(block.members)
            inputs, outputs = ([each for each in members if each.role is role] for role in (Role.INPUT, Role.OUTPUT))
        yield f"{indent}{title}{self._attributes(block)} ("
        yield from (inner + self._line(vertex) for vertex in inputs)
        yield f"{indent}) => ("
        yield from (inner + self._line(vertex) for vertex in outputs)
        yield f"{indent})"
        if block is structure.main:
            yield from self._weights()
        yield f"{indent}{{"
        for vertex in self._in_old_order([each for each in block.members if each.role is Role.NODE and each.node]):
            bodies = [each for each in vertex.blocks if each.is_body]
            yield inner + self._line(vertex) + (" <" if bodies else "")
            for body in bodies:
                yield from self._block(body, inner + _STEP)
            if bodies:
                yield f"{inner}>"
        yield f"{indent}}}"

    def _weights(self) -> list[str]:
        """Constants are written where they are read, and a further copy of a weight is left out."""
        weights = [
            vertex
            for vertex in self._structure.vertices
            if vertex.tensor is not None and (vertex in self._messages or self._is_named_weight(vertex))
        ]
        return ["<", *(_STEP + self._line(vertex) for vertex in self._in_old_order(weights)), ">"] if weights else []

    @staticmethod
    def _is_named_weight(vertex: Vertex) -> bool:
        return vertex.partner is not None and not (_is_inline(vertex) and _is_inline(vertex.partner))

    def _in_old_order(self, vertices: Sequence[Vertex]) -> Sequence[Vertex]:
        """A vertex that the old model lacks goes just before its first user, or else after the vertex before it."""
        if self._guide is None:
            return vertices
        places, ranks = self._guide._places, dict[Vertex, int]()
        for vertex in reversed(vertices):
            users = [ranks[user] for user, _ in vertex.users if user in ranks]
            if vertex in self._twins:
                ranks[vertex] = places[self._twins[vertex]]
            elif users:
                ranks[vertex] = min(users)
        following = 0
        for vertex in vertices:
            following = ranks.setdefault(vertex, following) + (vertex in self._twins)
        return sorted(vertices, key=lambda vertex: (ranks[vertex], vertex in self._twins))

    def _line(self, vertex: Vertex) -> str:
        """A change that the line would not show, such as one of a weight's values, is said in a comment."""
        line = self._statement(vertex)
        if self._guide is None or vertex not in self._messages or vertex.partner is None:
            return line
        is_hidden = vertex.tensor is not None or line == self._guide._statement(vertex.partner)
        return f"{line}  # {printable(self._messages[vertex])}" if is_hidden else line

    def _statement(self, vertex: Vertex) -> str:
        source, unchanged = self._spelling_of(vertex)
        if vertex.role is Role.STORED:
            tensor = tensor_of(unchanged)
            return f"{tensor.type} {self._name(vertex)} = {_elements(tensor)}"
        operands = ", ".join([*self._operands(vertex), *sorted(f"^{self._name(each)}" for each in vertex.controls)])
        if vertex.role is Role.NODE:
            assert unchanged.node is not None
            count = 1 if self._structure.analysis.conventions.addresses_by_node else len(unchanged.node.outputs)
            results = ", ".join(self._name(vertex, port) for port in range(count))
            return f"{results} = {self._operator(vertex)}{self._attributes(vertex)} ({operands})"
        if vertex.graph.is_block:
            return operands or self._name(vertex)
        shown = source._structure.analysis.notation.show_type(interface_type(source._structure, unchanged))
        name = literals.name(vertex.name) if vertex.name else ""
        if vertex.role is Role.INPUT:
            return f"{shown} {self._name(vertex)}" + (f" = {operands}" if operands else "")
        return f"{shown} {operands}" if name in ("", operands) else f"{shown} {name} = {operands}"

    def _spelling_of(self, vertex: Vertex) -> tuple[_Listing, Vertex]:
        """What has not changed is spelt as the old model has it, though one file may state what the other implies."""
        if self._guide is not None and vertex.partner is not None and vertex not in self._messages:
            return self._guide, vertex.partner
        return self, vertex

    def _operator(self, vertex: Vertex) -> str:
        if vertex.operator == CALL:
            return self._name(vertex.blocks[-1])
        called = ", ".join(self._name(block) for block in vertex.blocks if not block.is_body)
        return literals.operator(vertex.operator) + (f" [{called}]" if called else "")

    def _attributes(self, vertex: Vertex) -> str:
        _, vertex = self._spelling_of(vertex)
        spelling = self._structure.comparing.spelling
        values = {name: show_attribute(each, spelling) for name, each in vertex.meaning.attributes.items()}
        values.pop(RESULT_COUNT, None)
        for name, tensor in (vertex.tensors or {}).items():
            values[name] = f"{tensor.type} {_elements(tensor)}"
        written = ", ".join(f"{literals.operator(name)} = {values[name]}" for name in sorted(values))
        return f" <{written}>" if written else ""

    def _operands(self, vertex: Vertex) -> Iterator[str]:
        twin = self._twins.get(vertex)
        for slot, operand in enumerate(vertex.operands):
            before = twin.operands[slot] if twin and slot < len(twin.operands) else None
            if operand is None:
                yield '""'
            elif self._guide is not None and before is not None and self._is_same_value(before, operand):
                yield self._guide._operand(before, 0)
            else:
                yield self._operand(operand, vertex.ports[slot])

    def _is_same_value(self, old: Vertex, new: Vertex) -> bool:
        is_unchanged = new.tensor is not None and new.partner is old and new not in self._messages
        return is_unchanged or are_interchangeable(old, new)

    def _operand(self, operand: Vertex, port: Hashable) -> str:
        if operand.tensor is not None and _is_inline(operand):
            return printable(operand.tensor.printed) or f"{operand.tensor.type} {_elements(operand.tensor)}"
        return self._name(operand, port)

    def _name(self, vertex: Vertex, port: Hashable = 0) -> str:
        if self._guide is not None and vertex in self._twins and not vertex.name:
            return self._guide._name(self._twins[vertex], port)
        structure = self._structure
        outputs = vertex.node.outputs if vertex.node else ()
        by_value = not structure.analysis.conventions.addresses_by_node
        suffix = f":{printable(str(port))}" if port else ""
        name = structure.name_of(vertex)
        if by_value and isinstance(port, int) and 0 < port < len(outputs):
            name, suffix = outputs[port], ""
        while self._guide is not None and not vertex.name and name in self._guide._taken:
            name += "_new"
        return (literals.operator(name) if vertex.role is Role.BLOCK else literals.name(name)) + suffix


def _is_inline(vertex: Vertex) -> bool:
    tensor = tensor_of(vertex)
    return tensor.is_constant and not tensor.unread and not vertex.name


def _elements(tensor: Tensor) -> str:
    if tensor.printed:
        return printable(tensor.printed)
    return f"{{{show_elements(tensor)}}}" if tensor.is_constant and tensor.values is not None else literals.ELIDED
