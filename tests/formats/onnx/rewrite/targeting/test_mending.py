import math
from pathlib import Path

import numpy as np
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator

from opgraph.checks.report import report
from opgraph.errors import RefusalError
from opgraph.formats.onnx import FORMAT
from opgraph.formats.onnx.rewrite.draft import Draft
from opgraph.workspace.targets import resolve
from tests.formats.onnx.operators.random_graphs import random_graph
from tests.formats.onnx.rewrite.running import (
    assert_same,
    operators_of,
    parsed,
    random_feeds,
    results,
    rewritten,
    with_outputs,
)

OLD, NEW = "onnxruntime@1.16", "onnxruntime@1.32"
FUNCTION = '<domain: "local", opset_import: ["" : 17]> '


def refusals(model, target):
    draft = Draft(FORMAT, model, None, Path("model.onnx"))
    findings = report(draft.analyse(targets=(resolve(target),))).findings
    return [each.message for each in findings if each.code == "unsupported-by-target"]


def mended(model, target, **request):
    """Also checks that the findings named the command, and that they are gone."""
    assert refusals(model, target)
    assert all(f"`opgraph rewrite --target {resolve(target).id}`" in each for each in refusals(model, target))
    new, said = rewritten(model, target=resolve(target), **request)
    assert refusals(new, target) == []
    return new, said


def one(nodes, dtype="float", result=None, opset=17, ir_version=8, functions=""):
    return parsed(
        f"g ({dtype}[2, 3] x) => ({result or dtype + '[2, 3]'} y) {{ {nodes} }}\n{functions}", opset, ir_version
    )


def test_only_the_ir_version_is_lowered_if_that_is_enough():
    model = one("y = Relu (x)", ir_version=10)
    new, said = mended(model, OLD)
    assert (new.ir_version, new.graph, new.opset_import) == (9, model.graph, model.opset_import)
    assert said == "Lowered the IR version from 10 to 9."


def test_overloads_are_inlined_for_an_older_ir_version():
    model = one("y = local.f (x)", ir_version=10, functions=FUNCTION + "f (a) => (b) { b = Neg (a) }")
    model.functions[0].overload = model.graph.node[0].overload = "first"
    new, _ = mended(model, OLD)
    assert (new.ir_version, operators_of(new)) == (9, ["Neg"])


def test_an_unused_import_is_dropped():
    model = one("y = Relu (x)")
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 5))
    assert "ai.onnx.ml" not in [each.domain for each in mended(model, OLD)[0].opset_import]


@pytest.mark.parametrize(
    ("target", "model", "operators", "words"),
    [
        (OLD, one("y = Gelu (x)", opset=20, ir_version=10), None, "from opset 20 to 19"),
        (OLD, one("y = Where (x, x, x)", "bool"), ["Cast", "Where", "Cast"], "uint8 in place of bool"),
        (OLD, one("y = Max (x, x)", "int8"), ["Cast", "Max", "Cast"], "int32 in place of int8"),
        (OLD, one("y = ArgMax (x)", "int64", "int64[1, 3]"), ["Cast", "ArgMax"], "Precision is lost"),
        (OLD, one("y = Relu (x)", "int64"), ["Max"], "1 Relu node with other operators"),
        (OLD, one("y = local.f (x)", "int8", functions=FUNCTION + "f (a) => (b) { b = Min (a, a) }"), ["f"], "Min"),
        (
            *("openvino", one("y = local.f (x)", functions=FUNCTION + "f (a) => (b) { b = Neg (a) }")),
            *(["Neg"], "cannot call them"),
        ),
    ],
)
def test_remedies(target, model, operators, words):
    new, said = mended(model, target)
    feeds = random_feeds(model)
    assert_same(results(new, feeds), ReferenceEvaluator(model).run(None, feeds))
    assert words in said
    assert operators in (None, operators_of(new))


def test_float64_is_narrowed_only_where_it_must_be_and_not_between_neighbours():
    new, said = mended(one("a = Erf (x)  b = Atan (a)  y = Neg (b)", "double"), OLD)
    assert operators_of(new) == ["Cast", "Erf", "Atan", "Cast", "Neg"]
    assert "Precision is lost in 2 nodes (1 Erf, 1 Atan)" in said
    (found,) = results(new, {"x": np.full((2, 3), 0.5)})
    np.testing.assert_allclose(found, np.full((2, 3), -math.atan(math.erf(0.5))), rtol=1e-6, strict=True)


def test_an_opset_that_has_the_kernel():
    new, said = mended(one("y = Mul (x, x)", opset=6, ir_version=4), NEW)
    assert "from opset 6 to 7" in said
    assert results(new, {"x": np.full((2, 3), 3, np.float32)})[0].tolist() == [[9] * 3] * 2


def test_functions_are_inlined_if_their_calls_need_different_casts():
    nodes = "a = local.f (x)  w = Cast <to = 5> (a)  b = local.f (w)  y = Cast <to = 3> (b)"
    new, _ = mended(one(nodes, "int8", functions=FUNCTION + "f (a) => (b) { b = Min (a, a) }"), OLD)
    feeds = random_feeds(new)
    assert_same(results(new, feeds), [feeds["x"]])


def test_an_opset_that_was_asked_for_stays():
    with pytest.raises(RefusalError, match="does not read opset 21"):
        rewritten(one("y = Relu (x)"), opset=21, target=resolve(OLD))


def test_what_cannot_be_mended_is_left_as_it_was_and_told():
    model = one("a = local.Warp (x)  y = Relu (a)", ir_version=10)
    new, said = rewritten(model, target=resolve(OLD))
    assert (new.graph, new.ir_version) == (model.graph, 9)
    assert "will still fail in onnxruntime 1.16. Not mended: 'a': onnxruntime 1.16 has no operator" in said
    assert "opgraph rewrite" not in refusals(new, OLD)[0]
    with pytest.raises(RefusalError, match=r"Cannot mend .* 'local.Warp'"):
        rewritten(new, target=resolve(OLD))


def test_a_model_that_loads_is_not_changed():
    model = one("y = Relu (x)")
    assert rewritten(model, target=resolve(NEW)) == (model, "The model needs no change for onnxruntime 1.32.")


@pytest.mark.parametrize("seed", range(12, 20))
def test_random_graphs(seed):
    graph = random_graph(seed, attempts=12, least_sizes=(2,))
    model, (sizes,) = with_outputs(graph), graph.sizes
    new, feeds = rewritten(model, target=resolve(OLD))[0], random_feeds(model, sizes)
    assert refusals(new, OLD) == []
    assert_same(results(new, feeds), results(model, feeds))
