"""ONNX as protobuf messages: textproto, JSON and binary."""
