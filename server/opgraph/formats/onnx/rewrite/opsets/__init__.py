"""`--opset N`: converting a model to another version of the default operator set."""
