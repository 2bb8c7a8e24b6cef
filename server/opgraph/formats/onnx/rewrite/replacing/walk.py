"""One pass over all the nodes of a model, which may change or replace each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from onnx import GraphProto, ModelProto, NodeProto

from opgraph.analysis.analysis import Analysis
from opgraph.formats.onnx.rewrite.constants import Constants
from opgraph.formats.onnx.rewrite.draft import Draft, NodeWriter, refusal_at
from opgraph.formats.onnx.rewrite.replacing.rewriter import NodeRewriter
from opgraph.formats.onnx.rewrite.wiring import names_defined, with_bodies
from opgraph.formats.onnx.roundtrip.traversal import Block
from opgraph.graph.model import Node


def rewrite_nodes(
    draft: Draft, analysis: Analysis, is_wanted: Callable[[Node], bool], visit: Callable[[NodeRewriter], None]
) -> dict[Node, list[str]]:
    """Visits the wanted nodes, and drops what their changes leave unread. `analysis` must be of the model as it is.

    For each node that was changed, it gives the results of the nodes that now stand in its place.
    """
    pairs = [(block, graph) for block, graph in draft.blocks_in(analysis) if any(map(is_wanted, graph.nodes))]
    if not pairs:
        return {}
    unread = [_unread(root) for root in _roots(draft.model)]
    changed: dict[Node, list[str]] = {}
    # Writing a block copies its nodes, so the bodies in it must be done first.
    for block, graph in reversed(pairs):
        writer, constants, count = NodeWriter(draft, block), Constants(draft, block), len(changed)
        for message, statement in zip(block.node, graph.nodes, strict=True):
            if not is_wanted(statement):
                writer.nodes.append(message)
                continue
            first, rewriter = len(writer.nodes), NodeRewriter(message, statement, analysis, writer, constants)
            writer.label = f"{message.name or next(filter(None, message.output), '')}_"
            try:
                visit(rewriter)
            except (ArithmeticError, LookupError, TypeError, ValueError) as error:
                # A visit takes for granted that a node has the attributes and ranks that its operator needs.
                if analysis.any_frame(graph).result(statement).problems:
                    raise refusal_at(
                        message, "Cannot rewrite", "it has a fault, which `opgraph check` shows"
                    ) from error
                raise
            if rewriter.is_replaced:
                _pass_on_labels(message, writer.nodes[first:])
            else:
                writer.nodes.append(rewriter.node if rewriter.is_changed else message)
            if rewriter.is_changed:
                changed[statement] = [name for node in writer.nodes[first:] for name in node.output if name]
        if len(changed) > count:
            writer.finish()
    for root, spared in zip(_roots(draft.model), unread, strict=True):
        _drop_unread(root, spared)
    return changed


def _roots(model: ModelProto) -> list[Block]:
    return [model.graph, *model.functions]


def _pass_on_labels(original: NodeProto, nodes: Sequence[NodeProto]) -> None:
    """Unless the node itself is still there, the one that gives its result gets its name, doc string and metadata."""
    if any(node.op_type == original.op_type and node.name == original.name for node in nodes):
        return
    result = next(filter(None, original.output), "")
    for heir in (node for node in nodes if result in node.output):
        heir.name = original.name or heir.name
        if original.doc_string:
            heir.doc_string = original.doc_string
        heir.metadata_props.extend(original.metadata_props)


def _reads(root: Block) -> Iterator[str]:
    """An input counts as read, since its default must stay."""
    for block in with_bodies(root):
        yield from (each if isinstance(each, str) else each.name for each in (*block.input, *block.output))
        for node in block.node:
            yield from filter(None, node.input)
        if isinstance(block, GraphProto):
            for annotation in block.quantization_annotation:
                yield from (entry.value for entry in annotation.quant_parameter_tensor_names)


def _unread(root: Block) -> set[str]:
    """Gives the weights that nothing reads, and the results of the nodes that nothing reads."""
    read, unread = set(_reads(root)), set[str]()
    for block in with_bodies(root):
        partly_read = (node for node in block.node if not read.isdisjoint(node.output))
        unread |= names_defined(block).difference(read, *(node.output for node in partly_read))
    return unread - {""}


def _drop_unread(root: Block, spared: set[str]) -> None:
    """Unlike `prune`, it leaves what the model never used, and it takes nodes in any order."""
    readers = Counter([*_reads(root), *spared])
    is_done = False
    while not is_done:
        is_done = True
        for block in reversed(with_bodies(root)):
            gone: set[str] = set()
            for index in reversed(range(len(block.node))):
                node = block.node[index]
                if any(node.output) and not any(readers[name] for name in node.output):
                    readers.subtract(filter(None, node.input))
                    gone.update(node.output)
                    del block.node[index]
            if isinstance(block, GraphProto):
                for index in reversed(range(len(block.initializer))):
                    if not readers[name := block.initializer[index].name]:
                        gone.add(name)
                        del block.initializer[index]
            if gone:
                is_done = False
                for index in reversed(range(len(block.value_info))):
                    if block.value_info[index].name in gone:
                        del block.value_info[index]
