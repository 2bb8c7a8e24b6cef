"""Operators on text. onnx's own inference gives their shapes."""

from __future__ import annotations

from opgraph.formats.onnx.operators import define
from opgraph.operators.table import one_of

define("StringNormalizer", choices={"case_change_action": one_of("LOWER UPPER NONE")})
define("TfIdfVectorizer", choices={"mode": one_of("TF IDF TFIDF")})
