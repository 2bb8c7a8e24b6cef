"""The targets other than onnxruntime on the CPU: OpenVINO, OpenCV, TensorRT, and the providers for GPUs."""
