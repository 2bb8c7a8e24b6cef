"""ONNX's rules that span several statements."""
