"""The commonest operators of Theano and its successors, by the name before the braces."""

from __future__ import annotations

from opgraph.operators.table import OperatorTable

OPERATORS = OperatorTable(__name__)
define = OPERATORS.define
