"""One network of feed-forward blocks with dynamic axes, laid out in the ways that exporters lay it out.

The last product, labelled `head`, reads `w2` where only `w` fits, which takes every shape before it to see. Block 7
computes `norm7`, `up7` and so on.
"""

HEADER = '<ir_version: 10, opset_import: ["" : 20, "local" : 1]>'
NODES_PER_BLOCK = 5
BLOCKS_PER_FUNCTION = 10


def blocks(first, stop, state):
    lines = []
    for i in range(first, stop):
        lines += [
            f"norm{i} = LayerNormalization <epsilon = 0.001> ({state}, gain)",
            f"[dense{i}] up{i} = MatMul (norm{i}, w)",
            f"act{i} = Gelu (up{i})",
            f"down{i} = MatMul (act{i}, w2)",
            f"out{i} = Add ({state}, down{i})",
        ]
        state = f"out{i}"
    return lines


def model(lines, more_inputs=""):
    inputs = f"float[N,S,32] x, float[32,128] w, float[128,32] w2{more_inputs}"
    weights = f"<float[32] gain = {{{', '.join(['1'] * 32)}}}>"
    return "\n".join([HEADER, f"stack ({inputs}) => (float[N,S,128] y)", weights, "{", *lines, "}", ""])


def flat(nodes):
    count = nodes // NODES_PER_BLOCK
    return model([*blocks(0, count, "x"), f"[head] y = MatMul (out{count - 1}, w2)"])


def merged_decoder(nodes):
    """One If holds everything, half in each branch, as in the usual export of a language model."""
    count = nodes // NODES_PER_BLOCK
    half = count // 2
    return model(
        [
            "y = If (cached) <else_branch = prompt () => (float[N,S,128] first) {",
            *blocks(0, half, "x"),
            f"first = MatMul (out{half - 1}, w)",
            "}, then_branch = step () => (float[N,S,128] later) {",
            *blocks(half, count, "x"),
            f"[head] later = MatMul (out{count - 1}, w2)",
            "}>",
        ],
        ", bool cached",
    )


def functions(nodes):
    """Each layer is a function of its own, which is called once."""
    calls, definitions, state = [], [], "x"
    for first in range(0, nodes // NODES_PER_BLOCK, BLOCKS_PER_FUNCTION):
        stop = first + BLOCKS_PER_FUNCTION
        calls.append(f"state{stop} = local.Layer{first} ({state}, gain, w, w2)")
        definitions += [
            '<domain: "local", opset_import: ["" : 20]>',
            f"Layer{first} (x, gain, w, w2) => (out{stop - 1}) {{",
            *blocks(first, stop, "x"),
            "}",
        ]
        state = f"state{stop}"
    return model([*calls, f"[head] y = MatMul ({state}, w2)"]) + "\n".join(definitions)


LAYOUTS = {"flat": flat, "decoder": merged_decoder, "functions": functions}


def middle_block(nodes):
    """Gives a block just past the middle, which is neither the first nor the last of its branch or function."""
    return nodes // NODES_PER_BLOCK // 2 + BLOCKS_PER_FUNCTION // 2
