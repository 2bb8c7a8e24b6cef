"""ONNX's textual syntax, read with positions and past its errors."""
