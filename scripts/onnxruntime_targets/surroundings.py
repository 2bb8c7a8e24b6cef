"""Places for a sample's node: in a branch or a function, among neighbours, or where nothing needs its result."""

from onnx import TensorProto, helper, numpy_helper

from scripts.onnxruntime_targets.variations import opset_of


def store(sample, names):
    """Makes these inputs weights."""
    graph = sample.model.graph
    for entry in list(graph.input):
        if entry.name in names and entry.name in sample.values:
            graph.initializer.append(numpy_helper.from_array(sample.values.pop(entry.name), entry.name))
            graph.input.remove(entry)


def plain(sample, random):
    pass


def folded(sample, random):
    store(sample, list(sample.values))
    _append(sample.model.graph, "Identity")


def dead(sample, random):
    graph = sample.model.graph
    del graph.output[:]
    graph.input.append(helper.make_tensor_value_info("other", TensorProto.FLOAT, [2]))
    graph.output.append(helper.make_tensor_value_info("result", TensorProto.FLOAT, [2]))
    graph.node.append(helper.make_node("Abs", ["other"], ["result"]))
    sample.values["other"] = numpy_helper.to_array(helper.make_tensor("", TensorProto.FLOAT, [2], [1, 1]))


def measured(sample, random):
    """Only the shape of the result is read."""
    graph = sample.model.graph
    if random.random() < 0.3:
        _append(graph, "Identity")
    graph.node.append(helper.make_node("Shape", [graph.output[0].name], ["result"]))
    del graph.output[:]
    graph.output.append(helper.make_tensor_value_info("result", TensorProto.INT64, [None]))
    if random.random() < 0.3 and graph.input and graph.input[0].type.tensor_type.shape.dim:
        graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"


def between(sample, random):
    graph = sample.model.graph
    node = graph.node[0]
    if node.input and node.input[0]:
        before = helper.make_node(random.choice(["Identity", "Abs", "Neg"]), [node.input[0]], ["before"])
        node.input[0] = "before"
        graph.node.insert(0, before)
    _append(graph, random.choice(["Identity", "Abs", "Relu"]))


def cast(sample, random):
    """The node's first operand and first result are converted from and to float32."""
    graph = sample.model.graph
    if graph.input and graph.input[0].name in sample.values and sample.values[graph.input[0].name].dtype.kind in "fiu":
        entry = graph.input[0]
        graph.node.insert(0, helper.make_node("Cast", ["uncast"], [entry.name], to=entry.type.tensor_type.elem_type))
        sample.values["uncast"] = sample.values.pop(entry.name).astype("float32")
        entry.name, entry.type.tensor_type.elem_type = "uncast", TensorProto.FLOAT
    if graph.output[0].type.HasField("tensor_type"):
        _append(graph, "Cast", to=TensorProto.FLOAT)
        graph.output[0].type.tensor_type.elem_type = TensorProto.FLOAT


def branch(sample, random):
    """The node is one branch of an If, whose condition may be a constant."""
    graph = sample.model.graph
    result = graph.output[0]
    taken = helper.make_graph(graph.node, "then", [], [result])
    passed = helper.make_value_info("passed", result.type)
    other = helper.make_graph([helper.make_node("Identity", ["other"], ["passed"])], "else", [], [passed])
    del graph.node[:], graph.output[1:]
    graph.node.append(helper.make_node("If", ["condition"], ["result"], then_branch=taken, else_branch=other))
    graph.input.append(helper.make_value_info("other", result.type))
    result.name = "result"
    condition = random.choice([None, True, False])
    if condition is None:
        graph.input.append(helper.make_tensor_value_info("condition", TensorProto.BOOL, []))
    else:
        graph.initializer.append(helper.make_tensor("condition", TensorProto.BOOL, [], [condition]))


def loop(sample, random):
    graph = sample.model.graph
    result = graph.output[0]
    step, going, still = (
        helper.make_tensor_value_info(name, dtype, [])
        for name, dtype in (("step", TensorProto.INT64), ("going", TensorProto.BOOL), ("still", TensorProto.BOOL))
    )
    nodes = [*graph.node, helper.make_node("Identity", ["going"], ["still"])]
    body = helper.make_graph(nodes, "body", [step, going], [still, result])
    del graph.node[:], graph.output[1:]
    graph.node.append(helper.make_node("Loop", ["count", "start"], ["result"], body=body))
    graph.initializer.append(helper.make_tensor("count", TensorProto.INT64, [], [2]))
    graph.initializer.append(helper.make_tensor("start", TensorProto.BOOL, [], [True]))
    result.name = "result"
    result.type.tensor_type.shape.dim.insert(0, type(result.type.tensor_type.shape).Dimension())


def function(sample, random):
    model = sample.model
    graph = model.graph
    inputs = [name for name in dict.fromkeys(graph.node[0].input) if name]
    outputs = [each.name for each in graph.output]
    model.functions.append(helper.make_function("local", "F", inputs, outputs, graph.node, model.opset_import))
    model.opset_import.append(helper.make_opsetid("local", 1))
    del graph.node[:]
    graph.node.append(helper.make_node("F", inputs, outputs, domain="local"))


def imports(sample, random):
    """The model also imports a domain that it does not use."""
    domain = random.choice(["ai.onnx.ml", "com.microsoft", "ai.onnx.training", "com.example"])
    if opset_of(sample.model, domain) == 1 and domain != sample.model.graph.node[0].domain:
        sample.model.opset_import.append(helper.make_opsetid(domain, random.randint(1, 5)))


def _append(graph, operator, **attributes):
    name = f"after_{len(graph.node)}"
    graph.node.append(helper.make_node(operator, [graph.output[0].name], [name], **attributes))
    graph.output[0].name = name


SURROUNDINGS = [*[plain] * 8, folded, dead, measured, between, between, cast, branch, loop, function, imports]
