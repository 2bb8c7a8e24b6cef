"""The kinds of file that CNTK writes, told apart by content, and the dictionary that holds a model."""

from __future__ import annotations

import re

from opgraph.formats.cntk.dictionary import Dictionary, read_dictionary
from opgraph.formats.format import Bytes, UnreadableError
from opgraph.syntax.wire import WireError

_VERSION_1 = "BCN\0".encode("utf-16-le")
_LARGE = b"ktnc"
_LARGE_HEADER = 8
_MODEL_KEYS = ("type", "version", "uid", "name", "root", "inputs", "primitive_functions", "state")
_CHECKPOINT_KEYS = ("Version", "Learners", "ExternalState", "DistributedState")
_KEYS = b"|".join(re.escape(bytes([len(key)]) + key.encode()) for key in (*_MODEL_KEYS, *_CHECKPOINT_KEYS))
# The dictionary's version, then whichever entry comes first: its key, and the version and type of its value.
_DICTIONARY = re.compile(
    rb"\x08[\x01\x02]\x12[\x80-\xff]{0,5}[\0-\x7f]\x0a(?:"
    + _KEYS
    + rb")\x12[\x80-\xff]{0,5}[\0-\x7f]\x08[\x01\x02]\x10"
)


def is_cntk_file(data: Bytes) -> bool:
    head = data[:80]
    return head.startswith(_VERSION_1) or bool(_DICTIONARY.match(head, _LARGE_HEADER * head.startswith(_LARGE)))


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
    return dictionary


def _damaged(reason: str, truncated: bool) -> UnreadableError:
    advice = "Save or download it again."
    return UnreadableError(f"This CNTK file is {'cut short' if truncated else 'damaged'}: {reason}. {advice}", "syntax")
