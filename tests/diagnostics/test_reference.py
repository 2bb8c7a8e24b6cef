"""The codes' declarations: their examples are run, and what is generated from them is current."""

import json
import pickle

import pytest

from opgraph.diagnostics import codes
from opgraph.diagnostics.codes.declaration import PAGES, Severity
from opgraph.edits.quick_fixes import proposed_fixes
from opgraph.inference.overrides import Overrides
from opgraph.workspace.checking import check_file
from opgraph.workspace.given_feed import parse_feed
from opgraph.workspace.settings import FileSettings, settings_from
from scripts.generate_rule_reference import generated_files
from tests.edits.workbench import edited
from tests.support import analyse, findings


def overrides_for(code):
    ranges = {code.example_range[0]: code.example_range[1:]} if code.example_range else {}
    feed = parse_feed([code.example_feed]) if code.example_feed else None
    return Overrides(targets=(code.example_target,) if code.example_target else (), ranges=ranges, feed=feed)


# No model is known to cause an internal error, so that code has no example.
@pytest.mark.parametrize(
    "code", [code for code in codes.ALL.values() if code not in (codes.INTERNAL_ERROR, codes.TARGET_FALLBACK)]
)
def test_examples(code, tmp_path):
    def reported(text):
        path = tmp_path / "example.onnxtxt"
        path.write_text(text)
        settings = FileSettings(overrides=overrides_for(code))
        return [diagnostic.code for diagnostic in check_file(path, settings, named=True).diagnostics]

    assert reported(code.reported) == [code]
    assert reported(code.not_reported) == []


# These examples have no fix: the operator needs another opset, and an input is the caller's concern.
@pytest.mark.parametrize(
    "code", [code for code in codes.ALL.values() if code.fix and code not in (codes.UNKNOWN_OP, codes.UNUSED_VALUE)]
)
def test_the_declared_fix_mends_the_example(code):
    analysis = analyse(code.reported, overrides_for(code))
    fix = proposed_fixes(analysis, findings(analysis)[0])[0]
    fixed = analyse(edited(code.reported, fix.edits()), overrides_for(code))
    assert code not in [finding.code for finding in findings(fixed)]


def test_generated_files_are_current():
    generated = generated_files()
    stale = [path.name for path, text in generated.items() if not path.exists() or path.read_text("utf-8") != text]
    assert stale == [], "Run scripts/generate_rule_reference.py."
    assert set(PAGES.iterdir()) <= generated.keys()


def test_settings_know_every_code():
    assert settings_from({"rules": dict.fromkeys(codes.ALL, "off")}, "opgraph.toml", None).complaints == []


def test_a_code_is_its_name_to_other_programs():
    code = codes.BAD_ARITY
    assert {"bad-arity": 1}[code] == 1
    assert (json.dumps(code), repr(code), f"{code}") == ('"bad-arity"', "'bad-arity'", "bad-arity")
    assert pickle.loads(pickle.dumps(code)) is code


def test_a_code_is_declared_only_once():
    with pytest.raises(ValueError, match="cycle is declared twice"):
        codes.Code("cycle", Severity.HINT, summary="Again.", explanation="")
    assert codes.ALL["cycle"] is codes.CYCLE
