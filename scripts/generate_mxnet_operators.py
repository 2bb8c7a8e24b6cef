"""Write schemas/mxnet_operators.json.gz: the signatures of MXNet's operators, without their documentation.

    python scripts/generate_mxnet_operators.py MXNET_2_SOURCE

Run it with MXNet 1.9.1 installed. The registry does not say how many inputs and outputs an operator has, so each is
built under every setting that changes them. The source tree of MXNet 2 supplies the names that came later.
"""

import ctypes
import gzip
import itertools
import json
import os
import re
import sys
from pathlib import Path

import mxnet as mx
from mxnet.base import _LIB, check_call

TARGET = Path(__file__).parents[1] / "schemas" / "mxnet_operators.json.gz"
KINDS = {"boolean": "bool", "int": "int", "long": "int", "float": "float", "double": "float", "Shape": "shape"}
SAMPLES = {"bool": "0", "int": "2", "float": "1", "shape": "(2, 2)"}
REGISTRATION = re.compile(
    r"^(?:NNVM_REGISTER_OP\(|MXNET_OPERATOR_REGISTER_(?:UNARY|BINARY)\w*\(|MXNET_\w*REGISTER\w*\((?=\s*_))\s*(\w+)[,)]"
    r'|\.add_alias\("(\w+)"\)',
    re.MULTILINE,
)
# These macros put a prefix before the name.
NUMPY_LOGIC = re.compile(r"^MXNET_OPERATOR_REGISTER_NP_BINARY_(SCALAR_)?LOGIC\w*\((\w+)\)", re.MULTILINE)


def operator_names():
    count, names = ctypes.c_uint(), ctypes.POINTER(ctypes.c_char_p)()
    check_call(_LIB.MXListAllOpNames(ctypes.byref(count), ctypes.byref(names)))
    return sorted(names[i].decode() for i in range(count.value))


def registration(name):
    """Its handle, its main name, the attribute that counts its inputs, and each argument's name and type."""
    handle, count = ctypes.c_void_p(), ctypes.c_uint()
    check_call(_LIB.NNGetOpHandle(name.encode(), ctypes.byref(handle)))
    main, text, counter, result = (ctypes.c_char_p() for _ in range(4))
    names, types, texts = (ctypes.POINTER(ctypes.c_char_p)() for _ in range(3))
    answers = (main, text, count, names, types, texts, counter, result)
    check_call(_LIB.MXSymbolGetAtomicSymbolInfo(handle, *map(ctypes.byref, answers)))
    arguments = [(names[i].decode(), types[i].decode()) for i in range(count.value)]
    return handle, main.value.decode(), counter.value.decode(), arguments


def attribute(type_):
    head, _, default = type_.partition("optional, default=")
    kind = "choice" if head.startswith("{") else KINDS.get(re.match(r"\w*", head)[0], "string")
    if head.startswith(("tuple of <long", "tuple of <int")):
        kind = "shape"
    elif head.startswith(("tuple of <float", "tuple of <double")):
        kind = "floats"
    return {
        "kind": kind,
        "required": head.endswith("required"),
        "default": default.strip("'") if default else None,
        "nullable": "None" in head,
        "choices": re.findall(r"'([^']*)'", head),
    }


def isolated(function, *arguments):
    """Its result, or None if it fails: some operators crash the process when built without inputs."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            os.write(writer, json.dumps(function(*arguments)).encode())
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    return json.loads(answer or "null")


def arity(handle, settings):
    """Input names, visible outputs and all outputs; None if the settings are refused."""
    created = ctypes.c_void_p()
    keys, values = mx.base.c_str_array(list(settings)), mx.base.c_str_array(list(settings.values()))
    if _LIB.MXSymbolCreateAtomicSymbol(handle, len(settings), keys, values, ctypes.byref(created)):
        return None
    symbol = mx.sym.Symbol(created)
    try:
        symbol._compose(name="n")
    except mx.MXNetError:
        return None
    *inputs, _ = (graph := json.loads(symbol.tojson(remove_amp_cast=False)))["nodes"]
    rows = graph["node_row_ptr"]
    return [[node["name"][2:] for node in inputs], len(symbol), rows[-1] - rows[-2]]


def options(attribute):
    if attribute["kind"] == "bool":
        values = ["0", "1"]
    else:
        values = attribute["choices"] or [SAMPLES.get(attribute["kind"], "1")] * attribute["nullable"]
    return ["None"] * attribute["nullable"] + values


def parsed_attributes(handle):
    """Those that it lists on meeting an unknown one; None if it takes any. Its registration may lack some."""
    if arity(handle, {"no_such_attribute": "1"}) is not None:
        return None
    _, found, listing = _LIB.MXGetLastError().decode().partition("Possible Arguments:")
    return re.findall(r"^(\w+) : (.*)$", listing, re.MULTILINE) if found else None


def probe(handle, attributes, counter):
    base = {
        name: (each["choices"] or [SAMPLES.get(each["kind"], "(1,)")])[0]
        for name, each in attributes.items()
        if each["required"] or name == "kernel"
    } | ({counter: "2"} if counter else {})
    if (usual := arity(handle, base)) is None:
        return None

    def variants(name, values):
        return list(filter(None, (arity(handle, {**base, name: value}) for value in values)))

    counts = [name for name, each in attributes.items() if each["kind"] in ("int", "shape") and not each["nullable"]]
    switches = [name for name, each in attributes.items() if any(v != usual for v in variants(name, options(each)))]
    combinations = itertools.product(*(options(attributes[name]) for name in switches))
    return {
        "counted": any(each[1:] != usual[1:] for name in counts for each in variants(name, ["3", "4", "(1, 2, 3)"])),
        "switches": switches,
        "arities": [[values, arity(handle, {**base, **dict(zip(switches, values))})] for values in combinations],  # noqa: B905
    }


def describe(name):
    handle, _, counter, arguments = registration(name)
    tensors = [(argument, type_) for argument, type_ in arguments if type_.startswith(("NDArray", "Symbol"))]
    parsed = isolated(parsed_attributes, handle)
    listed = parsed or [argument for argument in arguments if argument not in tensors]
    attributes = {argument: attribute(type_) for argument, type_ in listed}
    return {
        "inputs": [argument for argument, _ in tensors],
        "variadic": bool(counter) or any(type_.endswith("[]") for _, type_ in tensors),
        "attributes": attributes,
        "strict": bool(parsed),
        **(isolated(probe, handle, attributes, counter) or {}),
    }


def main(source):
    mains = {name: registration(name)[1] for name in operator_names()}
    text = "\n".join(path.read_text() for path in Path(source, "src").rglob("*.cc"))
    later = {main or alias for main, alias in REGISTRATION.findall(text)}
    later |= {f"_npi_{name}{'_scalar' * bool(scalar)}" for scalar, name in NUMPY_LOGIC.findall(text)}
    table = {
        "release": mx.__version__,
        "operators": {name: describe(name) for name, main in mains.items() if name == main and "backward" not in name},
        "aliases": {name: main for name, main in mains.items() if name != main and "backward" not in main},
        "gradients": [name for name, main in mains.items() if "backward" in main],
        "later": sorted(later - set(mains)),
    }
    TARGET.write_bytes(gzip.compress(json.dumps(table, separators=(",", ":")).encode(), mtime=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
