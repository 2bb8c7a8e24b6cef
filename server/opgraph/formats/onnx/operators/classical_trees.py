"""Tree ensembles. A forest may have a million nodes, so whole lists are compared before any node is looked at."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import compress
from math import isnan
from statistics import mode

from opgraph.formats.onnx.operators import CLASSICAL, define
from opgraph.formats.onnx.operators.classical_reading import (
    labels_of,
    length_of,
    list_of,
    missing,
    one_given,
    require_dtype,
    require_length,
    samples_of,
    wrong_length,
)
from opgraph.graph.dimensions import Dim, show_dim
from opgraph.graph.types import TensorType
from opgraph.operators.context import Results, RuleContext
from opgraph.shapes.axes import described, mismatch
from opgraph.shapes.errors import bad_attribute, known
from opgraph.shapes.requirements import AtLeast, require
from opgraph.shapes.tensors import ints_of
from opgraph.text.names import counted, quoted
from opgraph.text.wording import listed

_MODES = ("BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER", "LEAF")
_MEMBER_MODE = _MODES.index("BRANCH_MEMBER")
_AGGREGATE_FUNCTIONS, _POST_TRANSFORMS = 4, 5
_FALSE_CHILDREN, _TRUE_CHILDREN = "nodes_falsenodeids", "nodes_truenodeids"


@dataclass(slots=True)
class _Forest:
    """The trees as a graph. A node is its position in the `nodes_*` lists."""

    roots: Sequence[int]
    children: dict[str, dict[int, int]]
    """By the attribute that lists them, each node's child. Children that have no position are left out."""
    branches: Collection[int]
    """The nodes that test a feature."""
    name_of: Callable[[int], str]


def _require_parallel(ctx: RuleContext, names: Sequence[str], noun: str) -> int:
    """Checks lists that have a value for each node or weight, and gives the length that most of them have."""
    count = mode(length_of(ctx, name) for name in names)
    for name in names:
        require_length(ctx, name, count, f"for {counted(count, noun)}")
    return count


def _list_or_tensor(ctx: RuleContext, name: str) -> str:
    """Gives the name under which the node has some numbers: doubles are a tensor, with a name of its own."""
    tensor = f"{name}_as_tensor"
    return one_given(ctx, name, tensor) if length_of(ctx, tensor) else name


def _check_optional_lists(ctx: RuleContext, nodes: int, *, enforced: bool) -> None:
    for name in ("nodes_missing_value_tracks_true", _list_or_tensor(ctx, "nodes_hitrates")):
        if length_of(ctx, name) not in (0, nodes):
            with ctx.tolerated(not enforced):
                raise wrong_length(ctx, name, nodes, f"for {counted(nodes, 'node')}")


def _require_below(name: str, values: Collection[int], count: int, what: str) -> None:
    """Checks that each value is the index of one of `count` things, which `what` names."""
    for value in (min(values), max(values)) if values else ():
        if not 0 <= value < count:
            raise bad_attribute(name, f"has {value}, but {what} are numbered from 0 to {count - 1}")


def _reachable(ctx: RuleContext, forest: _Forest) -> Collection[int]:
    """Gives the nodes that some path from a root leads to, and reports a path that leads back."""
    entered = [*forest.roots, *(child for children in forest.children.values() for child in children.values())]
    if len(set(entered)) < len(entered):
        return _search_depth_first(ctx, forest)
    # No node has two ways in, so no path from a root can loop.
    reached: set[int] = set()
    level = forest.roots
    while level:
        reached.update(level)
        level = [each[node] for each in forest.children.values() for node in level if node in each]
    return reached


def _search_depth_first(ctx: RuleContext, forest: _Forest) -> Collection[int]:
    """Two branches may share a child: that is how LightGBM's converter tests for a set of categories."""
    reached: set[int] = set()
    path: set[int] = set()
    pending = [(root, False) for root in forest.roots]
    while pending:
        node, is_done = pending.pop()
        if is_done:
            path.remove(node)
        elif node not in reached:
            reached.add(node)
            path.add(node)
            pending.append((node, True))
            for name, children in forest.children.items():
                if (child := children.get(node)) in path:
                    # onnxruntime loads some loops of true branches, and hangs only on a sample that takes one.
                    loads = name == _TRUE_CHILDREN and child not in (0, node) and ctx.name != "TreeEnsemble"
                    with ctx.tolerated(loads):
                        back = "itself" if child == node else f"{forest.name_of(child)}, which is above it"
                        raise bad_attribute(name, f"leads from {forest.name_of(node)} back to {back}")
                    return ()
                if child is not None:
                    pending.append((child, False))
    return reached


def _check_forest(ctx: RuleContext, forest: _Forest, nodes: int) -> Dim:
    """Checks the paths through the trees and the features that they test, and gives the number of samples."""
    (samples, width), features = samples_of(ctx), list_of(ctx, "nodes_featureids")
    # onnx's reference takes a vector as one sample, and onnxruntime mostly refuses it.
    with ctx.tolerated():
        ctx.with_rank(0, 2)
    reached = _reachable(ctx, forest)
    tested = [node for node in forest.branches if node in reached]
    if tested:
        lowest, highest = min(tested, key=features.__getitem__), max(tested, key=features.__getitem__)
        if features[lowest] < 0:
            raise bad_attribute("nodes_featureids", f"has {features[lowest]} for {forest.name_of(lowest)}")
        if not require(AtLeast(width, features[highest] + 1)):
            fault = f"but {forest.name_of(highest)} splits on feature {features[highest]}, counted from 0"
            raise mismatch(f"{described(0, ctx.input(0))} has {show_dim(width)} features, {fault}.", 0)
    if 0 < len(reached) < nodes:
        stray = next(node for node in range(nodes) if node not in reached)
        ctx.tolerate(
            bad_attribute(_TRUE_CHILDREN, f"and {quoted(_FALSE_CHILDREN)} never lead to {forest.name_of(stray)}")
        )
    return samples


# Nodes that are known by a tree's id and their own


def _show_node(tree: int, node: int) -> str:
    return f"node {node} of tree {tree}"


def _positions(name: str, keys: Sequence[tuple[int, int]], position_of: dict[tuple[int, int], int]) -> list[int]:
    """Finds the nodes that the attribute `name` refers to."""
    try:
        return list(map(position_of.__getitem__, keys))
    except KeyError as error:
        raise bad_attribute(name, f"refers to {_show_node(*error.args[0])}, which does not exist") from None


def _check_modes(ctx: RuleContext) -> None:
    if unknown := set(list_of(ctx, "nodes_modes")).difference(_MODES):
        # Older versions of onnxruntime take any other word for BRANCH_NEQ.
        ctx.tolerate(bad_attribute("nodes_modes", f"has {quoted(min(unknown))}, but each must be {listed(_MODES)}"))


def _check_keyed_trees(ctx: RuleContext, prefix: str, columns: int, what: str) -> Dim:
    """Checks a classifier or regressor, and gives the number of samples. `prefix` starts its weights' attributes."""
    lists = ["nodes_treeids", "nodes_nodeids", "nodes_modes", "nodes_featureids", _TRUE_CHILDREN, _FALSE_CHILDREN]
    nodes = _require_parallel(ctx, [*lists, _list_or_tensor(ctx, "nodes_values")], "node")
    weight_lists = [f"{prefix}_treeids", f"{prefix}_nodeids", f"{prefix}_ids"]
    weights = _require_parallel(ctx, [*weight_lists, _list_or_tensor(ctx, f"{prefix}_weights")], "weight")
    _check_optional_lists(ctx, nodes, enforced=False)
    _check_modes(ctx)
    _require_below(f"{prefix}_ids", list_of(ctx, f"{prefix}_ids")[:weights], columns, what)

    trees = list_of(ctx, "nodes_treeids")[:nodes]
    keys = list(zip(trees, list_of(ctx, "nodes_nodeids"), strict=False))
    position_of = dict(zip(keys, range(nodes), strict=True))
    if len(position_of) < nodes:
        raise bad_attribute("nodes_nodeids", f"has {_show_node(*Counter(keys).most_common(1)[0][0])} more than once")
    is_branch = [each != "LEAF" for each in list_of(ctx, "nodes_modes")]
    branches = list(compress(range(nodes), is_branch))
    children = {}
    for name in (_FALSE_CHILDREN, _TRUE_CHILDREN):
        child_keys = list(compress(zip(trees, list_of(ctx, name), strict=False), is_branch))
        children[name] = dict(zip(branches, _positions(name, child_keys, position_of), strict=True))
    weighted = zip(list_of(ctx, f"{prefix}_treeids")[:weights], list_of(ctx, f"{prefix}_nodeids"), strict=False)
    _positions(f"{prefix}_nodeids", list(weighted), position_of)

    # A tree's root is the first of its nodes.
    roots = [node for node in range(nodes) if node == 0 or trees[node] != trees[node - 1]]
    return _check_forest(ctx, _Forest(roots, children, branches, lambda node: _show_node(*keys[node])), nodes)


def _check_base_values(ctx: RuleContext, allowed: Sequence[int], reason: str) -> None:
    name = _list_or_tensor(ctx, "base_values")
    if length_of(ctx, name) not in (0, *allowed):
        # Older versions of onnxruntime then leave them out.
        ctx.tolerate(wrong_length(ctx, name, allowed[0], reason))


@define("TreeEnsembleRegressor", domain=CLASSICAL, successor="TreeEnsemble")
def _regressor(ctx: RuleContext) -> TensorType:
    targets = _target_count(ctx)
    samples = _check_keyed_trees(ctx, "target", targets, "the targets")
    _check_base_values(ctx, [targets], f"for {counted(targets, 'target')}")
    return TensorType("float32", (samples, targets))


@define("TreeEnsembleClassifier", domain=CLASSICAL, successor="TreeEnsemble")
def _classifier(ctx: RuleContext) -> Results:
    labels = labels_of(ctx, "classlabels_int64s")
    samples = _check_keyed_trees(ctx, "class", labels.classes, f"the classes of {quoted(labels.attribute)}")
    allowed = [labels.classes] if labels.classes > 2 else [labels.classes, 1, 2]
    _check_base_values(ctx, allowed, f"to go with {quoted(labels.attribute)}")
    if ctx.version >= 3:
        one_given(ctx, "classlabels_int64s", "classlabels_strings")
    return [TensorType(labels.dtype, (samples,)), TensorType("float32", (samples, labels.classes))]


def _target_count(ctx: RuleContext) -> int:
    if ctx.attribute("n_targets") is None:
        raise missing(ctx, "n_targets")
    return ctx.positive("n_targets")


# Branches and leaves that are known by their positions


def _check_numbered_modes(ctx: RuleContext) -> None:
    """The values of a long tensor are not read, so only the modes of a small ensemble are checked."""
    tensor = known(ctx.attribute("nodes_modes"))
    if tensor.dtype not in ("uint8", None):
        raise bad_attribute("nodes_modes", f"is {tensor.dtype}, but must be uint8")
    modes = ints_of(tensor) or ()
    # onnxruntime has further modes for its own use.
    with ctx.tolerated():
        _require_below("nodes_modes", modes, _MEMBER_MODE + 1, "the modes")
    if tests := modes.count(_MEMBER_MODE):
        if not length_of(ctx, "membership_values"):
            raise missing(ctx, "membership_values", reason="for its nodes of mode 6, BRANCH_MEMBER")
        if values := ctx.attribute("membership_values").values:
            # NaN ends each set, but may be left out after the last. An unknown element is a NaN.
            ends = [not isinstance(value, int | float) or isnan(value) for value in values]
            if (sets := sum(ends[:-1]) + 1) < tests:
                raise bad_attribute("membership_values", f"has {counted(sets, 'set')}, but {tests} nodes test one")


@define("TreeEnsemble", domain=CLASSICAL)
def _tree_ensemble(ctx: RuleContext) -> TensorType:
    targets = _target_count(ctx)
    lists = ["nodes_featureids", _TRUE_CHILDREN, _FALSE_CHILDREN, "nodes_trueleafs", "nodes_falseleafs"]
    nodes, leaves = mode(length_of(ctx, name) for name in lists), length_of(ctx, "leaf_targetids")
    for name in (*lists, "nodes_modes", "nodes_splits"):
        if length_of(ctx, name) != nodes:
            raise wrong_length(ctx, name, nodes, f"for {counted(nodes, 'node')}")
    if length_of(ctx, "leaf_weights") != leaves:
        raise wrong_length(ctx, "leaf_weights", leaves, "to go with 'leaf_targetids'")
    _check_optional_lists(ctx, nodes, enforced=True)
    for name in ("nodes_splits", "leaf_weights", "membership_values"):
        if length_of(ctx, name):
            require_dtype(ctx, ctx.attribute(name).dtype, name)
    _check_numbered_modes(ctx)
    _require_below("aggregate_function", [ctx.integer("aggregate_function", 1)], _AGGREGATE_FUNCTIONS, "the functions")
    _require_below("post_transform", [ctx.integer("post_transform", 0)], _POST_TRANSFORMS, "the transforms")
    _require_below("leaf_targetids", list_of(ctx, "leaf_targetids"), targets, "the targets")
    _require_below("tree_roots", list_of(ctx, "tree_roots"), nodes, "the nodes")

    children = {}
    for name, flags in ((_FALSE_CHILDREN, "nodes_falseleafs"), (_TRUE_CHILDREN, "nodes_trueleafs")):
        ids, is_leaf = list_of(ctx, name), list_of(ctx, flags)
        children[name] = {node: child for node, child in enumerate(ids) if not is_leaf[node]}
        _require_below(name, list(compress(ids, is_leaf)), leaves, "the leaves")
        _require_below(name, children[name].values(), nodes, "the nodes")
    forest = _Forest(list_of(ctx, "tree_roots"), children, range(nodes), lambda node: f"node {node}")
    samples = _check_forest(ctx, forest, nodes)
    return TensorType(ctx.input(0).dtype, (samples, targets))
