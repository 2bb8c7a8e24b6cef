"""onnxruntime: how each release loads a model on the CPU, and what it refuses at the first run."""
