"""Tensor data: the element types, references to stored bytes, and the one reader of their values."""
