"""The opsets and types in which a release takes an operator, for its hover."""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby

from opgraph.analysis.targets import Support
from opgraph.formats.onnx.targets.runtime.kernels import shown
from opgraph.formats.onnx.targets.runtime.refusals import WITHOUT_KERNEL
from opgraph.formats.onnx.targets.runtime.releases import Release
from opgraph.graph.operations import Operation, qualified_name


def support(release: Release, operation: Operation) -> list[Support]:
    operator = qualified_name(operation.domain, operation.name)
    return by_opset(release.opsets.get(operation.domain, 0), lambda opset: _types(release, operator, opset))


def by_opset(newest: int, types_at: Callable[[int], str | None]) -> list[Support]:
    """Joins the opsets that take the same types. `types_at` gives None for one that does not take the operator."""
    found = []
    for types, run in groupby(range(1, newest + 1), key=types_at):
        first, *others = run
        if types is not None:
            found.append(Support(f"opsets {first} to {others[-1]}" if others else f"opset {first}", types))
    return found


def _types(release: Release, operator: str, opset: int) -> str | None:
    """Lists the tensor types of each type variable, or gives None if nothing implements the operator in this opset."""
    schema = release.schema(operator, opset)
    if schema is None:
        return None
    kernels = [kernel for kernel in release.kernels(operator) if kernel.serves(schema.since)]
    taken: dict[str, set[str]] = {}
    for kernel in kernels:
        for variable, types in kernel.types.items():
            taken.setdefault(variable, set()).update(types)
    for trial in release.body_trials(operator):
        if trial.opset == opset and trial.loading:
            taken.setdefault(schema.inputs[0][1], set()).update(trial.loading)
    if not (kernels or taken or operator in WITHOUT_KERNEL):
        return None
    return "; ".join(f"{variable}: {listed_types(types)}" for variable, types in taken.items())


def listed_types(types: set[str]) -> str:
    """Names each kind of container once, since a kernel may take dozens of them."""
    tensors = sorted(shown(each) for each in types if "(" not in each)
    containers = sorted({f"{each.partition('(')[0]}(...)" for each in types if "(" in each})
    return ", ".join([*tensors, *containers])
