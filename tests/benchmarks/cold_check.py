"""Time a whole `opgraph check` process against a whole Python process that loads the model and infers its shapes.

python -m tests.benchmarks.cold_check MODEL.onnx...
"""

import subprocess
import sys
from pathlib import Path
from statistics import median
from time import perf_counter

ROUNDS = 7
PEER = """
import onnx, sys
onnx.shape_inference.infer_shapes(onnx.load(sys.argv[1], load_external_data=False), data_prop=True)
"""


def seconds(*arguments):
    start = perf_counter()
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    if done.stderr:
        sys.exit(done.stderr)
    return perf_counter() - start


if __name__ == "__main__":
    for path in sys.argv[1:]:
        rounds = [(seconds("-m", "opgraph", "check", path), seconds("-c", PEER, path)) for _ in range(ROUNDS)]
        ours, ratio = median(ours for ours, _ in rounds), median(ours / peer for ours, peer in rounds)
        print(f"{Path(path).name}: {ours:.2f} s, {ratio:.2f} of onnx's time")
