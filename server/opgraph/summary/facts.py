"""The summary as plain data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, TypeAlias

from opgraph.analysis.analysis import Analysis
from opgraph.analysis.batches import sample_mixing
from opgraph.analysis.conditions.collecting import conditions_of
from opgraph.analysis.conditions.solving import Condition
from opgraph.analysis.conditions.wording import show_application
from opgraph.analysis.costs.activations import peak_activations
from opgraph.analysis.costs.breakdown import by_module, folded, telling_depth
from opgraph.analysis.costs.examples import cost_at, example_sizes
from opgraph.analysis.costs.multiply_adds import work_of
from opgraph.analysis.costs.parameters import weights_of
from opgraph.analysis.costs.printing import cost_json
from opgraph.analysis.description import describe_value
from opgraph.analysis.inputs import model_inputs, model_outputs
from opgraph.analysis.partitions import partition
from opgraph.checks.coverage import operators_without_rule
from opgraph.checks.report import Severities, report
from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import Severity
from opgraph.formats.registry import format_named
from opgraph.graph.dimensions import Expr, symbols_of
from opgraph.graph.model import Node, Value
from opgraph.summary.releases import oldest_release
from opgraph.text.document import TextDocument

Json: TypeAlias = dict[str, Any]

_VALUE_KEYS = ("id", "name", "type", "dtype", "shape")
MOST_MODULE_ROWS = 14
# A model whose weights are elsewhere still shows what it would cost, and which release would load it.
_NO_BAR_TO_LOADING = (codes.MISSING_EXTERNAL_DATA, codes.UNSUPPORTED_BY_TARGET, codes.AXIS_LIMIT)


def summarise(analysis: Analysis, severities: Severities, depth: int | None = None) -> Json:
    """The analysis must be complete. Without a depth, the modules are listed at one that suits the model."""
    facts = _Facts(analysis)
    errors = [finding for finding in report(analysis, severities).findings if finding.severity is Severity.ERROR]
    return {
        "format": analysis.format_name,
        **facts.header(),
        **facts.interface(),
        "operators": _by_count(node for graph in analysis.model.graphs() for node in graph.nodes if not node.role),
        "operators_without_rule": operators_without_rule(analysis),
        **facts.weights(),
        **facts.work(),
        "peak_activations": facts.peak(),
        **facts.modules(depth),
        "batch": facts.batch(),
        "oldest_runtime": None if any(each.code not in _NO_BAR_TO_LOADING for each in errors) else facts.oldest(),
        "providers": list(facts.providers()),
        "errors": sum(finding.code != codes.MISSING_EXTERNAL_DATA for finding in errors),
    }


def _by_count(nodes: Iterable[Node]) -> dict[str, int]:
    counts = Counter(str(node.operation) for node in nodes if node.operation.name)
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))


class _Facts:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._document = TextDocument(analysis.model.text)
        self._work = work_of(analysis, analysis.main_frame)

    @cached_property
    def _example(self) -> dict[Expr, int]:
        shapes = (self._analysis.type_of(value).shape or () for value in model_inputs(self._analysis))
        sizes = (self._work.total, *(size for shape in shapes for size in shape))
        return example_sizes(self._analysis, set[Expr]().union(*map(symbols_of, sizes)))

    def _line(self, node: Node) -> int:
        return self._document.line_of(node.start) + 1

    def _node(self, node: Node) -> Json:
        return {"node": self._analysis.conventions.node_id(node), "op": str(node.operation), "line": self._line(node)}

    def header(self) -> Json:
        model = self._analysis.model
        notes = {note.title: note.text for note in model.main.notes}
        return {"opsets": dict(model.main.imports), "properties": dict(model.properties), "metadata": notes}

    def interface(self) -> Json:
        conditions = conditions_of(self._analysis)
        return {
            "inputs": list(map(self._value, model_inputs(self._analysis))),
            "outputs": list(map(self._value, model_outputs(self._analysis))),
            "conditions": list(map(self._condition, conditions.stated)),
            "block_conditions": list(map(self._condition, conditions.stated_in_blocks)),
        }

    def _value(self, value: Value) -> Json:
        described = describe_value(self._analysis, value)
        return {key: described[key] for key in _VALUE_KEYS}

    def _condition(self, condition: Condition) -> Json:
        node = condition.need.node
        message = f"It is first needed by {show_application(self._analysis, node)}."
        return {"holds": condition.text, **self._node(node), "message": message}

    def weights(self) -> Json:
        weights = weights_of(self._analysis)
        by_type: dict[str, Counter[str]] = {}
        for weight in weights.counted:
            counts = by_type.setdefault(weight.dtype, Counter())
            counts.update(tensors=1, parameters=weight.parameters, bytes=weight.bytes)
        return {
            "parameters": sum(weight.parameters for weight in weights.counted),
            "weight_bytes": sum(weight.bytes for weight in weights.counted),
            "weights": {
                name: dict(by_type[name]) for name in sorted(by_type, key=lambda name: -by_type[name]["bytes"])
            },
            "unsized_weights": [self._analysis.conventions.value_name(Value(node, 0)) for node in weights.unsized],
        }

    def work(self) -> Json:
        analysis, work = self._analysis, self._work
        ordered = sorted(work.uncounted, key=lambda node: node.start)
        inputs = [analysis.type_of(value) for value in model_inputs(analysis)]
        return {
            "macs": cost_json(work.total),
            "macs_per_step": any(type_.dynamic_axes for type_ in inputs),
            "uncounted": [{**self._node(node), "reason": work.uncounted[node]} for node in ordered],
            "costliest_branch_of": [self._node(node) for node in sorted(work.branching, key=lambda node: node.start)],
            "example": {
                "sizes": {axis.name: size for axis, size in self._example.items()},
                "from_data": [axis.name for axis in self._example if axis.origin == "data"],
                "macs": cost_at(work.total, self._example),
            },
        }

    def peak(self) -> Json | None:
        moments, unsized = peak_activations(self._analysis, self._example)
        if not moments:
            return None
        sizes = [cost_json(moment.bytes) for moment in moments]
        return {
            "bytes": sizes[0] if len(sizes) == 1 else f"max({', '.join(map(str, sizes))})",
            "example_bytes": cost_at(moments[0].bytes, self._example),
            **self._node(moments[0].node),
            "unsized_values": len(unsized),
        }

    def modules(self, depth: int | None) -> Json:
        if depth is None:
            depth = telling_depth(self._analysis, self._example, MOST_MODULE_ROWS)
        costs = by_module(self._analysis, depth)
        first_alike = {cost.module: group[0].module for group in folded(costs) for cost in group[1:]}
        modules = [
            {
                "name": "/".join(module),
                "parameters": parameters,
                "macs": cost_json(macs),
                "example_macs": cost_at(macs, self._example),
                "repeats": "/".join(first_alike[module]) if module in first_alike else None,
            }
            for module, parameters, macs in costs
        ]
        return {"depth": depth, "modules": modules}

    def batch(self) -> Json | None:
        if (mixing := sample_mixing(self._analysis)) is None:
            return None
        return {
            "axis": mixing.axis or None,
            "mixed_at": list(map(self._node, mixing.nodes)),
            "not_followed_past": list(map(self._node, mixing.unfollowed)),
        }

    def oldest(self) -> Json | None:
        format_ = format_named(self._analysis.format_name)
        if not format_.usual_runtime:
            return None
        return {
            "name": format_.usual_runtime,
            "version": oldest_release(format_, self._analysis),
            "oldest_known": format_.target_versions(format_.usual_runtime)[0],
        }

    def providers(self) -> Iterator[Json]:
        for target in self._analysis.targets:
            if target.is_provider:
                pieces, on_cpu = partition(self._analysis, target)
                yield {"target": target.id, "pieces": pieces, "on_cpu": list(map(self._node, on_cpu))}
