"""Learns from real releases of onnxruntime what they load, and measures how often opgraph agrees with them."""
