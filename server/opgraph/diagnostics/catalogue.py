"""Every rule, with its usual severity. `reference/CODE.md` explains each, with examples that run as tests."""

from pathlib import Path

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Severity

SEVERITIES = {
    codes.SYNTAX: Severity.ERROR,
    codes.UNDEFINED_NAME: Severity.ERROR,
    codes.OUT_OF_ORDER: Severity.WARNING,
    codes.CYCLE: Severity.ERROR,
    codes.DUPLICATE_NAME: Severity.ERROR,
    codes.DUPLICATE_NODE_NAME: Severity.ERROR,
    codes.SHADOWED_NAME: Severity.WARNING,
    codes.UNKNOWN_OP: Severity.ERROR,
    codes.MISSING_OPSET: Severity.ERROR,
    codes.BAD_ARITY: Severity.ERROR,
    codes.BAD_ATTRIBUTE: Severity.ERROR,
    codes.INVALID_FIELD: Severity.ERROR,
    codes.TYPE_MISMATCH: Severity.ERROR,
    codes.SHAPE_MISMATCH: Severity.ERROR,
    codes.DECLARED_SHAPE_MISMATCH: Severity.WARNING,
    codes.FIXED_DYNAMIC_AXIS: Severity.WARNING,
    codes.RECURSIVE_BLOCK: Severity.ERROR,
    codes.MISSING_EXTERNAL_DATA: Severity.WARNING,
    codes.UNUSED_NODE: Severity.HINT,
    codes.UNUSED_VALUE: Severity.HINT,
    codes.UNSEEDED_RANDOM: Severity.INFORMATION,
    codes.UNSUPPORTED_FORMAT: Severity.ERROR,
    codes.TOO_LARGE: Severity.WARNING,
    codes.INTERNAL_ERROR: Severity.ERROR,
}
# Editors fade these, rather than underline them.
FADED = frozenset({codes.UNUSED_NODE, codes.UNUSED_VALUE})


def reference_page(code: str) -> Path:
    """The page is installed with the package, so the link in a diagnostic works offline and matches the version."""
    return Path(__file__).with_name("reference") / f"{code}.md"


def summary(code: str) -> str:
    """The paragraph under the page's title."""
    return " ".join(reference_page(code).read_text("utf-8").split("\n\n")[1].split())


def description(code: str) -> str:
    """Gives the page's prose, from under its title to its examples."""
    prose = reference_page(code).read_text("utf-8").partition("\n\n")[2].partition("\nReported:")[0]
    return " ".join(prose.split())
