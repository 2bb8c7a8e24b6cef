"""Models that are extreme in one way each."""

from tests.support import HEADER


def net(lines, output="y", weights=""):
    return f"{HEADER}net (float[N, M] x, bool c) => (float[?, ?] {output}) {weights} {{\n" + "\n".join(lines) + "\n}\n"


def functions(count, body, innermost="b = Relu (a)"):
    header = '<domain: "local", opset_import: ["" : 20, "local" : 1]>'
    last = f"{header} F{count} (a) => (b) {{ {innermost} }}"
    return (
        "".join(f"{header} F{i} (a) => (b) {{ {body.replace('NEXT', f'local.F{i + 1}')} }}\n" for i in range(count))
        + last
    )


def nested_loops(depth):
    inner = "out0 = Concat <axis = 0> (in0, in0)"
    for i in range(depth):
        body = f"b{i} (int64 i{i}, bool c{i}, float[] in{i}) => (bool c{i}, float[] out{i}) {{ {inner} }}"
        inner = f"out{i + 1} = Loop (, c, in{i + 1}) <body = {body}>"
    return net([f"in{depth} = Relu (x)", inner], f"out{depth}")


def growing_dimensions():
    lines = ["v0 = Relu (x)"]
    for i in range(60):
        lines += [f"t{i} = Shape (v{i})", f"s{i} = Mul (t{i}, t{i})", f"p{i} = ReduceSum (s{i})"]
        lines += [f"q{i} = Add (t{i}, p{i})", f"v{i + 1} = ConstantOfShape (q{i})"]
    return net(lines, "v60")


def chain(count):
    return [f"v{i + 1} = Relu (v{i})" for i in range(count)]


def fan(count):
    names = [f"v{i}" for i in range(count)]
    return net([*(f"{name} = Neg (x)" for name in names), f"y = Sum ({', '.join(names)})"])


def split(count):
    names = [f"v{i}" for i in range(count)]
    uses = [f"u{i} = Neg ({name})" for i, name in enumerate(names)]
    total = f"y = Concat <axis = 0> ({', '.join(f'u{i}' for i in range(count))})"
    return net([f"{', '.join(names)} = Split <num_outputs = {count}> (x)", *uses, total])


GROWING = {
    "long chain": lambda count: net(["v0 = Neg (x)", *chain(count)], f"v{count}"),
    "reversed chain": lambda count: net([*reversed(chain(count)), "v0 = Neg (x)"], f"v{count}"),
    "huge cycle": lambda count: net([f"v0 = Neg (v{count})", *chain(count)], f"v{count}"),
    "wide fan": fan,
    "wide split": split,
    "duplicates": lambda count: net(["y = Neg (x)", *["y = Neg (y)"] * count]),
    "undefined names": lambda count: net([f"v{i} = Neg (u{i})" for i in range(count)], "v0"),
}
