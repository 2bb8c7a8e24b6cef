"""Writes a rewritten copy of a model, for the command line, the editors and the Python API."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path

from opgraph.errors import RefusalError
from opgraph.files import is_folder, is_same_file
from opgraph.formats.base.rewriting import RewriteRequest, Rewritten
from opgraph.graph.tensors.sources import Progress
from opgraph.text.names import quoted
from opgraph.workspace import loading
from opgraph.workspace.given_shapes import parse_dynamic
from opgraph.workspace.loading import LoadedModel
from opgraph.workspace.outputs import refuse_needed_file
from opgraph.workspace.targets import resolve


def request_of(
    *,
    dynamic: Sequence[str] = (),
    axes: Mapping[str, int] | None = None,
    opset: int | None = None,
    target: str | None = None,
    renames: Mapping[str, str] | None = None,
    add_outputs: Sequence[str] = (),
    verify: bool = False,
) -> RewriteRequest:
    """Reads the options as a program or an editor gives them. Raises ValueError, with a message for the user."""
    sizes: dict[str, int] = {}
    for name, size in (axes or {}).items():
        if not isinstance(size, Integral) or not 0 <= size < 2**63:
            raise ValueError(f"The size of {quoted(name)} must be a whole number, 0 or more.")
        sizes[name] = int(size)
    request = RewriteRequest(
        added_outputs=_several(add_outputs),
        dynamic=[*map(parse_dynamic, _several(dynamic))],
        axes=sizes,
        opset=opset,
        target=None if target is None else resolve(target),
        renames=dict(renames or {}),
        verify=verify,
    )
    if request.is_empty:
        raise ValueError("Nothing is to be changed: give an axis, an opset, a target, a new name or an output.")
    return request


def _several(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def write_rewritten(
    source: LoadedModel, request: RewriteRequest, output: Path, progress: Progress | None = None
) -> Rewritten:
    """`output` may be the model's own file, but no other that it needs. Raises RefusalError or OSError."""
    assert source.model.path is not None
    if is_folder(output):
        raise RefusalError(f"{quoted(str(output))} is a folder. Name the file to write.")
    if not is_folder(output.parent):
        raise RefusalError(f"There is no folder {quoted(str(output.parent))} to write in.")
    if not is_same_file(output, source.model.path):
        refuse_needed_file(source.analysis(), output)
    with loading.collector_paused():
        return source.format.rewrite(source.model, request, output, progress)
