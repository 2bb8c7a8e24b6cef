"""onnx's own inference, for what no rule of ours decides."""
