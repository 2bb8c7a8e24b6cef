"""The table for the installed onnxruntime, against that runtime."""

from contextlib import closing
from itertools import islice

import onnxruntime
import pytest

from opgraph.formats.onnx.targets.runtime.releases import releases
from scripts.onnxruntime_targets.agreement import compare
from scripts.onnxruntime_targets.generate import generate
from scripts.onnxruntime_targets.limitations import limitations_of
from scripts.onnxruntime_targets.runtimes import python_runtime
from scripts.onnxruntime_targets.samples import own_samples

VERSION = ".".join(onnxruntime.__version__.split(".")[:2])

pytestmark = pytest.mark.skipif(VERSION not in releases(), reason="the table does not have the installed onnxruntime")


@pytest.fixture(scope="module")
def runtime():
    with closing(python_runtime()) as started:
        yield started


def test_verdicts_on_generated_models(runtime):
    tally = compare(islice(generate(own_samples(), seed=0), 400), runtime, f"onnxruntime@{VERSION}")
    assert min(tally.sound, tally.refused) > 50
    assert len(tally.false_refusals) <= 0.01 * tally.sound, [message for _, message in tally.false_refusals]
    assert len(tally.missed) <= 0.03 * tally.refused, [message for _, message in tally.missed]


def test_limitations(runtime):
    release = releases()[VERSION]
    assert limitations_of(runtime, release.opsets[""]) == release.limitations
