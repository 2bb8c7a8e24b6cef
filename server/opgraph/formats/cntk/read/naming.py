"""Names for a listing. CNTK's own are optional and repeat freely, and its uids change each time a script runs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

_STEMS = {"parameter": "param", "constant": "const", "placeholder": "arg"}


class Unnamed(NamedTuple):
    uid: str
    name: str
    """The stored one; may be empty."""
    kind: str
    """Its role, or the operator that computes it."""


def choose_names(variables: Sequence[Unnamed]) -> dict[str, str]:
    """Gives each uid a name. Repeats of a name are numbered, stepping over every stored name."""
    stored = {variable.name for variable in variables}
    taken: set[str] = set()
    counts = Counter[str]()
    names: dict[str, str] = {}
    for uid, name, kind in variables:
        if uid in names:
            continue
        if not name or name in taken:
            stem = f"{name}_" if name else _stem(kind)
            counts[stem] = counts[stem] or int(bool(name))
            while name in stored or name in taken:
                counts[stem] += 1
                name = f"{stem}{counts[stem]}"
        taken.add(name)
        names[uid] = name
    return names


def _stem(kind: str) -> str:
    """Gives `times` for Times, and `slice` for Sequence::Slice."""
    word = re.sub(r"[^A-Za-z]", "", kind.rpartition(":")[2].removesuffix("Op"))
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", "_", word)
    return _STEMS.get(kind) or words.lower() or "value"
