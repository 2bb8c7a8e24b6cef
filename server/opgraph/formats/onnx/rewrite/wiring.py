"""Which names a block reads and defines, renaming them, and the removal of what nothing reads."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto

from opgraph.formats.onnx.rewrite.draft import replace_nodes
from opgraph.formats.onnx.roundtrip.traversal import Block


def bodies_of(node: NodeProto) -> Iterator[GraphProto]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs


def with_bodies(block: Block) -> list[Block]:
    """Gives a block, and then the bodies in it at every depth."""
    found = [block]
    for each in found:
        found += [body for node in each.node for body in bodies_of(node)]
    return found


def all_blocks(model: ModelProto) -> list[Block]:
    """Gives the graph and each function, each followed by the bodies in it."""
    roots: list[Block] = [model.graph, *model.functions]
    return [block for root in roots for block in with_bodies(root)]


def names_read(node: NodeProto) -> set[str]:
    """Gives a node's inputs, and the outer names that its bodies read."""
    names = set(node.input)
    for body in bodies_of(node):
        inner = {each.name for each in body.output}.union(*map(names_read, body.node))
        names |= inner - names_defined(body)
    return names - {""}


def names_defined(block: Block) -> set[str]:
    computed = {name for node in block.node for name in node.output}
    if not isinstance(block, GraphProto):
        return {*block.input, *computed}
    weights = (*block.initializer, *(sparse.values for sparse in block.sparse_initializer))
    return {*(each.name for each in block.input), *(each.name for each in weights), *computed}


def rename_values(block: Block, names: Mapping[str, str]) -> None:
    """Renames values wherever a block defines, reads or declares them. A body's own value of such a name is another."""
    for node in block.node:
        for listed in (node.input, node.output):
            listed[:] = [names.get(name, name) for name in listed]
        for body in bodies_of(node):
            own = names_defined(body)
            rename_values(body, {old: new for old, new in names.items() if old not in own})
    named: list[ValueInfoProto | TensorProto] = [*block.value_info]
    if isinstance(block, GraphProto):
        named += [*block.input, *block.output, *block.initializer, *(each.values for each in block.sparse_initializer)]
        for annotation in block.quantization_annotation:
            annotation.tensor_name = names.get(annotation.tensor_name, annotation.tensor_name)
            for entry in annotation.quant_parameter_tensor_names:
                entry.value = names.get(entry.value, entry.value)
    else:
        for listed in (block.input, block.output):
            listed[:] = [names.get(name, name) for name in listed]
    for each in named:
        if each.name in names:
            each.name = names[each.name]


def prune(block: Block) -> int:
    """Removes the nodes and weights that no output needs, in bodies too, and gives the number of those nodes.

    The nodes must be in order. A weight that is also an input stays, since a caller may feed it.
    """
    needed = {each if isinstance(each, str) else each.name for each in block.output}
    kept, removed = [], 0
    for node in reversed(block.node):
        if needed.isdisjoint(node.output):
            removed += 1
            continue
        removed += sum(map(prune, bodies_of(node)))
        needed |= names_read(node)
        kept.append(node)
    if len(kept) < len(block.node):
        replace_nodes(block, kept[::-1])
    gone = {each.name for each in block.value_info}
    if isinstance(block, GraphProto):
        needed.update(each.name for each in block.input)
        for index in reversed(range(len(block.initializer))):
            if block.initializer[index].name not in needed:
                del block.initializer[index]
    gone -= needed | names_defined(block)
    for index in reversed(range(len(block.value_info))):
        if block.value_info[index].name in gone:
            del block.value_info[index]
    return removed
