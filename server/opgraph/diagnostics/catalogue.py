"""Every rule, with its usual severity. `reference/CODE.md` explains each, with examples that run as tests."""

from pathlib import Path

from opgraph.diagnostics.problems import Severity

SEVERITIES = {
    "syntax": Severity.ERROR,
    "undefined-name": Severity.ERROR,
    "out-of-order": Severity.WARNING,
    "cycle": Severity.ERROR,
    "duplicate-name": Severity.ERROR,
    "duplicate-node-name": Severity.ERROR,
    "shadowed-name": Severity.WARNING,
    "unknown-op": Severity.ERROR,
    "missing-opset": Severity.ERROR,
    "bad-arity": Severity.ERROR,
    "bad-attribute": Severity.ERROR,
    "invalid-field": Severity.ERROR,
    "type-mismatch": Severity.ERROR,
    "shape-mismatch": Severity.ERROR,
    "declared-shape-mismatch": Severity.WARNING,
    "fixed-dynamic-axis": Severity.WARNING,
    "recursive-block": Severity.ERROR,
    "missing-external-data": Severity.WARNING,
    "unused-node": Severity.HINT,
    "unused-value": Severity.HINT,
    "unseeded-random": Severity.INFORMATION,
    "unsupported-format": Severity.ERROR,
    "too-large": Severity.WARNING,
    "internal-error": Severity.ERROR,
}
# Editors fade these, rather than underline them.
FADED = frozenset({"unused-node", "unused-value"})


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
