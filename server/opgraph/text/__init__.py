"""An edited document: spans, lines and position encodings."""
