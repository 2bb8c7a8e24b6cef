"""Putting a function's or a branch's nodes in the place of the node that runs them."""

from __future__ import annotations

from onnx import GraphProto, ModelProto, NodeProto, inliner

from opgraph.errors import RefusalError
from opgraph.formats.onnx.rewrite.draft import Draft, NodeWriter, refusal_at
from opgraph.formats.onnx.rewrite.wiring import names_defined, rename_values, with_bodies
from opgraph.formats.onnx.roundtrip.stand_ins import copy_of
from opgraph.formats.onnx.roundtrip.traversal import Block, blocks
from opgraph.text.names import counted


def inline_functions(draft: Draft, why: str) -> None:
    """Inlines all of the model's functions. `why` is a clause for the user."""
    if not (count := len(draft.model.functions)):
        return
    _pass_defaults(draft.model)
    try:
        inlined = inliner.inline_local_functions(draft.model, convert_version=True)
    except (RuntimeError, ValueError) as error:
        raise RefusalError(f"The functions must be inlined, since {why}, but onnx cannot: {error}") from None
    # The inliner leaves the imports as they were, though a function may have had others than the model.
    imported = {entry.domain for entry in inlined.opset_import}
    for entry in (entry for function in draft.model.functions for entry in function.opset_import):
        if entry.domain not in imported:
            imported.add(entry.domain)
            inlined.opset_import.append(entry)
    unused = {function.domain for function in draft.model.functions if function.domain}
    unused -= {node.domain for block in blocks(inlined) for node in block.node}
    imports = [entry for entry in inlined.opset_import if entry.domain not in unused]
    del inlined.opset_import[:]
    inlined.opset_import.extend(imports)
    draft.replace_model(inlined)
    draft.changes.append(f"Inlined {counted(count, 'function')}, since {why}.")


def _pass_defaults(model: ModelProto) -> None:
    """Writes the defaults of each function's attributes into its calls, since onnx's inliner would lose them."""
    functions = {(each.domain, each.name, each.overload): each for each in model.functions}
    roots: list[Block] = [model.graph, *model.functions]
    calls = [
        (node, root, functions[node.domain, node.op_type, node.overload])
        for root in roots
        for block in with_bodies(root)
        for node in block.node
        if (node.domain, node.op_type, node.overload) in functions
    ]
    for node, _, function in calls:
        given = {each.name for each in node.attribute}
        node.attribute.extend(each for each in function.attribute_proto if each.name not in given)
    for node, root, function in calls:
        defaulted = {each.name for each in function.attribute_proto}
        passed_on = {each.ref_attr_name for each in node.attribute if each.ref_attr_name and each.name in defaulted}
        outer_calls = (call for call, _, callee in calls if callee is root) if passed_on else ()
        if any(not passed_on <= {each.name for each in call.attribute} for call in outer_calls):
            raise refusal_at(node, "Cannot inline", "it passes on an attribute that a call leaves out")


def inline_branch(writer: NodeWriter, block: Block, node: NodeProto, branch: GraphProto) -> None:
    """Writes a branch's nodes in place of its If. They get new names, since a body's need not be unique outside it."""
    branch, fresh_name = copy_of(branch), writer.draft.fresh_name
    computed = {name for inner in branch.node for name in inner.output}
    names = {
        result.name: name
        for result, name in zip(branch.output, node.output, strict=True)
        if result.name in computed and name
    }
    rename_values(branch, {name: fresh_name(name) for name in sorted(names_defined(branch) - {"", *names})} | names)
    for inner in branch.node:
        if inner.name:
            inner.name = fresh_name(inner.name)
    if isinstance(block, GraphProto):
        block.initializer.extend(branch.initializer)
        block.sparse_initializer.extend(branch.sparse_initializer)
    else:
        for tensor in branch.initializer:
            writer.add("Constant", output=tensor.name, value=tensor)
    writer.nodes += branch.node
    for result, name in zip(branch.output, node.output, strict=True):
        if name and name != result.name:
            writer.add("Identity", result.name, output=name)
