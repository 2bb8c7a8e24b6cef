"""What the declaration of a diagnostic says: its severity, its documentation, its fix and its policy."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from enum import Enum, StrEnum, auto
from pathlib import Path
from textwrap import dedent

PAGES = Path(__file__).parents[1] / "reference"
"""A page for each code is generated here and installed, so an editor's link works offline and matches the version."""

ALL: dict[str, Code] = {}
"""Every code by its name, in the order of the declarations."""


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFORMATION = "information"
    HINT = "hint"


class FixKind(Enum):
    """The fixes that `edits/quick_fixes.py` can make. `check --fix` applies the safe ones in this order."""

    USE_SUGGESTION = auto()
    """Changes the marked operator, attribute name or input name to the problem's `suggestion`."""
    REMOVE_UNUSED = auto()
    """Removes the marked statement, and all that is computed from it."""
    RENAME_DEFINITION = auto()
    """Gives the problem's `subject` a fresh name where it is marked, and in the uses that mean that definition."""
    RENAME_LABEL = auto()
    IMPORT_DOMAIN = auto()
    LOWER_HEADER = auto()
    """Lowers the version that the problem's `subject` names to its `suggestion`, or drops an unused import."""
    SORT_NODES = auto()
    CORRECT_DECLARED_SHAPE = auto()
    MATCH_ELEMENT_TYPE = auto()
    """Changes a declared element type, or the cast that contradicts it."""
    FREE_AXIS = auto()
    ADD_SEEDS = auto()


@dataclass(frozen=True, eq=False, repr=False)
class Code(str):
    """The declaration of a diagnostic. As a string it is its name, which is all that settings and JSON know of it."""

    name: str
    severity: Severity
    """A problem has this severity unless it gives its own."""
    _: KW_ONLY

    summary: str
    explanation: str
    """Markdown, which may be indented."""
    reported: str = ""
    """A model that has this diagnostic and no other. Both examples run as tests."""
    not_reported: str = ""
    """A like model that has no diagnostic."""
    example_target: str = ""
    """The deployment target that the examples are checked for."""
    example_range: tuple[str, int, int] | None = None
    """An axis, with the least and the greatest size that the examples are checked for."""
    example_feed: str = ""
    """The feed that they are checked with."""

    fix: FixKind | None = None
    fix_needs_trial: bool = False
    """The fix changes what a node reads or does, so it is tried on a copy, and refused if it brings a new error."""
    fix_is_safe: bool = False
    """The fix cannot change results and deletes nothing, so `check --fix` applies it."""

    only_when_run: bool = False
    """The model still loads. It is left out of a block that never runs, and is no error in one that may."""
    only_when_always_run: bool = False
    """It is also left out of a block that may or may not run."""
    is_mismatch: bool = False
    """The node does not fit its inputs. A loop stops at such a problem, since another pass could hide it."""
    is_error_in_unused_function: bool = False
    """Other errors become warnings in a function that nothing calls, since the model still runs."""
    leaves_text_unread: bool = False
    """Some text was not understood, so statements cannot safely be moved, copied or removed."""
    links_constants: bool = False
    """The finding also links the constants that its operands were put together from."""
    is_faded: bool = False
    """Editors fade the marked text, and do not underline it."""
    offers_silencing: bool = True
    """Editors offer to add a comment that silences it."""

    def __new__(cls, name: str, *_: object, **__: object) -> Code:
        return super().__new__(cls, name)

    def __post_init__(self) -> None:
        if ALL.setdefault(self.name, self) is not self:
            raise ValueError(f"The code {self.name} is declared twice.")

    def __reduce__(self) -> tuple[Callable[[str], Code], tuple[str]]:
        """Pickles only the name, since the other process has the same declarations."""
        return _named, (self.name,)

    @property
    def prose(self) -> str:
        return f"{self.summary}\n\n{dedent(self.explanation).strip()}"

    @property
    def page(self) -> str:
        """Gives the documentation, in Markdown."""
        page = f"# {self}\n\n{self.prose}\n"
        if self.example_target:
            page += f"\nThe examples are checked with `--target {self.example_target}`.\n"
        if self.example_range:
            page += "\nThe examples are checked with `--axis {}={}..{}`.\n".format(*self.example_range)
        if self.example_feed:
            page += f"\nThe examples are checked with `--feed {self.example_feed}`.\n"
        if self.reported:
            page += f"\nReported:\n\n```text\n{self.reported}```\n\nNot reported:\n\n```text\n{self.not_reported}```\n"
        return page

    @property
    def page_path(self) -> Path:
        return PAGES / f"{self}.md"


def _named(name: str) -> Code:
    return ALL[name]


def example(graph: str, imports: str = '"" : 20') -> str:
    """Gives the text of a model: a header, and then the graph without its indentation."""
    return f"<ir_version: 10, opset_import: [{imports}]>\n{dedent(graph).strip()}\n"
