"""A faulty model and its sound twin, held against onnxruntime. `«a¦b»` is a in the faulty one and b in the twin."""

import re

import numpy as np

from opgraph.diagnostics.problems import Severity
from tests.formats.onnx.operators.test_faults import versions
from tests.formats.onnx.runtime import loud, model, run, runs
from tests.support import analyse, type_of

ERROR, WARNING = Severity.ERROR, Severity.WARNING


def model_text(inputs, body, opset=21, classical=3):
    """`ML.` and `MS.` are short for domains. Inputs with values are constants, and the result is `y`."""
    entries = re.split(r", (?=u?int\d|float|double)", inputs)
    fed, stored = (", ".join(each for each in entries if ("=" in each) == is_stored) for is_stored in (False, True))
    imports = f'"" : {opset}, "ai.onnx.ml" : {classical}, "com.microsoft" : 1'
    body = body.replace("ML.", "ai.onnx.ml.").replace("MS.", "com.microsoft.")
    return model(body, f"({fed}) => (y) <{stored}>", imports, ir=10)


def faults(text):
    """The result is left without a type, so that the inferred one can be tested."""
    return [each for each in loud(text) if not each.message.startswith("The output 'y' declares no type")]


def assert_sound(text):
    """The model runs, gets no mark, and its result has the type that was inferred."""
    assert faults(text) == []
    (result,), inferred = run(text), type_of(analyse(text), "y")
    if isinstance(result, np.ndarray):
        assert inferred.dtype == result.dtype.name.replace("object", "string")
        assert inferred.shape == result.shape


def assert_twins(inputs, body, severity, words, **opsets):
    """The fault gets one mark. If that is an error, onnxruntime refuses the model."""
    faulty, sound = (model_text(*parts, **opsets) for parts in zip(versions(inputs), versions(body), strict=True))
    assert_sound(sound)
    (finding,) = faults(faulty)
    assert words in finding.message
    assert finding.severity is severity
    assert severity is WARNING or not runs(faulty)
