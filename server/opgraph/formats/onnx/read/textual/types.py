"""Types, such as `float[N,3]` and `seq(int64[])`."""

from __future__ import annotations

import re

from opgraph.formats.onnx.dtypes import BY_DTYPE, BY_KEYWORD
from opgraph.formats.onnx.read.textual.numbers import read_int
from opgraph.formats.onnx.read.textual.tokens import ParseError, Scanner
from opgraph.graph.dimensions import Dim, symbol
from opgraph.graph.types import Shape, TensorType
from opgraph.text.names import quoted
from opgraph.text.spans import Span

TYPE_WORDS = frozenset([*BY_KEYWORD, "seq", "map", "optional", "sparse_tensor", "opaque"])
TYPE_WORD = rf"(?:{'|'.join(sorted(TYPE_WORDS))})(?![A-Za-z0-9_])"
_NUMBERED_SHAPE = re.compile(r"\[[0-9]{1,18}+(?>, ?+[0-9]{1,18}+)*+\]")
_OTHER_SPELLINGS = {"int": "int64", "long": "int64", "half": "float16", "str": "string", "sequence": "seq"} | {
    dtype: element.keyword for dtype, element in BY_DTYPE.items()
}


def unknown_type(word: str, span: Span) -> ParseError:
    meant = word.lower() if word.lower() in TYPE_WORDS else _OTHER_SPELLINGS.get(word.lower())
    advice = f"Write {meant}." if meant else "Types look like float[N,3], int64 or seq(float[])."
    return ParseError(f"{quoted(word)} is not a type. {advice}", span)


def read_type(cursor: Scanner) -> TensorType:
    start = cursor.position
    word = cursor.word("a type")
    if word in BY_KEYWORD:
        return TensorType(BY_KEYWORD[word].dtype, _shape(cursor))
    if word not in TYPE_WORDS:
        raise unknown_type(word, cursor.since(start))
    cursor.expect("(")
    with cursor.nested():
        if word == "opaque":
            _skip_opaque_name(cursor)
            inner = TensorType()
        elif word == "sparse_tensor":
            inner = TensorType(_element_type(cursor), _shape(cursor))
        else:
            if word == "map":
                word = f"map:{_element_type(cursor)}"
                cursor.expect(",")
            inner = read_type(cursor)
    cursor.expect(")")
    return inner.replace(container=(word, *inner.container))


def as_declared(type_: TensorType) -> TensorType:
    """Some exporters write -1 for a dynamic axis, and runtimes take it so."""
    negative = {dim for dim in type_.shape or () if isinstance(dim, int) and dim < 0}
    if not negative:
        return type_
    return type_.replace(shape=tuple(None if dim in negative else dim for dim in type_.shape or ()))


def _element_type(cursor: Scanner) -> str:
    if cursor.peek_word() not in BY_KEYWORD:
        raise cursor.expected("an element type, such as float or int64")
    return BY_KEYWORD[cursor.word("an element type")].dtype


def _skip_opaque_name(cursor: Scanner) -> None:
    if not cursor.at(")"):
        cursor.word("the type's name")
        while cursor.take("."):
            cursor.word("the rest of the domain")
        if cursor.take(","):
            cursor.word("the type's name")


def _shape(cursor: Scanner) -> Shape | None:
    if numbers := cursor.take_match(_NUMBERED_SHAPE):
        return tuple(map(int, numbers[1:-1].split(",")))
    if not cursor.take("["):
        return ()
    if cursor.take("]"):
        return None
    dims = [_dim(cursor)]
    while cursor.take(","):
        dims.append(_dim(cursor))
    if cursor.at(("+", "-", "*", "/")):
        message = 'An expression of dimensions needs double quotes, as in "N+1".'
        raise ParseError(message, Span(cursor.position, cursor.position + 1))
    cursor.expect("]", "',' or ']'")
    return tuple(dims)


def _dim(cursor: Scanner) -> Dim:
    if cursor.take("?"):
        return None
    name = cursor.optional_name()
    if name is None:
        return read_int(cursor, "a dimension (a whole number, a name or ?)")
    return symbol(name) if name else None
