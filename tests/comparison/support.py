"""Compares models given as text or as protos, and makes the renamed, reordered and edited copies to compare with."""

import itertools

import onnx
from onnx import helper

from opgraph.comparison import text
from opgraph.comparison.compare import compare
from opgraph.comparison.listings import aligned_listings
from opgraph.workspace import loading


def compared(old, new):
    """Takes texts or paths. It also checks that the listings differ just when there is a change."""
    comparison = compare(*(loading.read_text(x) if isinstance(x, str) else loading.read_file(x) for x in (old, new)))
    before, after = aligned_listings(comparison)
    assert (before != after) == bool(comparison.changes)
    assert list(text.lines(comparison))
    return comparison


def compared_protos(folder, old, new):
    onnx.save(old, folder / "old.onnx")
    onnx.save(new, folder / "new.onnx")
    return compared(folder / "old.onnx", folder / "new.onnx")


def messages(comparison):
    return [change.message for change in comparison.changes]


def bodies_of(node):
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def disguised(model, rng):
    """Gives a copy with other names and another valid order, in its bodies and functions too."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    numbers = (f"t{rng.randrange(1000)}_{index}" for index in itertools.count())
    _disguise(copy.graph, {value.name: value.name for value in (*copy.graph.input, *copy.graph.output)}, numbers, rng)
    calls = {(function.domain, function.name): f"F{next(numbers)}" for function in copy.functions}
    for function in copy.functions:
        names = {name: next(numbers) for name in function.input}
        _disguise(function, names, numbers, rng)
        function.name = calls[function.domain, function.name]
    for node in _all_nodes([copy.graph, *copy.functions]):
        node.op_type = calls.get((node.domain, node.op_type), node.op_type)
    _reorder(copy.functions, rng.sample(list(copy.functions), len(copy.functions)))
    return copy


def _all_nodes(graphs):
    for graph in graphs:
        for node in graph.node:
            yield node
            yield from _all_nodes(bodies_of(node))


def _reorder(field, items):
    copies = [type(item).FromString(item.SerializeToString()) for item in items]
    del field[:]
    field.extend(copies)


def _disguise(graph, names, numbers, rng):
    is_function = isinstance(graph, onnx.FunctionProto)
    values = [] if is_function else [*graph.input, *graph.initializer]
    defined = [*(value.name for value in values), *(name for node in graph.node for name in node.output if name)]
    names = {name: next(numbers) for name in defined} | names
    for node in graph.node:
        node.name = ""
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
        for body in bodies_of(node):
            _disguise(body, names, numbers, rng)
    if is_function:
        graph.input[:], graph.output[:] = ([names[name] for name in side] for side in (graph.input, graph.output))
    else:
        for value in (*values, *graph.output):
            value.name = names.get(value.name, value.name)
        _reorder(graph.initializer, rng.sample(list(graph.initializer), len(graph.initializer)))
    del graph.value_info[:]
    _reorder(graph.node, _random_order(list(graph.node), rng))


def _random_order(nodes, rng):
    producers = {name: index for index, node in enumerate(nodes) for name in node.output if name}
    needs = [
        {
            producers[name]
            for each in (node, *_all_nodes(bodies_of(node)))
            for name in _read_by(each)
            if name in producers
        }
        for node in nodes
    ]
    users = {index: [] for index in range(len(nodes))}
    for index, sources in enumerate(needs):
        for source in sources:
            users[source].append(index)
    ready, order = [index for index, sources in enumerate(needs) if not sources], []
    while ready:
        order.append(ready.pop(rng.randrange(len(ready))))
        for user in users[order[-1]]:
            needs[user].remove(order[-1])
            if not needs[user]:
                ready.append(user)
    return [nodes[index] for index in order]


def _read_by(node):
    return [*node.input, *(output.name for body in bodies_of(node) for output in body.output)]


def edit(model, count, rng):
    """Makes `count` edits to different nodes of the top-level graph, each of which is one change."""
    graph = model.graph
    candidates = [index for index, node in enumerate(graph.node) if node.input and node.input[0]]
    for index in sorted(rng.sample(candidates, count), reverse=True):
        node, kind = graph.node[index], rng.choice(["operator", "attribute", "insertion"])
        if kind == "operator":
            node.op_type += "Variant"
        elif kind == "attribute":
            node.attribute.append(helper.make_attribute("marked", 1))
        else:
            inserted = helper.make_node(rng.choice(["Softsign", "Relu", "Neg"]), [node.input[0]], [f"inserted{index}"])
            node.input[0] = inserted.output[0]
            graph.node.insert(index, inserted)
    return model
