"""The graphs that both editors are tried on."""

from tests.support import onnx_text

MISSPELT = onnx_text("""
    scale (float[N, 4] image) => (float[N, 4] y)
    {
      hidden = Relu (image)
      y = Neg (hiden)
    }
""")

# The arguments are bound crosswise: `right` to `first`, and `left` to `second`.
CROSSWISE = onnx_text("""
    pair (float[2, 3] left, float[5, 2] right) => (float[5, 3] y)
    {
      [mix] product = local.Mix (right, left)
      [finish] y = Relu (product)
    }

    <domain: "local", opset_import: ["" : 20]>
    Mix (first, second) => (mixed)
    {
      [inner] mixed = MatMul (first, second)
    }
""")

WRAPPED = onnx_text("""
    pad (float[2, 4] x) => (float[2, 6] y)
    <int64[4] pads = {0, 1, 0, 1}>
    {
      y = Pad <mode = "wrap"> (x, pads)
    }
""")
RUNTIME_ERROR = "Non-zero status code returned while running MatMul node. Name:'_inlfunc_Mix_inner' Status Message: no"

UNRELATED = {
    "site.json": '{"name": "site", "nodes": [1, 2]}\n',
    "label_map.pbtxt": 'item {\n  id: 1\n  name: "cat"\n}\n',
    "notes.txt": "Nothing about graphs.\n",
}

TEXTPROTO = """\
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "y" op: "Relu" input: "nowhere" attr { key: "T" value { type: DT_FLOAT } } }
"""


def write_binary(path, operator="Relu", width=4):
    """A binary ONNX model with a real weight. Any `width` but 4 is a shape mismatch."""
    import numpy as np
    import onnx

    model = onnx.parser.parse_model(
        onnx_text(f"net (float[N, 4] x) => (float[N, 300] y) {{ h = MatMul (x, w)  y = {operator} (h) }}")
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((width, 300), np.float32), "w"))
    onnx.save(model, path)
    return path


def place_of(text, word, after=""):
    """Line and column, from 1, of the first `word` that follows `after`."""
    before = text[: text.index(word, text.index(after))]
    return before.count("\n") + 1, len(before) - before.rfind("\n")


def encoder(layers=3, named=True):
    """Gives an embedding, equal layers that each work out a shape, and a head. Only node names tell the modules."""
    weights, nodes = ["float[10, 4] table", "float[4, 2] classes"], []

    def add(module, result, expression):
        nodes.append(f'["/{module}/{result}"] {result} = {expression}' if named else f"{result} = {expression}")

    add("embeddings", "rows", "Gather (table, ids)")
    add("embeddings", "doubled", "Add (rows, rows)")
    add("embeddings", "x0", "Tanh (doubled)")
    for n in range(layers):
        weights.append(f"float[4, 4] w{n}")
        module = f"encoder/layer.{n}"
        add(module, f"product{n}", f"MatMul (x{n}, w{n})")
        add(module, f"shape{n}", f"Shape <end = 1> (product{n})")
        add(module, f"split{n}", f"Concat <axis = 0> (shape{n}, halves)")
        add(module, f"heads{n}", f"Reshape (product{n}, split{n})")
        add(module, f"turned{n}", f"Transpose <perm = [0, 2, 1]> (heads{n})")
        add(module, f"shares{n}", f"Softmax <axis = 1> (turned{n})")
        add(module, f"flat{n}", f"Flatten (shares{n})")
        add(module, f"x{n + 1}", f"Sub (x{n}, flat{n})")
    add("head", "y", f"MatMul (x{layers}, classes)")
    sizes = {"table": 40, "classes": 8}
    stored = [f"{each} = {{{', '.join(['0.5'] * sizes.get(each.split()[-1], 16))}}}" for each in weights]
    declared = ",\n  ".join([*stored, "int64[2] halves = {2, 2}"])
    body = "\n  ".join(nodes)
    return onnx_text(f"net (int64[seq] ids) => (float[seq, 2] y) <\n  {declared}\n> {{\n  {body}\n}}\n")
