"""The time to read, infer and check a text GraphDef, as a ratio to protobuf's `text_format.Parse` alone.

python -m tests.benchmarks.tensorflow_open [GRAPH.pbtxt]
"""

import argparse
import time
from pathlib import Path

from tests.formats.tensorflow.binaries import parsed, printed
from tests.formats.tensorflow.graphs import convolution_chain
from tests.support import analyse, findings

ROUNDS = 7
TARGET = 0.5


def processor_seconds(action):
    began = time.process_time()
    action()
    return time.process_time() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", nargs="?", type=Path, help="without one, a chain of 400 convolutions is generated")
    path = parser.parse_args().graph
    text = path.read_text() if path else printed(convolution_chain(400))
    rounds = [
        (
            processor_seconds(lambda: findings(analyse(text))),
            processor_seconds(lambda: parsed(text)),
        )
        for _ in range(ROUNDS)
    ]
    ours, theirs = map(min, zip(*rounds, strict=True))
    print(
        f"opgraph {ours * 1000:.0f} ms, text_format.Parse {theirs * 1000:.0f} ms: {ours / theirs:.2f} (target {TARGET})"
    )
    print(f"The first time, with imports and tables: {rounds[0][0] * 1000:.0f} ms")
    return ours / theirs > TARGET


if __name__ == "__main__":
    raise SystemExit(main())
