"""Settings: from the nearest `opgraph.toml` or `pyproject.toml` above a model, with the editor's laid over them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from opgraph.checks.report import Severities
from opgraph.diagnostics.problems import Severity
from opgraph.files import shipped_data
from opgraph.inference.overrides import Overrides, to_shape
from opgraph.text.names import printable, quoted
from opgraph.text.wording import did_you_mean, nearest_name
from opgraph.workspace.given_shapes import parse_axis
from opgraph.workspace.targets import resolve

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from pathspec import GitIgnoreSpec

SETTINGS_FILES = ("opgraph.toml", "pyproject.toml")


class FileSettings(NamedTuple):
    """What applies to one model."""

    severities: Severities = {}  # noqa: RUF012
    overrides: Overrides = Overrides()
    scans_weights: bool = True

    def with_overrides(self, overrides: Overrides) -> FileSettings:
        return self._replace(overrides=self.overrides | overrides)


@dataclass(frozen=True)
class Settings:
    """One source of settings, without the entries that are wrong."""

    folder: Path | None = None
    """What its patterns count from. With None, or for a file elsewhere, they are matched against the file's name."""
    values: Mapping[str, Any] = field(default_factory=dict)
    complaints: Sequence[str] = ()

    @cached_property
    def _excluded(self) -> GitIgnoreSpec:
        return _patterns(self.values.get("exclude", ()))

    def excludes(self, path: Path, is_folder: bool = False) -> bool:
        slash = "/" if is_folder else ""
        return "exclude" in self.values and self._excluded.match_file(self._relative(path) + slash)

    def applied(self, path: Path | None, base: FileSettings) -> FileSettings:
        rules = self.values.get("rules", {})
        severities = {code: None if level == "off" else Severity(level) for code, level in rules.items()}
        inputs = {name: to_shape(_whole(dims)) for name, dims in self._entries("inputs", path)}
        resolutions = {name: (int(height), int(width)) for name, (height, width) in self._entries("resolutions", path)}
        overrides = Overrides(inputs, resolutions, targets=tuple(self.values.get("targets", ())))
        for name, sizes in self._entries("axes", path):
            overrides |= _axis_entry(name, sizes)
        scans_weights = base.scans_weights and self.values.get("scan", True)
        return FileSettings({**base.severities, **severities}, base.overrides | overrides, scans_weights)

    def _entries(self, key: str, path: Path | None) -> Iterator[tuple[str, Any]]:
        for pattern, entries in self.values.get(key, {}).items():
            if path is not None and _patterns([pattern]).match_file(self._relative(path)):
                yield from entries.items()

    def _relative(self, path: Path) -> str:
        inside = self.folder is not None and path.is_relative_to(self.folder)
        return path.relative_to(self.folder).as_posix() if self.folder and inside else path.name


def _whole(sizes: Sequence[str | float]) -> list[str | int]:
    """The schema takes 2.0 for an integer."""
    return [size if isinstance(size, str) else int(size) for size in sizes]


def _axis_entry(name: str, sizes: str | float) -> Overrides:
    return parse_axis(f"{name}={sizes if isinstance(sizes, str) else int(sizes)}")


def _patterns(lines: Sequence[str]) -> GitIgnoreSpec:
    """As git does, pass over a line that is no pattern."""
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines([line for line in lines if _is_pattern(line)])


@cache
def _is_pattern(line: str) -> bool:
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def settings_from(values: Any, origin: str, folder: Path | None) -> Settings:
    """`origin` names the source in complaints."""
    if not values:
        return Settings(folder)
    from jsonschema import Draft202012Validator

    schema = json.loads(shipped_data("settings.schema.json"))
    values = json.loads(json.dumps(values, default=str))
    faults = [fault for error in Draft202012Validator(schema).iter_errors(values) for fault in _faults(error)]
    for keys, _ in faults:
        values = _without(values, keys)
    values, complaints = values or {}, [complaint for _, complaint in faults]
    for target in list(values.get("targets", ())):
        try:
            resolve(target)
        except ValueError as error:
            values["targets"].remove(target)
            complaints.append(str(error))
    for entries in values.get("axes", {}).values():
        for name in list(entries):
            try:
                _axis_entry(name, entries[name])
            except ValueError as error:
                del entries[name]
                complaints.append(str(error))
    return Settings(folder, values, [f"{origin}: {complaint}" for complaint in complaints])


def _faults(error: ValidationError) -> Iterator[tuple[list[str], str]]:
    """Yields the keys that lead to each wrong entry, and what is wrong with it."""
    keys = [key for key in error.absolute_path if isinstance(key, str)]
    schema: Any = error.schema
    instance: Any = error.instance
    if error.validator == "additionalProperties":
        for key in sorted(instance.keys() - schema["properties"].keys()):
            yield [*keys, key], f"{quoted(key)} is not a setting.{_hint(key, schema['properties'])}"
    elif "propertyNames" in error.absolute_schema_path:
        yield [*keys, instance], f"{quoted(instance)} is not a rule.{_hint(instance, schema['enum'])}"
    else:
        yield keys, printable(f"{'.'.join(keys) or 'the settings'}: {error.message}.")


def _hint(word: str, choices: Sequence[str]) -> str:
    return did_you_mean(nearest_name(word, choices, least_similarity=60)) or f" The choices are {', '.join(choices)}."


def _without(values: Any, keys: Sequence[str]) -> Any:
    if not keys or not isinstance(values, dict):
        return None
    kept = {key: _without(value, keys[1:]) if key == keys[0] else value for key, value in values.items()}
    return {key: value for key, value in kept.items() if value is not None or key != keys[0]}


def _read_settings(file: Path) -> Settings | None:
    """Gives None if the file is absent, or is a `pyproject.toml` that does not mention opgraph."""
    if not os.path.isfile(file):  # noqa: PTH113 - Path.is_file raises where it may not look
        return None
    import tomllib

    own, text = file.name == SETTINGS_FILES[0], ""
    try:
        text = file.read_text("utf-8-sig")
        values = tomllib.loads(text) if own or "opgraph" in text else {}
    except (OSError, ValueError) as error:
        return Settings(file.parent, {}, [printable(f"{file}: {error}.")]) if own or text else None
    if not own:
        tools = values.get("tool")
        if not isinstance(tools, dict) or "opgraph" not in tools:
            return None
        values = tools["opgraph"]
    return settings_from(values, printable(str(file)), file.parent)


class Configuration:
    """Reads each settings file once. Make a new one when any of them changes."""

    def __init__(self, editor: Sequence[Settings] = ()) -> None:
        """`editor` has the editor's settings for each workspace folder."""
        self._editor = editor
        self._by_folder: dict[Path, Settings] = {}

    @property
    def complaints(self) -> list[str]:
        """Gives the complaints about the settings that have been read so far."""
        sources = (*self._editor, *self._by_folder.values())
        return list(dict.fromkeys(complaint for source in sources for complaint in source.complaints))

    def for_file(self, path: Path | None) -> FileSettings:
        settings = FileSettings()
        for source in self._sources(path):
            settings = source.applied(path, settings)
        return settings

    def excludes(self, path: Path, is_folder: bool = False) -> bool:
        return any(source.excludes(path, is_folder) for source in self._sources(path))

    def honours_git(self, path: Path) -> bool:
        """Tells whether a search passes over the path if git ignores it. Any source of settings can turn that off."""
        return all(source.values.get("gitignore", True) for source in self._sources(path))

    def _sources(self, path: Path | None) -> list[Settings]:
        if path is None:
            return list(self._editor[:1])
        around = [source for source in self._editor if source.folder and path.is_relative_to(source.folder)]
        innermost = sorted(around, key=lambda source: len(str(source.folder)))[-1:]
        return [self._nearest(path.parent), *(innermost or self._editor[:1])]

    def _nearest(self, folder: Path) -> Settings:
        if folder not in self._by_folder:
            found = next(filter(None, (_read_settings(folder / name) for name in SETTINGS_FILES)), None)
            self._by_folder[folder] = found or (self._nearest(folder.parent) if folder.parent != folder else Settings())
        return self._by_folder[folder]
