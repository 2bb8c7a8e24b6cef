import pkgutil
import runpy
from collections import defaultdict
from functools import partial
from importlib import import_module

import pytest

from opgraph.formats.onnx import schemas
from opgraph.formats.onnx.operators import OPERATORS
from opgraph.operators.schema import allowed_counts, parse_parameters
from opgraph.operators.table import OperatorTable, one_of


def table():
    # A package that defines nothing.
    return OperatorTable("opgraph.text")


def test_a_definition_is_found_by_name_domain_and_version():
    operators = table()
    operators.define("A B", successor="new")
    operators.define("A", until=7, successor="old")
    rule = operators.define("A", domain="other")(lambda ctx: ())
    assert [operators.find("A", version=version).successor for version in (6, 7, 2**70)] == ["old", "new", "new"]
    assert (operators.find("A", "other").rule, operators.find("B").rule) == (rule, None)
    assert operators.find("C").successor == ""


def test_an_operator_is_defined_once():
    operators = table()
    operators.define("A")
    with pytest.raises(ValueError, match="A is defined twice"):
        operators.define("B A")


def test_choices_come_and_go_with_versions():
    choices = one_of("always new:11 old:0:13")
    assert [choices.at(version) for version in (10, 11, 13)] == [
        ["always", "old"],
        ["always", "new", "old"],
        ["always", "new"],
    ]


@pytest.mark.parametrize(("words", "counts"), [("", [0]), ("a b?", [1, 2]), ("a b*", [1, 2, 3]), ("a? b", [2])])
def test_the_counts_that_parameters_allow(words, counts):
    assert [count for count in range(4) if count in allowed_counts(parse_parameters(words))] == counts


def test_the_counts_are_those_of_onnx():
    for schema in schemas.operators_at("", schemas.newest_version("")):
        native, inputs = schemas.native_schema(schema), allowed_counts(schema.inputs)
        assert (inputs.start, min(inputs[-1], 99)) == (native.min_input, min(native.max_input, 99)), schema.name


def test_choices_belong_to_attributes_that_the_operator_has():
    for domain, name in OPERATORS:
        if versions := schemas.history(domain, name):
            assert OPERATORS.find(name, domain).choices.keys() <= {key for each in versions for key in each.attributes}


@pytest.mark.parametrize("folder", ["onnx", "tensorflow", "mxnet", "cntk", "theano"])
def test_an_operator_is_defined_in_one_module(folder):
    """A lookup imports no further module once it has found a definition."""
    package = f"opgraph.formats.{folder}.operators"
    modules = defaultdict(set)

    def define(self, names, rule=None, *, domain="", **facts):
        for name in names.split():
            modules[domain, name].add(module.name)
        return lambda function: function

    list(import_module(package).OPERATORS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(OperatorTable, "define", define)
        patch.setattr(f"{package}.define", partial(define, None))
        for module in pkgutil.iter_modules(import_module(package).__path__):
            runpy.run_path(import_module(f"{package}.{module.name}").__file__)
    assert modules
    assert {key: found for key, found in modules.items() if len(found) > 1} == {}
