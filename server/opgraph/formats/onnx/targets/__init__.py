"""The runtimes that ONNX models are deployed on. A target's module and table are loaded only when it is named."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import Protocol, cast

from opgraph.analysis.targets import Target

MODULES = {
    "onnxruntime": "runtime.cpu",
    "onnxruntime-web": "runtime.web",
    "onnxruntime-cuda": "vendors.providers",
    "onnxruntime-webgpu": "vendors.providers",
    "openvino": "vendors.probed",
    "opencv": "vendors.probed",
    "tensorrt": "vendors.tensorrt",
}
"""For each target's name, the module of this package that is its `Family`."""


class Family(Protocol):
    """The functions of a module that provides the targets of one name, or of several."""

    def versions(self, name: str) -> Sequence[str]:
        """Gives the known versions, oldest first."""

    def target(self, name: str, version: str) -> Target: ...


def family(name: str) -> Family:
    return cast(Family, import_module(f"{__name__}.{MODULES[name]}"))
