"""The fixes that bring a header within a target's limits."""

import pytest

from opgraph.edits.fix_all import fix_all
from opgraph.edits.quick_fixes import proposed_fixes
from opgraph.inference.overrides import Overrides
from tests.edits.workbench import edited, in_every_syntax, proto, run
from tests.formats.onnx.runtime import function, model
from tests.support import analyse, findings

OLD = Overrides(targets=("onnxruntime@1.17",))


@in_every_syntax
def test_all_of_the_header_is_lowered_and_the_results_stay(spelt):
    imports = '"" : 21, "ai.onnx.ml" : 5, "local" : 1'
    text = spelt(model("y = local.F (x)", imports=imports, after=function(imports='"" : 21'), ir=10))
    fixed = edited(text, fix_all(analyse(text, OLD)).edits)
    assert findings(analyse(fixed, OLD)) == []
    lowered = proto(fixed)
    assert lowered.ir_version == 9
    assert {each.domain: each.version for each in lowered.opset_import} == {"": 20, "local": 1}
    assert lowered.functions[0].opset_import[0].version == 20
    assert run(fixed) == run(text)


@pytest.mark.parametrize(
    "text",
    [
        # Identity has another definition in opset 21.
        model("y = Identity (x)", imports='"" : 21', ir=10),
        model("y = Relu (x)", "(float[2] x, int4[2] w) => (float[2] y)", '"" : 18, "com.microsoft" : 1', ir=10),
        model("y = ai.onnx.ml.TreeEnsemble (x)", imports='"" : 18, "ai.onnx.ml" : 5', ir=9),
    ],
)
def test_no_fix_is_offered_that_would_not_be_exact(text):
    analysis = analyse(text, OLD)
    refusals = [each for each in findings(analysis) if each.code == "unsupported-by-target"]
    assert refusals
    assert [fix.title for each in refusals for fix in proposed_fixes(analysis, each)] == []
