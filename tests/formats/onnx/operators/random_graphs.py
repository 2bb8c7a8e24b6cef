"""Random graphs that run. Nodes are proposed blindly, and kept if onnxruntime computes them at every size."""

import random

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from tests.formats.onnx.operators.oracle import feeds_for, runner

INPUTS = {"image": ["n", 4, "h", "w"], "tokens": ["n", "h", 6], "cache": ["n", "w", 6], "fixed": [2, 4, 5, 6]}
OPEN_ENDS = [2**63 - 1, -(2**63), 2**31 - 1, -(2**63) + 1]
LARGEST_TENSOR = 50_000


class RejectedError(Exception):
    pass


class Builder:
    def __init__(self, seed, least_sizes, given_sizes):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.opset = self.pick([11, 13, 18, 21])
        self.sizes = [{name: self.random.randint(low, 12) for name in "nhw"} | given_sizes for low in least_sizes]
        self.inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, dims) for name, dims in INPUTS.items()]
        self.nodes = []
        self.runs = [feeds_for(self.model(), sizes) for sizes in self.sizes]
        self.tensors = list(INPUTS)

    def model(self, nodes=None, inputs=None):
        graph = helper.make_graph(nodes or self.nodes, "random", self.inputs if inputs is None else inputs, [])
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", self.opset)])

    def shape(self, name):
        return self.runs[0][name].shape

    def constant(self, value, dtype=np.int64):
        name, array = f"v{len(self.nodes)}", np.array(value, dtype)
        self.nodes.append(helper.make_node("Constant", [], [name], value=numpy_helper.from_array(array)))
        for run in self.runs:
            run[name] = array
        return name

    def node(self, operator, *inputs, outputs=1, **attributes):
        names = [f"v{len(self.nodes)}_{port}" for port in range(outputs)]
        node = helper.make_node(operator, inputs, names, **{k: v for k, v in attributes.items() if v not in (None, [])})
        given = {name: self.runs[0][name].dtype for name in inputs if name}
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), [None] * len(self.shape(name)))
            for name, dtype in given.items()
        ]
        try:
            compute = runner(self.model([node], declared))
            results = [compute({name: run[name] for name in given}) for run in self.runs]
        except Exception as error:  # onnxruntime's exceptions share no base class.
            raise RejectedError from error
        for run, result in zip(self.runs, results, strict=True):
            run.update(result)
        self.nodes.append(node)
        # What onnxruntime does with empty tensors is often an accident, so they end a chain.
        if not all(0 < array.size < LARGEST_TENSOR for result in results for array in result.values()):
            raise RejectedError
        return self.pick(names)

    def listing(self, operator, tensor, name, numbers, since, **attributes):
        """For a list that became an input at the opset `since`."""
        if self.opset < since:
            return self.node(operator, tensor, **{name: numbers}, **attributes)
        return self.node(operator, tensor, self.constant(numbers), **attributes)

    def tensor(self, rank=None):
        return self.pick([name for name in self.tensors if rank in (None, len(self.shape(name)))][-6:])

    def axis(self, tensor, added=0):
        rank = len(self.shape(tensor)) + added
        return self.random.randint(-rank, max(rank - 1, 0))

    def axes(self, tensor):
        rank = len(self.shape(tensor))
        chosen = self.random.sample(range(rank), min(rank, self.pick([1, 1, 2])))
        return [axis - self.pick([0, rank]) for axis in chosen]

    def numbers(self, count, low, high):
        return [self.random.randint(low, high) for _ in range(count)]

    def size(self, depth=2):
        """A vector of one integer, computed from sizes as exporters do."""
        kind = self.pick(["constant", "axis", "axis", *["integer", "integer", "float", "where"] * (depth > 0)])
        if kind == "constant":
            return self.constant(self.numbers(1, -3, 6))
        if kind == "axis":
            tensor = self.tensor()
            return self.node("Gather", self.node("Shape", tensor), self.constant([self.axis(tensor)]))
        first = self.size(depth - 1)
        if kind == "where":
            other = self.node("Abs", self.size(0))
            test = self.node(self.pick(["Equal", "Less", "Greater"]), first, other)
            if self.random.random() < 0.4:
                second = self.node("Not", self.node("Cast", self.size(1), to=TensorProto.BOOL))
                test = self.node(self.pick(["And", "Or", "Xor"]), test, second)
            return self.node("Where", test, self.pick([other, self.size(0)]), first)
        if kind == "float":
            value = self.node("Cast", first, to=TensorProto.FLOAT)
            for _ in range(self.pick([1, 2])):
                number = self.constant(self.pick([0.5, 2, 3, 1.5, 0.3, 7, -2]), np.float32)
                value = self.node(self.pick(["Mul", "Div", "Add", "Sub"]), value, number)
            value = self.node(self.pick(["Floor", "Ceil", "Identity", "Neg"]), value)
            return self.node("Cast", value, to=TensorProto.INT64)
        operator = self.pick(["Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", "Neg", "Abs", "Sign"])
        if operator in ("Div", "Mod"):
            # Dividing `size - kernel` is read as a window's formula, where that is not negative.
            if operator == "Div" and any(run[first] < 0 for run in self.runs):
                first = self.node("Sub", first, self.constant([40]))
            fmod = self.pick([0, 1]) if operator == "Mod" else None
            return self.node(operator, first, self.constant([self.pick([2, 3, 4, -2])]), fmod=fmod)
        return self.node(operator, first, *([] if operator in ("Neg", "Abs", "Sign") else [self.size(depth - 1)]))

    def vector(self, parts):
        return self.node("Concat", *parts, axis=0)

    def window(self, rank):
        mode = self.pick([None, None, None, "SAME_UPPER", "SAME_LOWER", "VALID"])
        return {
            "auto_pad": mode,
            "strides": self.numbers(rank, 1, 3),
            "pads": None if mode else self.numbers(2 * rank, 0, 1),
            "dilations": self.pick([None, self.numbers(rank, 1, 2)]),
        }


def broadcast(b, x):
    return b.node(b.pick(["Add", "Mul", "Max", "MatMul", "PRelu"]), x, b.tensor())


def reshape(b, x):
    parts = [b.pick([b.constant([0]), b.size(0), b.constant([2])]) for _ in range(b.pick([0, 1, 2]))]
    parts.insert(b.random.randint(0, len(parts)), b.constant([-1]))
    return b.node("Reshape", x, b.vector(parts))


def cut(b, x):
    start, stop = (b.pick([b.size, b.size, lambda: b.constant([b.pick(OPEN_ENDS)])])() for _ in range(2))
    return b.node("Slice", x, start, stop, b.constant([b.axis(x)]), b.constant([b.pick([1, 1, 1, 2, 3, -1, -2])]))


def concat(b, x):
    return b.node("Concat", x, b.tensor(len(b.shape(x))), axis=b.axis(x))


def split(b, x):
    count = b.pick([2, 3])
    return b.node("Split", x, outputs=count, axis=b.axis(x), num_outputs=count if b.opset >= 18 else None)


def gather(b, x):
    return b.node("Gather", x, b.constant(b.pick([0, -1, [0, 1], [[0], [-2]]])), axis=b.axis(x))


def rearrange(b, x):
    rank = len(b.shape(x))
    return b.pick(
        [
            lambda: b.node("Transpose", x, perm=b.random.sample(range(rank), rank)),
            lambda: b.node("Flatten", x, axis=b.axis(x)),
            lambda: b.listing("Unsqueeze", x, "axes", [b.axis(x, 1)], 13),
            lambda: b.listing("Squeeze", x, "axes", [b.axis(x)], 13),
            lambda: b.node(b.pick(["DepthToSpace", "SpaceToDepth"]), x, blocksize=2),
        ]
    )()


def reduce(b, x):
    operator, since = b.pick([("ReduceSum", 13), ("ReduceMax", 18), ("ReduceProd", 18)])
    return b.listing(operator, x, "axes", b.axes(x), since, keepdims=b.pick([0, 1]))


def convolve(b, _):
    x = b.tensor(b.pick([3, 4]))
    rank, channels = len(b.shape(x)) - 2, b.shape(x)[1]
    kernel, group = b.numbers(rank, 1, 3), b.pick([1, 1, 2])
    if b.random.random() < 0.6:
        weight = b.constant(np.ones([4, max(channels // group, 1), *kernel]), np.float32)
        return b.node("Conv", x, weight, group=group, **b.window(rank))
    weight = b.constant(np.ones([channels, 2, *kernel]), np.float32)
    extra = b.pick([None, b.numbers(rank, 0, 1)])
    return b.node("ConvTranspose", x, weight, group=group, output_padding=extra, **b.window(rank))


def pool(b, _):
    x = b.tensor(b.pick([3, 4]))
    rank = len(b.shape(x)) - 2
    operator = b.pick(["MaxPool", "AveragePool", "LpPool"])
    kernel = b.numbers(rank, 1, 3)
    # Symbolic sizes are stated for inputs that the window fits; onnxruntime also pools smaller ones.
    if any(size < 2 * k - 1 for run in b.runs for size, k in zip(run[x].shape[2:], kernel, strict=True)):
        raise RejectedError
    return b.node(operator, x, kernel_shape=kernel, ceil_mode=b.pick([None, 1]), **b.window(rank))


def pad(b, x):
    amounts = [b.constant(b.numbers(2 * len(b.shape(x)) - 1, 0, 2)), b.node("Abs", b.size())]
    return b.node("Pad", x, b.vector(amounts))


def repeat(b, x):
    counts = b.vector([b.pick([b.constant([1]), b.constant([1]), b.size(1)]) for _ in b.shape(x)])
    return b.node(b.pick(["Tile", "Expand"]), x, counts)


def resize(b, _):
    x, empty = b.tensor(4), b.constant([], np.float32)
    if b.random.random() < 0.3:
        return b.node("Resize", x, empty, empty, b.vector([b.constant([2, 4]), b.size(), b.size()]))
    scales = [1, 1, *(b.pick([0.5, 2, 1.5, 0.6, 0.7, 1 / 3, 1.1]) for _ in range(2))]
    return b.node("Resize", x, empty, b.constant(scales, np.float32))


def create(b, _):
    if b.random.random() < 0.5:
        return b.node("ConstantOfShape", b.vector([b.size(), b.size(0)]))
    start, stop = (b.listing("Squeeze", b.size(), "axes", [0], 13) for _ in range(2))
    return b.node("Cast", b.node("Range", start, stop, b.constant(b.pick([1, 2, -1, -3]))), to=TensorProto.FLOAT)


def shuffle_shape(b, x):
    """Small tensors of sizes, through operators that must carry their values."""
    sizes = b.node("Shape", x)
    table = b.node("Reshape", b.vector([sizes, sizes]), b.constant([-1, 2]))
    for _ in range(3):
        table = b.pick([cut, gather, rearrange, reduce, split, pad, repeat])(b, table)
    return x


def measure_range(b, x):
    """Elements taken from a range or a filled tensor of dynamic size."""
    if b.random.random() < 0.6:
        start, stop = (b.listing("Squeeze", b.size(depth), "axes", [0], 13) for depth in (0, 1))
        table = b.node("Range", start, stop, b.constant(b.pick([1, 1, 2, -1])))
    else:
        value = numpy_helper.from_array(np.array([b.pick([0, 1, 1, 3])], np.int64))
        table = b.node("ConstantOfShape", b.vector([b.size(0) for _ in range(b.pick([1, 2]))]), value=value)
    for _ in range(3):
        table = b.pick([cut, rearrange, repeat, shift, shift, count, gather, reduce])(b, table)
    b.node("Gather", b.node("Reshape", table, b.constant([-1])), b.constant([0, -1]))
    return x


def shift(b, x):
    return b.node(b.pick(["Add", "Sub", "Mul", "Max"]), *b.random.sample([x, b.pick([x, b.size(0), b.size(0)])], 2))


def count(b, x):
    return b.pick(
        [
            lambda: b.node("NonZero", x),
            lambda: b.node("CumSum", x, b.constant(b.axis(x))),
            lambda: b.node("Cast", b.node("Cast", x, to=b.pick([1, 3, 6, 9, 10])), to=TensorProto.INT64),
            lambda: b.node(b.pick(["Neg", "ReduceMin", "ReduceMax", "ReduceSum"]), x),
        ]
    )()


MAKERS = [broadcast, reshape, cut, cut, concat, split, gather, rearrange, reduce, convolve, pool, pad, repeat, resize]
MAKERS += [create, shuffle_shape, measure_range, measure_range]


def random_graph(seed, attempts=12, least_sizes=(4, 2, 1), **given_sizes):
    """A builder, with every value that its graph computes at each of its sizes. It has one for each least size."""
    builder = Builder(seed, least_sizes, given_sizes)
    for _ in range(attempts):
        try:
            builder.tensors.append(builder.pick(MAKERS)(builder, builder.tensor()))
        except RejectedError:
            continue
    return builder


def with_sizes(model, sizes):
    fixed = onnx.ModelProto()
    fixed.CopyFrom(model)
    for entry in fixed.graph.input:
        for dim in entry.type.tensor_type.shape.dim:
            dim.dim_value = sizes.get(dim.dim_param, dim.dim_value)
    return fixed
