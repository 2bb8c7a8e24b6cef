"""The kinds of file that CNTK writes, told apart by content, and the dictionary that holds a model."""

from __future__ import annotations

import re
from itertools import islice

from opgraph.diagnostics import codes
from opgraph.errors import UnreadableError
from opgraph.formats.base.damage import path_to
from opgraph.formats.base.format import Bytes
from opgraph.formats.cntk.read.dictionary import Dictionary, read_dictionary
from opgraph.syntax.wire import WireError, walk

_VERSION_1 = "BCN\0".encode("utf-16-le")
_LARGE = b"ktnc"
_LARGE_HEADER = 8
_MODEL_KEYS = ("type", "version", "uid", "name", "root", "inputs", "primitive_functions", "state")
_CHECKPOINT_KEYS = ("Version", "Learners", "ExternalState", "DistributedState")
_KEYS = b"|".join(re.escape(bytes([len(key)]) + key.encode()) for key in (*_MODEL_KEYS, *_CHECKPOINT_KEYS))
# An entry of the dictionary: its key, and the version and type of its value.
_ENTRY = re.compile(rb"\x0a(?:" + _KEYS + rb")\x12[\x80-\xff]{0,5}[\0-\x7f]\x08[\x01\x02]\x10")
# The second entry is within reach, unless the first is long.
_DAMAGE_REACH = 96
_ENTRIES, _FIELDS_TRIED = 2, 8
# ZIP archives and pickles may hold a model as it is.
_WRAPPER = re.compile(rb"PK\x03\x04|\x80[\x02-\x05]")


def is_cntk_file(data: Bytes) -> bool:
    head = data[:_DAMAGE_REACH]
    if head.startswith(_VERSION_1):
        return True
    if _begins_dictionary(data):
        return True
    entry = _ENTRY.search(head)
    if entry is None or _WRAPPER.match(head):
        return False
    # Either damage or the header of a large model comes before the entry, or another message holds the dictionary.
    path = path_to(data, entry.start())
    return path is None or path[0] == _ENTRIES


def _begins_dictionary(data: Bytes) -> bool:
    """Looks for a model's entry among the first fields, passing over unknown ones as protobuf does."""
    try:
        entries = (record for record in islice(walk(data), _FIELDS_TRIED) if record.number == _ENTRIES)
        return any(_ENTRY.match(data[entry.value_start : entry.value_start + _DAMAGE_REACH]) for entry in entries)
    except WireError:
        return False


def model_dictionary(data: Bytes) -> Dictionary:
    """Raises UnreadableError for every other file of CNTK's."""
    if data[: len(_VERSION_1)] == _VERSION_1:
        raise UnreadableError(
            "This is a CNTK v1 (BrainScript) model, which opgraph does not read. "
            "Convert it with CNTK 2: cntk.load_model(OLD).save(NEW)."
        )
    start, end = 0, len(data)
    if data[: len(_LARGE)] == _LARGE:
        start, end = _LARGE_HEADER, _LARGE_HEADER + int.from_bytes(data[len(_LARGE) : _LARGE_HEADER], "little")
    if end > len(data):
        raise _damaged(f"{end - len(data):,} bytes of its graph are missing", truncated=True)
    try:
        dictionary = read_dictionary(data, start, end)
    except WireError as error:
        raise _damaged(str(error), error.truncated) from error
    if "Learners" in dictionary:
        raise UnreadableError(
            "This is a CNTK trainer checkpoint, which holds the learners' state but no graph. "
            "Open the model saved with it, which has the same name without `.ckp`."
        )
    for key, kind in (("root", str), ("inputs", list), ("primitive_functions", list)):
        if not isinstance(dictionary.get(key), kind):
            raise UnreadableError(f"This CNTK file holds no model: it has no '{key}'. It may have been cut short.")
    for key in ("version", "type", "uid"):
        if dictionary.get(key) is None:
            raise _damaged(f"it has no '{key}'", truncated=False)
    return dictionary


def _damaged(reason: str, truncated: bool) -> UnreadableError:
    advice = "Save or download it again."
    return UnreadableError(
        f"This CNTK file is {'cut short' if truncated else 'damaged'}: {reason}. {advice}", codes.SYNTAX
    )
