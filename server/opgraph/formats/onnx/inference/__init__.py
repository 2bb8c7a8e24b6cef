"""The types of a node's results: from a rule of ours, from its bodies, or else from onnx."""
