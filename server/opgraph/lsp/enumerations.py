"""Values of the protocol's enumerations that are newer than this server."""

from __future__ import annotations

from enum import Enum
from typing import TYPE_CHECKING

from lsprotocol import types

if TYPE_CHECKING:
    from cattrs import Converter


def admit_unknown_values(converter: Converter) -> None:
    """Keep such a value as it was sent, so that it matches nothing here and is echoed unchanged.

    The specification asks for that, but lsprotocol would refuse the whole message.
    """
    for type_ in types.ALL_TYPES_MAP.values():
        if isinstance(type_, type) and issubclass(type_, Enum):
            converter.register_structure_hook(type_, _member_or_value)
            converter.register_unstructure_hook(type_, _plain_value)


def _member_or_value(value: object, enumeration: type[Enum]) -> object:
    try:
        return enumeration(value)
    except ValueError:
        return value


def _plain_value(member: object) -> object:
    return member.value if isinstance(member, Enum) else member
