"""From the error text of onnxruntime, TensorRT, OpenVINO or OpenCV to the statements that it means."""
