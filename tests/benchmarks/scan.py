"""Time `opgraph check` on large models beside a process that only reads their files, and measure its peak memory.

python -m tests.benchmarks.scan --megabytes 4096
"""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.large_model import MOST_MEGABYTES, OPGRAPH, measure, show

WIDTH = 2048
# The peer only copies from the page cache, so the start of our process alone takes about as long.
MOST_TIME = 5
READ = """
import sys
with open(sys.argv[1], "rb") as file:
    while file.read(3 * 2**20):
        pass
"""
# Linux counts a parent's memory towards the peak of its child, so this process imports no NumPy.
WRITE = """
import sys, numpy
layer = numpy.random.default_rng(0).normal(0, 0.02, int(sys.argv[3])).astype(sys.argv[2]).tobytes()
with open(sys.argv[1], "wb") as file:
    for _ in range(int(sys.argv[4])):
        file.write(layer)
"""
TYPES = {"float32": ("float", 4), "float16": ("float16", 2)}


def write_model(folder, dtype, megabytes):
    """Gives a stack of layers as a text, and the file that holds its weights."""
    keyword, width = TYPES[dtype]
    size, data, text = width * WIDTH**2, folder / "weights.bin", folder / "stack.onnxtxt"
    layers = megabytes * 2**20 // size
    measure(sys.executable, "-c", WRITE, data, dtype, str(WIDTH**2), str(layers))
    weights = ",\n".join(
        f'{keyword}[{WIDTH},{WIDTH}] w{i} = ["location": "{data.name}", "offset": "{i * size}"]' for i in range(layers)
    )
    nodes = "".join(f"x{i + 1} = MatMul (x{i}, w{i})\n" for i in range(layers))
    signature = f"stack ({keyword}[N,{WIDTH}] x0) => ({keyword}[N,{WIDTH}] x{layers})"
    text.write_text(f'<ir_version: 10, opset_import: ["" : 20]>\n{signature}\n<{weights}>\n{{\n{nodes}}}\n')
    return text, data


def compare(title, model, data, rounds):
    """Tells whether the check of a model is within the limits."""
    peer, _ = show(f"{title}, reading", [measure(sys.executable, "-c", READ, data) for _ in range(rounds)])
    show(f"{title}, check --no-scan", [measure(*OPGRAPH, "check", "--no-scan", model) for _ in range(rounds)])
    ours, megabytes = show(f"{title}, check", [measure(*OPGRAPH, "check", model) for _ in range(rounds)])
    print(f"{title}: check takes {ours / peer:.2f} of the CPU time of reading")
    return ours / peer <= MOST_TIME and megabytes <= MOST_MEGABYTES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=4096)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    verdicts = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for dtype in TYPES:
            text, data = write_model(folder, dtype, arguments.megabytes)
            verdicts.append(compare(f"{dtype}, external", text, data, arguments.rounds))
        # protobuf allows no more than 2 GB in one file.
        text, _ = write_model(folder, "float32", min(arguments.megabytes, 1920))
        binary = folder / "stack.onnx"
        measure(*OPGRAPH, "build", text, "-o", binary)
        verdicts.append(compare("float32, inline", binary, binary, arguments.rounds))
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
