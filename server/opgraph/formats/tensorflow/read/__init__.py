"""Recognises a TensorFlow file, and reads it into a model."""
