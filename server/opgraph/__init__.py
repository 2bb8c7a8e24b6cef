"""opgraph: a language server for neural-network graphs. The names here are its whole public Python API."""

from opgraph.analysis.partial_order import Comparator, key_to_comparator, partial_order_sort
from opgraph.api import Diagnostic, Model, Node, Value, check, depends, load, schedule_function
from opgraph.errors import UnreadableError

__all__ = [
    "Comparator",
    "Diagnostic",
    "Model",
    "Node",
    "UnreadableError",
    "Value",
    "check",
    "depends",
    "key_to_comparator",
    "load",
    "partial_order_sort",
    "schedule_function",
]
