"""opgraph: a language server for neural-network graphs. The names here are its whole public Python API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opgraph.analysis.partial_order import Comparator, key_to_comparator, partial_order_sort
    from opgraph.api import (
        Diagnostic,
        ErrorPlace,
        ExplainedError,
        Model,
        Node,
        RewriteReport,
        Value,
        check,
        depends,
        diff,
        load,
        rewrite,
        schedule_function,
    )
    from opgraph.errors import RefusalError, UnreadableError

__all__ = [
    "Comparator",
    "Diagnostic",
    "ErrorPlace",
    "ExplainedError",
    "Model",
    "Node",
    "RefusalError",
    "RewriteReport",
    "UnreadableError",
    "Value",
    "check",
    "depends",
    "diff",
    "key_to_comparator",
    "load",
    "partial_order_sort",
    "rewrite",
    "schedule_function",
]
_DEFINING_MODULES = ("opgraph.errors", "opgraph.analysis.partial_order", "opgraph.api")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports a public name on first use, since the command line needs none of them."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        modules = map(import_module, _DEFINING_MODULES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
