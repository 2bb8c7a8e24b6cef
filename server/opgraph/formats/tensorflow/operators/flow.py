"""TensorFlow 1's control flow: Switch and Merge, and the frames of loops."""

from __future__ import annotations

from functools import reduce

from opgraph.formats.tensorflow.dtypes import UNTAKEN
from opgraph.formats.tensorflow.operators.site import SCALAR, Rules, Site
from opgraph.graph.types import TensorType
from opgraph.shapes.geometry import Geometry
from opgraph.shapes.joining import join

rule = Rules()


@rule("Enter RefEnter Exit RefExit NextIteration RefNextIteration")
def passed_on(site: Site) -> TensorType:
    return site[0]


@rule("StackPush StackPushV2")
def pushed(site: Site) -> TensorType:
    return site[1]


@rule("Switch RefSwitch")
def switch(site: Site) -> list[TensorType]:
    """Result 0 is for a false predicate."""
    site.ranked(1, 0)
    site.app.geometry = Geometry(inputs=(0,))
    truth = site.number(1)
    return [site[0].replace(container=(UNTAKEN,)) if truth == 1 - port else site[0] for port in (0, 1)]


@rule("Merge RefMerge")
def merge(site: Site) -> list[TensorType]:
    """What comes round a loop is known only as it is declared."""
    arriving = [i for i in range(len(site.inputs)) if UNTAKEN not in site.app.input(i).container]
    site.app.geometry, site.app.trusts_declared = Geometry(), True
    tensors = [site[i].replace(container=(), dtype=site.dtype) for i in arriving or range(len(site.inputs))]
    merged = reduce(join, tensors)
    return [merged if arriving else merged.replace(container=(UNTAKEN,)), SCALAR]
