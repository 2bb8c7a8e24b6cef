"""A model from one text syntax to another, or to another folder, with all its weights."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx

from opgraph.errors import RefusalError
from opgraph.files import atomic_write, free_path
from opgraph.formats.onnx.roundtrip.build import build
from opgraph.formats.onnx.roundtrip.editable import editable_text
from opgraph.formats.onnx.roundtrip.message_text import model_as_text
from opgraph.formats.onnx.roundtrip.stand_ins import STAND_IN
from opgraph.text.names import quoted

_OPENING_COMMENTS = re.compile(r"(?>#.*+\n)*+")
# The text has one spelling for every NaN, so only the binary keeps their signs and payloads.
_NEEDS_BINARY = re.compile(r'"location"|\bnan\b')
_DATA_SUFFIX = re.compile(r"(?:\.[0-9]+)?\.data\Z")


def convert(text: str, syntax: str, wanted: str, folder: Path, output: Path) -> tuple[str, ...]:
    return write_as_text(partial(build, text, syntax, folder, allow_absent=True), wanted, output)


def write_as_text(
    write_binary: Callable[[Path], Sequence[str]], wanted: str, output: Path, allows_data_file: bool = False
) -> tuple[str, ...]:
    """Large weights have no good spelling in the textual syntax, so there they stay in a binary beside the text.

    With `allows_data_file`, the binary may be written with a data file, to which the text then refers.
    """
    with_data = {_DATA_SUFFIX.sub("", path.name) for path in output.parent.glob("*.data")}
    companion = free_path(output.parent, output.stem, ".weights.onnx", taken=with_data)
    with TemporaryDirectory(prefix=".opgraph-", dir=output.parent) as scratch:
        binary = Path(scratch, companion.name)
        notes = tuple(write_binary(binary))
        kept = [path for path in binary.parent.iterdir() if path != binary]
        if kept and not allows_data_file:
            raise RefusalError("The model is over 2 GB, so it can be written only as a binary.")
        if wanted == "text":
            editable = editable_text(binary)
            converted = editable.text
            if editable.notes or STAND_IN.search(converted) or _NEEDS_BINARY.search(converted):
                kept.append(binary)
                notes = (*notes, f"{quoted(companion.name)} holds what the text cannot. Keep the two together.")
            else:
                converted = _OPENING_COMMENTS.sub("", converted, count=1)
        else:
            converted = model_as_text(onnx.ModelProto.FromString(binary.read_bytes()), wanted)
        moved: list[Path] = []
        try:
            for path in kept:
                moved.append(path.replace(output.with_name(path.name)))
            with atomic_write(output) as file:
                file.write(converted.encode())
        except BaseException:
            for path in moved:
                path.unlink()
            raise
    return notes
