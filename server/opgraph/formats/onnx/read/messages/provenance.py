"""Where exporters say that a node came from: its source modules and its Python stack."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache

from opgraph.graph.model import Note

_PREFIX = "pkg.torch.onnx."
_LONGEST_NOTE = 4000
_TRACEBACK_FRAME = re.compile(
    r'^[ \t]*+File "([^"\n]++)", line (\d{1,9})(?:, in (.*+))?(?:\n(?![ \t]*+File ")(.*+))?', re.M
)
_TORCHSCRIPT_FRAME = re.compile(r"^(.{1,500}\.\w{1,5}|<[^\n>]{1,500}>)\((\d{1,9})\): (.*+)()", re.M)
# Scripted code is recorded as a few lines, with the one that is meant underlined.
_UNDERLINED = re.compile(r"^(.*+)\n[ \t]*+~++ <--- HERE", re.M)
# The frames outside this one belong to the script that calls the exporter.
_TRACER = re.compile(r"torch[/\\]jit[/\\]_trace\.py\(")
# A user's own folder may be called torch too, and a notebook's cell has a name in angle brackets.
_FRAMEWORK_FILE = re.compile(
    r"-packages[/\\]torch[/\\]|(?:^|[/\\])torch[/\\](?:(?:nn|jit|onnx|fx|export|autograd|amp|ao|utils)[/\\]|_|functional\.)"
    r"|^<(?!ipython|stdin|python-input)"
)
_INSTALLED_FILE = re.compile(r"[/\\](?:site|dist)-packages[/\\]")
_QUOTED = re.compile(r"'([^']*+)'")


def read_notes(doc_string: str, metadata: Mapping[str, str]) -> tuple[Note, ...]:
    notes = []
    if doc_string:
        notes.append(_source_note(doc_string) or Note("Description", doc_string[:_LONGEST_NOTE]))
    for key, value in metadata.items():
        if key == _PREFIX + "stack_trace" and (source := _source_note(value)):
            notes.append(source)
        elif key == "namespace":
            notes.append(Note("Namespace", value[:_LONGEST_NOTE]))
        elif value and not key.startswith(("pkg.torch.", "pkg.onnxscript.")):
            notes.append(Note(key, value[:_LONGEST_NOTE]))
    return tuple(notes)


@lru_cache(maxsize=256)
def _source_note(trace: str) -> Note | None:
    """Notes the innermost frame that is the user's or, failing that, a library's other than the framework."""
    frames = _TRACEBACK_FRAME.findall(trace)[::-1] or _TORCHSCRIPT_FRAME.findall(_TRACER.split(trace, 1)[0])
    if not frames:
        return None
    if "<--- HERE" in trace and (underlined := _UNDERLINED.search(trace)):
        file, line, _, _ = frames[-1]
        return Note("Source", underlined[1].strip()[:_LONGEST_NOTE], file, int(line))
    file, line, function, code = min(
        frames, key=lambda frame: (bool(_FRAMEWORK_FILE.search(frame[0])), bool(_INSTALLED_FILE.search(frame[0])))
    )
    return Note("Source", (code.strip() or function.strip())[:_LONGEST_NOTE], file, int(line))


def read_module(label: str, metadata: Mapping[str, str]) -> tuple[str, ...]:
    if scopes := metadata.get(_PREFIX + "name_scopes"):
        return _nested_modules(tuple(_QUOTED.findall(scopes)[:-1]))
    if namespace := metadata.get("namespace"):
        return _nested_modules(tuple(scope.partition(": ")[0] for scope in namespace.split("/")[:-1]))
    return modules_in_label(label)


def modules_in_label(label: str) -> tuple[str, ...]:
    return _path_modules(label.rpartition("/")[0]) if label.startswith("/") else ()


@lru_cache(maxsize=256)
def _path_modules(path: str) -> tuple[str, ...]:
    return tuple(filter(None, path.split("/")))


@lru_cache(maxsize=256)
def _nested_modules(scopes: tuple[str, ...]) -> tuple[str, ...]:
    """Each scope is a dotted path from the model's root: keep what it adds to the one before."""
    outer = ("", *scopes)
    return tuple(scope.removeprefix(parent + ".") for parent, scope in zip(outer, scopes, strict=False) if scope)
