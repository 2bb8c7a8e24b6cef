"""Editing and completion in TensorFlow's textproto."""
