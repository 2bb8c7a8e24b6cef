"""The formats: every folder here that has a `FORMAT`."""

from __future__ import annotations

import pkgutil
from functools import cache
from importlib import import_module

import opgraph.formats
from opgraph.analysis.analysis import Analysis
from opgraph.formats.base.format import Format
from opgraph.operators.docs import OperatorDocs


@cache
def formats() -> tuple[Format, ...]:
    folders = (found.name for found in pkgutil.iter_modules(opgraph.formats.__path__) if found.ispkg)
    modules = (import_module(f"opgraph.formats.{folder}") for folder in folders)
    return tuple(module.FORMAT for module in modules if hasattr(module, "FORMAT"))


def format_named(name: str) -> Format:
    return next(format_ for format_ in formats() if format_.name == name)


def docs_of(analysis: Analysis) -> OperatorDocs:
    return analysis.derived(_operator_docs)


def _operator_docs(analysis: Analysis) -> OperatorDocs:
    return format_named(analysis.format_name).operator_docs(analysis.model)
