"""Small models as text, and what onnxruntime makes of them."""

import numpy as np
import onnx
import onnxruntime

from opgraph.diagnostics.problems import Severity
from tests.support import analyse, findings


def model(body, signature="(float[2] x) => (float[2] y)", imports='"" : 18', after="", ir=8):
    return f"<ir_version: {ir}, opset_import: [{imports}]>\ng {signature} {{\n{body}\n}}\n{after}"


def function(body="b = Relu (a)", signature="F (a) => (b)", imports='"" : 18'):
    return f'<domain: "local", opset_import: [{imports}]>\n{signature} {{\n{body}\n}}\n'


def run(text, **feeds):
    """Every output. Inputs that are not fed are ones."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    proto = onnx.parser.parse_model(text)
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    for each in proto.graph.input:
        if each.name not in feeds:
            tensor = each.type.tensor_type
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type or onnx.TensorProto.FLOAT)
            feeds[each.name] = np.ones([dim.dim_value or 2 for dim in tensor.shape.dim], dtype)
    return session.run(None, feeds)


def runs(text):
    try:
        run(text)
    except Exception:
        return False
    return True


def loud(text):
    """A graph that tests one operator need not use its inputs."""
    found = [each for each in findings(analyse(text)) if each.code != "constant-output"]
    return [each for each in found if each.severity in (Severity.ERROR, Severity.WARNING)]


def assert_one_mark(text, code, words):
    """The fault gets one mark, which is an error just if onnxruntime refuses the model."""
    (finding,) = loud(text)
    assert finding.code == code
    assert words in finding.message
    assert finding.severity is (Severity.WARNING if runs(text) else Severity.ERROR)
