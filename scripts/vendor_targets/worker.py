"""Loads and runs models in one runtime. It runs in that runtime's scratch environment, so it imports nothing of ours.

Requests and answers are pickled. It announces each step before it takes it, so that a crash can be laid at that step.
"""

import os
import pickle
import signal
import sys

import numpy as np

_MOST_SECONDS = 30


class OpenVino:
    def __init__(self):
        import openvino

        self.openvino, self.core = openvino, openvino.Core()

    def read(self, jobs):
        self.models = [self.core.read_model(job["model"]) for job in jobs]

    def prepare(self, jobs):
        """Compiles the models side by side as one, since a compilation takes 30 ms however small its model is."""
        whole = self.models[0]
        if len(jobs) > 1:
            results = [result for model in self.models for result in model.get_results()]
            whole = self.openvino.Model(results, [each for model in self.models for each in model.get_parameters()])
        # On some processors it would compute in bfloat16, whose noise would pass for wrong results.
        self.compiled = self.core.compile_model(whole, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})

    def run(self, jobs):
        request = self.compiled.create_infer_request()
        arrays = [array for job in jobs for array in job["feeds"].values()]
        for index, (port, array) in enumerate(zip(self.compiled.inputs, arrays, strict=True)):
            if port.element_type == self.openvino.Type.bf16:
                bits = (array.view(np.uint32) >> 16).astype(np.uint16)
                request.set_input_tensor(index, self.openvino.Tensor(np.array(bits), array.shape, port.element_type))
            else:
                request.set_input_tensor(index, self.openvino.Tensor(array))
        request.infer()
        results = (np.array(tensor.data) for tensor in request.output_tensors)
        return [[next(results) for _ in job["outputs"]] for job in jobs]


class OpenCv:
    def __init__(self):
        import cv2

        self.cv2 = cv2
        cv2.setNumThreads(1)

    def read(self, jobs):
        (job,) = jobs
        self.net = self.cv2.dnn.readNetFromONNX(np.frombuffer(job["model"], np.uint8))

    def prepare(self, jobs):
        """It prepares its layers when it is given an input, and only then refuses most of what it lacks."""
        for name, array in jobs[0]["feeds"].items():
            self.net.setInput(self.cv2.Mat(array, wrap_channels=False) if array.ndim else array, name)

    def run(self, jobs):
        return [[np.array(each) for each in self.net.forward(jobs[0]["outputs"])]]


class OnnxRuntime:
    """It tells which probes are sound, and what they should compute."""

    def __init__(self):
        import onnxruntime

        self.session_class = onnxruntime.InferenceSession
        self.options = onnxruntime.SessionOptions()
        self.options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self.options.intra_op_num_threads = 1

    def read(self, jobs):
        (job,) = jobs
        self.session = self.session_class(job["model"], self.options)

    def prepare(self, jobs):
        pass

    def run(self, jobs):
        return [self.session.run(jobs[0]["outputs"], jobs[0]["feeds"])]


def main(name):
    # The runtimes print to standard output, so the answers take a copy of it, and the prints go to standard error.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def answer(kind, value):
        pickle.dump((kind, value), answers)
        answers.flush()

    runtime = {"openvino": OpenVino, "opencv": OpenCv, "onnxruntime": OnnxRuntime}[name]()
    while sys.stdin.buffer.peek(1):
        jobs, steps = pickle.load(sys.stdin.buffer)
        # A runtime that hangs is ended by the alarm, and so counts as one that crashed.
        signal.alarm(_MOST_SECONDS)
        try:
            for step in steps:
                answer("step", step)
                results = getattr(runtime, step)(jobs)
        except Exception as error:
            answer("refused", f"{type(error).__name__}: {error}")
        else:
            answer("done", results)
        signal.alarm(0)


if __name__ == "__main__":
    main(sys.argv[1])
