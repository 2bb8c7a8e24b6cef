from opgraph.formats.onnx.installed import native_schemas
from opgraph.formats.onnx.rewrite.replacing.equivalents import EQUIVALENTS
from opgraph.formats.onnx.targets import remedies


def test_an_operator_that_is_said_to_have_an_equivalent_has_one():
    newest = {name: [*versions.values()][-1] for (domain, name), versions in native_schemas().items() if not domain}
    functions = {name for name, each in newest.items() if each.has_function or each.has_context_dependent_function}
    assert {*remedies._WRITTEN_WITH_OTHERS, *remedies._ONLY_WITH} <= {*EQUIVALENTS, *functions}
