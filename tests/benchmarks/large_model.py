"""Time `opgraph view` on a large binary beside a process that runs `onnx.load`, and measure its peak memory.

python tests/benchmarks/large_model.py --megabytes 1024
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

WIDTH = 1024
WEIGHT_BYTES = 4 * WIDTH * WIDTH
MOST_TIME = 0.6
MOST_MEGABYTES = 200
OPGRAPH = [sys.executable, "-m", "opgraph"]


def write_sources(folder, layers):
    """A stack of layers, as a text whose weights are all the same stretch of one file."""
    (folder / "weight.bin").write_bytes(os.urandom(WEIGHT_BYTES))
    weights = ",\n".join(f'float[{WIDTH},{WIDTH}] w{i} = ["location": "weight.bin"]' for i in range(layers))
    nodes = "".join(f"m{i} = MatMul (x{i}, w{i})\nx{i + 1} = Relu (m{i})\n" for i in range(layers))
    signature = f"stack (float[N,{WIDTH}] x0) => (float[N,{WIDTH}] x{layers})"
    text = folder / "stack.onnxtxt"
    text.write_text(f'<ir_version: 10, opset_import: ["" : 20]>\n{signature}\n<{weights}>\n{{\n{nodes}}}\n')
    return text


def measure(*command):
    """Seconds by the clock, seconds of CPU, and peak megabytes."""
    start = perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{command} failed")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes


def show(title, runs):
    clock, cpu, megabytes = (median(column) for column in zip(*runs, strict=True))
    print(f"{title}: {clock:.2f} s, {cpu:.2f} s of CPU, {megabytes:.0f} MB")
    return cpu, megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1024)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        text = write_sources(Path(folder), arguments.megabytes * 2**20 // WEIGHT_BYTES)
        model = text.with_suffix(".onnx")
        show("opgraph build", [measure(*OPGRAPH, "build", text, "-o", model)])
        load = [sys.executable, "-c", "import onnx, sys; onnx.load(sys.argv[1])", model]
        peer, _ = show("onnx.load", [measure(*load) for _ in range(arguments.rounds)])
        ours, megabytes = show("opgraph view", [measure(*OPGRAPH, "view", model) for _ in range(arguments.rounds)])
    print(f"view takes {ours / peer:.2f} of the CPU time of onnx.load")
    return int(ours / peer > MOST_TIME or megabytes > MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
