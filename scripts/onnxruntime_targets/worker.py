"""Runs inside a scratch environment, and answers questions about its onnxruntime: one line of JSON for each."""

import base64
import json
import os
import sys

import numpy as np
import onnxruntime
from onnxruntime.capi import _pybind_state as native

OPEN_ENDED = 2**31 - 1


def signature(schema):
    """Gives a schema in the form of opgraph's table of standard operators. Defaults are serialised attributes."""

    def parameters(formals, least):
        return [
            [each.name, each.option.name.lower(), max(least - index, 0), each.typeStr, each.isHomogeneous]
            for index, each in enumerate(formals)
        ]

    attributes = sorted(schema.attributes.items())
    return {
        "deprecated": schema.deprecated,
        "inputs": parameters(schema.inputs, schema.min_input),
        "outputs": parameters(schema.outputs, schema.min_output),
        "types": {each.type_param_str: ";".join(each.allowed_type_strs) for each in schema.type_constraints},
        "attributes": {name: [each.type.name.lower(), each.required] for name, each in attributes},
        "defaults": {name: each._default_value.hex() for name, each in attributes},
    }


def describe():
    def parameters(formals):
        return [[each.name, each.typeStr] for each in formals]

    schemas = [
        {
            "domain": each.domain,
            "name": each.name,
            "since": each.since_version,
            "inputs": parameters(each.inputs),
            "outputs": parameters(each.outputs),
            "attributes": sorted(each.attributes),
            "signature": signature(each),
        }
        for each in native.get_all_operator_schema()
    ]
    kernels = [
        {
            "domain": each.domain,
            "name": each.op_name,
            "first": each.version_range[0],
            "last": 0 if each.version_range[1] == OPEN_ENDED else each.version_range[1],
            "types": each.type_constraints,
        }
        for each in native.get_all_opkernel_def()
        if each.provider == "CPUExecutionProvider"
    ]
    return {"version": onnxruntime.__version__, "schemas": schemas, "kernels": kernels}


def attempt(model, feeds):
    """Loads a model and, if there are feeds, runs it. Gives the stage that failed and its message."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    try:
        session = onnxruntime.InferenceSession(base64.b64decode(model), options, ["CPUExecutionProvider"])
    except Exception as error:
        return ["load", str(error)]
    if feeds is not None:
        arrays = {name: np.array(values, dtype).reshape(shape) for name, (dtype, shape, values) in feeds.items()}
        quiet = onnxruntime.RunOptions()
        quiet.log_severity_level = 4
        try:
            session.run(None, arrays, quiet)
        except Exception as error:
            # Any other error is about a result whose type NumPy lacks.
            if "[ONNXRuntimeError]" in str(error):
                return ["run", str(error)]
    return ["", ""]


if __name__ == "__main__":
    # onnxruntime prints some of its complaints on standard output.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps(attempt(**request) if request else describe()), file=answers, flush=True)
