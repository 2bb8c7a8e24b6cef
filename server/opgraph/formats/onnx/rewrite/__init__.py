"""Rewrites of an ONNX model. Each changes a `Draft` in place or raises RefusalError, and `run.py` applies them."""
