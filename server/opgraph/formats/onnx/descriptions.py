"""The installed onnx's words on its operators.

Another process fetches them, since importing onnx stops every thread of a server for most of a second.
"""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from opgraph.formats.onnx.installed import native_schemas
from opgraph.interruption import checkpoint

if TYPE_CHECKING:
    from onnx.defs import OpSchema

_SECONDS_BETWEEN_CHECKPOINTS = 0.005


class Description(NamedTuple):
    text: str
    inputs: list[tuple[str, str]]
    """Each has its type, as the schema spells it, and its text."""
    outputs: list[tuple[str, str]]
    attributes: dict[str, tuple[object, str]]
    """Each has its default, or None, and its text."""


def description_of(domain: str, name: str, since: int) -> Description:
    fetching = _start_fetching()
    while not wait([fetching], _SECONDS_BETWEEN_CHECKPOINTS).done:
        checkpoint()
    return Description(*fetching.result()[_key(domain, name, since)])


def _key(domain: str, name: str, since: int) -> str:
    return f"{domain}.{name}-{since}"


@cache
def _start_fetching() -> Future[Mapping[str, Any]]:
    return ThreadPoolExecutor(1).submit(_fetch)


def _fetch() -> Mapping[str, Any]:
    # Without -P, modules would be looked for in the current folder, which may hold anything.
    command = [sys.executable, "-P", "-m", __name__]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True)
    descriptions: Mapping[str, Any] = json.loads(done.stdout)
    return descriptions


def _describe(native: OpSchema) -> Description:
    from onnx.helper import get_attribute_value

    attributes = {}
    for name, attribute in native.attributes.items():
        default = get_attribute_value(attribute.default_value) if attribute.default_value.type else None
        attributes[name] = (default, attribute.description)
    inputs = [(each.type_str, each.description) for each in native.inputs]
    outputs = [(each.type_str, each.description) for each in native.outputs]
    return Description(native.doc or "", inputs, outputs, attributes)


def _print_all() -> None:
    natives = (native for versions in native_schemas().values() for native in versions.values())
    descriptions = {_key(each.domain, each.name, each.since_version): _describe(each) for each in natives}
    print(json.dumps(descriptions, default=bytes.decode))


if __name__ == "__main__":
    _print_all()
