"""The shipped table of ONNX's operators, against the installed onnx."""

import onnx
import pytest

from opgraph.formats.onnx import installed, schemas
from tests.formats.onnx.runtime import loud, model
from tests.support import analyse, type_of


def operators_up_to(table, opsets):
    """The table's operators as they were in the release that had these opsets."""
    operators = {}
    for domain, named in table["operators"].items():
        for name, entries in named.items():
            if earlier := [entry for entry in entries if entry["since"] <= opsets.get(domain, 0)]:
                operators.setdefault(domain, {})[name] = earlier
    return operators


def test_the_shipped_table_says_what_the_installed_onnx_says():
    shipped, table = schemas._shipped_table(), installed.operator_table()
    assert shipped["operators"] == operators_up_to(table, shipped["opsets"])
    if shipped["release"] == onnx.__version__:
        assert shipped == table


@pytest.fixture
def older_table(monkeypatch):
    """Ships the table of opset 19 and IR version 9, so that the installed onnx is a newer one."""
    table = installed.operator_table()
    opsets = table["opsets"] | {"": 19}
    older = {"release": "1.14.0", "ir_version": 9, "opsets": opsets, "operators": operators_up_to(table, opsets)}
    monkeypatch.setattr(schemas, "_shipped_table", lambda: older)
    for cached in (schemas._installed_table, schemas._schema):
        monkeypatch.setattr(schemas, cached.__name__, cached.__wrapped__)
    schemas.schema_at.cache_clear()
    yield
    schemas.schema_at.cache_clear()


@pytest.mark.usefixtures("older_table")
class TestWithANewerOnnx:
    def test_its_opsets_and_ir_versions_are_known(self):
        text = model("y = Gelu (x)", "(float[2] x) => (float[?] y)", '"" : 20', ir=10)
        assert loud(text) == []
        assert str(type_of(analyse(text), "y")) == "float32[2]"

    def test_its_operators_are_checked(self):
        (finding,) = loud(model("y = Gelu (x, x)", imports='"" : 20'))
        assert finding.message == "Gelu in opset 20 takes 1 input (X), but is given 2."

    def test_advice_names_its_opsets(self):
        (finding,) = loud(model("y = Gelu (x)", imports='"" : 19'))
        assert "It needs opset 20 or later." in finding.message

    def test_an_opset_past_its_newest_is_said_to_be_so(self):
        newest = onnx.defs.onnx_opset_version()
        (finding,) = loud(model("y = Relu (x)", imports=f'"" : {newest + 1}'))
        assert f"knows only those up to {newest}." in finding.message
