"""The rule reference: its examples are run, and what is generated from it is current."""

import json
import re
from importlib.resources import files

import pytest

from opgraph.diagnostics.catalogue import SEVERITIES, reference_page
from opgraph.workspace.checking import check_file
from opgraph.workspace.settings import FileSettings
from scripts import generate_rule_reference


# No model is known to cause an internal error, so that page has no example.
@pytest.mark.parametrize("code", sorted(SEVERITIES.keys() - {"internal-error"}))
def test_examples(code, tmp_path):
    def codes(text):
        path = tmp_path / "example.onnxtxt"
        path.write_text(text)
        return [diagnostic.code for diagnostic in check_file(path, FileSettings(), named=True).diagnostics]

    faulty, sound = re.findall(r"```text\n(.*?)```", reference_page(code).read_text(), re.DOTALL)
    assert codes(faulty) == [code]
    assert codes(sound) == []


def test_the_manual_is_current():
    assert generate_rule_reference.TARGET.read_text() == generate_rule_reference.reference()


def test_settings_know_every_rule():
    schema = json.loads(files("opgraph.schemas").joinpath("settings.schema.json").read_text())
    assert schema["properties"]["rules"]["propertyNames"]["enum"] == list(SEVERITIES)
