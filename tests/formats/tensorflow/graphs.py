"""Writes small text GraphDefs, a node to a line."""

from itertools import chain

FLOAT, INT, BOOL = "DT_FLOAT", "DT_INT32", "DT_BOOL"
VERSIONS = "versions { producer: 1000 }\n"


class Raw(str):
    """An attribute's value, as it stands in the text."""


def dims(sizes):
    if sizes is None:
        return "unknown_rank: true"
    return " ".join(f"dim {{ size: {-1 if size is None else size} }}" for size in sizes)


def shape(sizes):
    return Raw(f"shape {{ {dims(sizes)} }}")


def func(name):
    return Raw(f'func {{ name: "{name}" }}')


def _value(value):
    match value:
        case Raw():
            return value
        case bool():
            return f"b: {str(value).lower()}"
        case int() | float():
            return f"{'i' if isinstance(value, int) else 'f'}: {value}"
        case str():
            return f"type: {value}" if value.startswith("DT_") else f's: "{value}"'
    return f"list {{ {' '.join(map(_value, value))} }}"


def node(name, op, *inputs, **attributes):
    fields = [f'name: "{name}" op: "{op}"', *(f'input: "{each}"' for each in inputs)]
    fields += [f'attr {{ key: "{key}" value {{ {_value(value)} }} }}' for key, value in attributes.items()]
    return f"node {{ {' '.join(fields)} }}\n"


def placeholder(name, sizes, dtype=FLOAT):
    return node(name, "Placeholder", dtype=dtype, shape=shape(sizes))


def const(name, value, dtype=INT):
    sizes, values = [], [value]
    while values and isinstance(values[0], list):
        sizes.append(len(values[0]))
        values = list(chain.from_iterable(values))
    key = {INT: "int_val", FLOAT: "float_val", BOOL: "bool_val"}[dtype]
    listed = " ".join(f"{key}: {each}" for each in values)
    return node(
        name, "Const", dtype=dtype, value=Raw(f"tensor {{ dtype: {dtype} tensor_shape {{ {dims(sizes)} }} {listed} }}")
    )


def weight(name, sizes):
    return node(name, "Const", dtype=FLOAT, value=Raw(f"tensor {{ dtype: {FLOAT} tensor_shape {{ {dims(sizes)} }} }}"))


def function(name, arguments, results, *nodes):
    """`arguments` has each one's dtype; `results` each one's dtype and tensor."""
    inputs = (f'input_arg {{ name: "{each}" type: {dtype} }}' for each, dtype in arguments.items())
    outputs = (f'output_arg {{ name: "{each}" type: {dtype} }}' for each, (dtype, _) in results.items())
    return "".join(
        [
            f'function {{ signature {{ name: "{name}" {" ".join([*inputs, *outputs])} }}\n',
            *(each.replace("node", "node_def", 1) for each in nodes),
            *(f'ret {{ key: "{each}" value: "{tensor}" }}\n' for each, (_, tensor) in sorted(results.items())),
            "}\n",
        ]
    )


def library(*functions):
    return f"library {{\n{''.join(functions)}}}\n"


def graph(*parts):
    return "".join(parts) + VERSIONS


def convolution_chain(layers):
    parts = [placeholder("layer0/Relu", [None, 224, 224, 8])]
    for index in range(1, layers + 1):
        scope, before, after = f"layer{index}", 8 + (index - 1) % 16, 8 + index % 16
        settings = {"T": FLOAT, "strides": [1, 1, 1, 1], "padding": "SAME", "data_format": "NHWC"}
        parts += [
            node(f"{scope}/kernel", "VariableV2", dtype=FLOAT, shape=shape([3, 3, before, after])),
            node(f"{scope}/kernel/read", "Identity", f"{scope}/kernel", T=FLOAT, _class=[f"loc:@{scope}/kernel"]),
            node(f"{scope}/Conv2D", "Conv2D", f"layer{index - 1}/Relu", f"{scope}/kernel/read", **settings),
            weight(f"{scope}/bias", [after]),
            node(f"{scope}/BiasAdd", "BiasAdd", f"{scope}/Conv2D", f"{scope}/bias", T=FLOAT),
            node(f"{scope}/Relu", "Relu", f"{scope}/BiasAdd", T=FLOAT),
        ]
    return graph(*parts)
