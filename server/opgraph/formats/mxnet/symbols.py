"""The statements and graphs that both readers build.

Values are addressed by node. A node's one output is its id as a string, and its name is its label.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from opgraph import limits
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Part, Problem
from opgraph.formats.mxnet import literals
from opgraph.formats.mxnet.signatures import signature_of
from opgraph.graph.model import START, Graph, Kind, Model, Node
from opgraph.graph.operations import Attribute, Operation
from opgraph.graph.types import TensorType
from opgraph.text.names import quoted
from opgraph.text.spans import Span

VARIABLE = "null"
# What a file without a version is taken to be, and the release that the operator table describes.
UNVERSIONED = 800
TABLE_VERSION = 10901
# The names that operators give the inputs that they learn, and that variables made for those inputs end with.
_LEARNT = (
    "weight", "bias", "gamma", "beta", "parameters", "moving_mean", "moving_var", "running_mean", "running_var",
)  # fmt: skip


@dataclass(slots=True, eq=False, repr=False)
class Symbol(Node):
    """A node, a variable or a head."""

    versions: tuple[int, ...] = ()
    """For each input, how often its value has been updated in place."""
    subgraph_names: tuple[str, ...] = ()
    """In a dump, which names a node's subgraphs without holding them."""
    is_live: bool = True
    """A head depends on it. MXNet drops the other nodes without looking at their attributes or shapes."""

    @property
    def is_variable(self) -> bool:
        return self.operation.name == VARIABLE


@dataclass(slots=True, eq=False, repr=False)
class SymbolGraph(Graph):
    by_id: dict[str, Symbol] = field(default_factory=dict)
    variables: list[Symbol] = field(default_factory=list)
    """Depth first from the heads: the order in which a call binds them."""
    fields: dict[str, Span] = field(default_factory=dict)
    """The value of each key of its JSON object, such as `arg_nodes`, brackets included."""


@dataclass(slots=True, eq=False, repr=False)
class SymbolModel(Model):
    version: int | None = None
    """As `mxnet_version` gives it. A dump has none."""
    is_foreign: bool = False
    """A dump of another framework's model, whose operators are not MXNet's."""


def operation_of(name: str, attributes: Mapping[str, str]) -> Operation:
    return Operation(name, tuple(Attribute(key, "string", value) for key, value in attributes.items()))


def text_of(node: Node, attribute: str) -> str:
    found = node.operation.by_name.get(attribute)
    return "" if found is None else str(found.value)


def complete(graph: SymbolGraph, symbols: Iterable[Symbol], is_block: bool) -> None:
    """Give a graph its statements, and work out what takes all of them to see."""
    statements = sorted(symbols, key=START)
    graph.statements = list(statements)
    graph.by_id = {symbol.outputs[0]: symbol for symbol in reversed(statements) if symbol.outputs}
    if heads := [symbol for symbol in statements if symbol.kind is Kind.OUTPUT]:
        live = dict.fromkeys(_depth_first(graph, heads))
        graph.variables = [symbol for symbol in live if symbol.is_variable]
        # Past a bad reference there is no telling what was meant to be reached.
        if all(not symbol.broken and all(name in graph.by_id for name in symbol.inputs) for symbol in live):
            for symbol in statements:
                symbol.is_live = symbol in live
    learnt = set() if is_block else _learnt(statements)
    for symbol in statements:
        if symbol.is_variable:
            is_parameter = not is_block and (symbol.outputs[0] in learnt or _looks_learnt(symbol))
            symbol.kind, symbol.role = (Kind.WEIGHT, "parameter") if is_parameter else (Kind.INPUT, "")
            _declare(symbol)


def _depth_first(graph: SymbolGraph, heads: list[Symbol]) -> Iterator[Symbol]:
    seen, waiting = set(), heads[::-1]
    while waiting:
        if (symbol := waiting.pop()) not in seen:
            seen.add(symbol)
            yield symbol
            waiting += filter(None, map(graph.by_id.get, reversed(symbol.inputs + symbol.controls)))


def _learnt(statements: list[Symbol]) -> set[str]:
    names = set()
    for symbol in statements:
        if len(symbol.inputs) > 1 and (signature := signature_of(symbol.operation)).schema:
            for name, parameter in zip(symbol.inputs, signature.inputs or signature.schema.inputs, strict=False):
                if parameter.name in _LEARNT:
                    names.add(name)
    return names


def _looks_learnt(variable: Symbol) -> bool:
    """Gluon marks every parameter with both multipliers."""
    keys = variable.operation.by_name.keys()
    is_marked = "__init__" in keys or keys >= {"__lr_mult__", "__wd_mult__", "__storage_type__"}
    return is_marked or variable.label.replace(".", "_").endswith(tuple(f"_{slot}" for slot in _LEARNT))


def _declare(variable: Symbol) -> None:
    dtype = shape = None
    with suppress(ValueError):
        flag = literals.parse("int", text_of(variable, "__dtype__"))
        dtype = literals.DTYPES[flag] if 0 <= flag < len(literals.DTYPES) else None
    if "__shape__" in variable.operation.by_name:
        text = text_of(variable, "__shape__")
        try:
            sizes = literals.parse("shape", text)
            if len(sizes) <= limits.RANK:
                shape = tuple(size if size and size > 0 else None for size in sizes)
        except ValueError as error:
            message = f"'__shape__' takes {error}, not {quoted(text)}."
            variable.problems += (
                Problem(codes.BAD_ATTRIBUTE, message, Part("attribute", "__shape__"), only_if_used=True),
            )
    if dtype or shape:
        variable.declared = (TensorType(dtype, shape or None),)
