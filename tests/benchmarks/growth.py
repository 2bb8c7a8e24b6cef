"""How the cost of a whole check grows, in graphs that are extreme in one way each. Linear growth gives 10.

python -m tests.benchmarks.growth
"""

import time

from tests.extremes import GROWING
from tests.support import analyse, findings

SIZES = (10_000, 100_000)


def processor_seconds(text):
    began = time.process_time()
    findings(analyse(text))
    return time.process_time() - began


def main():
    for name, generate in GROWING.items():
        processor_seconds(generate(10))
        small, large = (min(processor_seconds(generate(size)) for _ in range(2)) for size in SIZES)
        print(f"{name}: {small:.2f} s at {SIZES[0]:,} nodes, {large:.2f} s at {SIZES[1]:,}, {large / small:.1f} times")


if __name__ == "__main__":
    main()
