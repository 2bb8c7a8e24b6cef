"""Adds a release of one of onnxruntime's providers to its table in schemas/targets/, from its list of kernels.

    python -m scripts.vendor_targets.providers cuda 1.29 onnxruntime/docs/OperatorKernels.md
    python -m scripts.vendor_targets.providers webgpu 1.31 node_modules/onnxruntime-web/docs/webgpu-operators.md

A release is, for each operator, a list of the fields of `Kernel`.
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path

from opgraph.graph.operations import qualified_name
from scripts.vendor_targets.tables import add_release, rows_of

# onnxruntime puts nodes into this domain itself, after it has chosen their provider.
_INTERNAL_DOMAIN = "com.ms.internal.nhwc"


def _operator(domain, name):
    return qualified_name("" if domain == "ai.onnx" else domain, name)


def _versions(text):
    """Reads `13+`, `13`, `[6, 12]` or `6-12`. The last version of an open range is 0."""
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    return [numbers[0], 0 if text.endswith("+") else numbers[-1]]


def cuda_kernels(document):
    section = document.partition("## Operators implemented by CUDAExecutionProvider")[2].partition("\n## ")[0]
    kernels, domain, name = defaultdict(list), "", ""
    for first, _, versions, types, *_ in rows_of(section, 4):
        if heading := re.search(r"Operator Domain:\*\* \*(.*)\*", first):
            domain = heading[1]
        elif re.search(r"\d", versions) and domain != _INTERNAL_DOMAIN:
            name = first or name
            by_variable = {
                variable: [re.sub(r"^tensor\((\w+)\)$", r"\1", each) for each in listed.strip().split(", ")]
                for variable, listed in re.findall(r"\*\*(\w+)\*\* = ([^<]*)", types)
            }
            kernels[_operator(domain, name)].append([*_versions(versions), by_variable])
    return kernels


def webgpu_kernels(document):
    """The document gives no types."""
    kernels = defaultdict(list)
    for name, opsets, *_ in rows_of(document, 2):
        for domain, ranges in re.findall(r"([\w.]+)\(([^)]*)\)", opsets):
            if domain != _INTERNAL_DOMAIN:
                kernels[_operator(domain, name)] += [[*_versions(each), {}] for each in ranges.split(",")]
    return kernels


def main():
    readers = {"cuda": cuda_kernels, "webgpu": webgpu_kernels}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("provider", choices=readers)
    parser.add_argument("version", help="onnxruntime's minor version, which the table of its CPU kernels must have")
    parser.add_argument("document", type=Path)
    arguments = parser.parse_args()
    kernels = readers[arguments.provider](arguments.document.read_text(encoding="utf-8"))
    if not kernels:
        raise SystemExit(f"{arguments.document} lists no kernels of this provider.")
    add_release(f"onnxruntime-{arguments.provider}", arguments.version, kernels)
    print(f"{len(kernels)} operators")


if __name__ == "__main__":
    main()
