"""Shows a binary model as text: ONNX's textual syntax, or as near to it as the framework allows."""

from opgraph.formats.base.listing.printer import list_model
from opgraph.formats.base.listing.spelling import Spelling

__all__ = ["Spelling", "list_model"]
