"""Recognises an ONNX file, and reads it into a model."""
