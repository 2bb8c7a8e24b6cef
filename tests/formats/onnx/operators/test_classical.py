"""The operators of ai.onnx.ml."""

import pytest

from tests.formats.onnx.operators.twins import ERROR, WARNING, assert_sound, assert_twins, faults, model_text
from tests.formats.onnx.runtime import model, run
from tests.support import analyse, type_of

X = "float[3, 2] x"
TWO, FOUR = "[1.0, 1.0]", "[1.0, 1.0, 1.0, 1.0]"


def node(operator, attributes, outputs="y", **changes):
    listed = ", ".join(f"{name} = {value}" for name, value in (attributes | changes).items())
    return f"{outputs} = ML.{operator}<{listed}>(x)"


@pytest.mark.parametrize(
    ("inputs", "body", "severity", "words"),
    [
        (
            "float[3, «4¦2»] x",
            f"y = ML.Scaler<scale = {TWO}, offset = {TWO}>(x)",
            ERROR,
            "but 'scale' has 2",
        ),
        (X, f"y = ML.Scaler<scale = {TWO}«¦, offset = {TWO}»>(x)", ERROR, "needs 'offset' with 2 values"),
        ("float«¦[3]» x", "y = ML.Scaler<scale = [1.0], offset = [1.0]>(x)", ERROR, "has rank 0"),
        ("«int64¦float»[3, 2] x", f"y = ML.Imputer<imputed_value_floats = {TWO}>(x)", ERROR, "is for float32"),
        (X, f"y = ML.Imputer<imputed_value_floats = «{FOUR}¦{TWO}»>(x)", WARNING, "has 4 values"),
        ("float[3, 2«, 2¦»] x", 'y = ML.Normalizer<norm = "L1">(x)', ERROR, "takes [samples, features]"),
        (f"{X}, int64[1] i = {{«2¦1»}}", "y = ML.ArrayFeatureExtractor(x, i)", ERROR, "selects feature 2"),
        (f"{X}, int64[«0¦2»] i = {{«¦0, 1»}}", "y = ML.ArrayFeatureExtractor(x, i)", ERROR, "selects no feature"),
        (X, "y = ML.FeatureVectorizer<inputdimensions = [2«¦, 2»]>(x, x)", ERROR, "needs 2 for 2 inputs"),
        (X, "y = ML.FeatureVectorizer<inputdimensions = [«3¦2»]>(x)", WARNING, "cut or padded to 3 features"),
        (f"{X}, float[«4¦3», 1] z", "y = ML.FeatureVectorizer<inputdimensions = [2, 1]>(x, z)", ERROR, "3 samples"),
        (X, 'y = ML.OneHotEncoder<cats_int64s = [1, 2]«, cats_strings = ["a"]¦»>(x)', ERROR, "together with"),
        (X, 'y = ML.OneHotEncoder<«cats_strings = ["a"]¦cats_int64s = [1]»>(x)', WARNING, "is for string"),
        ("int64[3] x", 'y = ML.CategoryMapper<cats_int64s = [1«, 2¦»], cats_strings = ["a"]>(x)', ERROR, "needs 1"),
        ("int64[3] x", f"y = ML.LabelEncoder<keys_int64s = [1«¦, 2»], values_floats = {TWO}>(x)", ERROR, "needs 1"),
        ("«float¦int64»[3] x", "y = ML.LabelEncoder<keys_int64s = [1], values_int64s = [1]>(x)", ERROR, "for int64"),
        (X, "y = ML.ZipMap<classlabels_int64s = [0, 1«, 2¦»]>(x)", ERROR, "has 3 labels"),
    ],
)
def test_preparing_features(inputs, body, severity, words):
    assert_twins(inputs, body, severity, words)


@pytest.mark.parametrize(
    ("default", "words"), [("«int64[1] {0}¦double[1] {0}»", "is int64"), ("double[«2] {0, 0}¦1] {0}»", "shape [1]")]
)
def test_a_label_encoder_of_tensors(default, words):
    body = f"y = ML.LabelEncoder<keys_int64s = [1], values_tensor = double[1] {{2}}, default_tensor = {default}>(x)"
    assert_twins("int64[3] x", body, ERROR, words, classical=4)


@pytest.mark.parametrize(
    ("body", "result"),
    [
        ("y = ai.onnx.ml.DictVectorizer<int64_vocabulary = [1, 2, 3]>(x)", "float32[1, 3]"),
        ('y = ai.onnx.ml.CastMap<cast_to = "TO_INT64", map_form = "SPARSE", max_map = 3>(x)', "int64[1, 3]"),
    ],
)
def test_a_map_becomes_one_row(body, result):
    text = model(body, "(map(int64, float) x) => (y)", '"" : 18, "ai.onnx.ml" : 3')
    assert str(type_of(analyse(text), "y")) == result
    assert run(text, x={1: 1.0})[0].shape == (1, 3)


def test_a_vocabulary_must_be_of_the_keys_type():
    body = 'y = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a"]>(x)'
    (finding,) = faults(model(body, "(map(int64, float) x) => (y)", '"" : 18, "ai.onnx.ml" : 3'))
    assert finding.message == "DictVectorizer needs 'int64_vocabulary' for the keys of 'x'."


LINEAR = {"coefficients": FOUR, "intercepts": TWO}
CLASSIFIER = LINEAR | {"classlabels_ints": [0, 1]}
KERNEL = {"kernel_params": [1.0, 0.0, 3.0], "rho": [0.0], "support_vectors": FOUR, "coefficients": TWO}
MACHINE = KERNEL | {"classlabels_ints": [0, 1], "vectors_per_class": [1, 1]}


@pytest.mark.parametrize(
    ("inputs", "body", "severity", "words"),
    [
        ("float[3, «5¦2»] x", node("LinearRegressor", LINEAR, targets=2), ERROR, "has 2 for each of 2 targets"),
        ("float[3, «1¦2»] x", node("LinearRegressor", LINEAR, targets=2), WARNING, "has 1 features"),
        (X, node("LinearRegressor", LINEAR, targets="«3¦2»"), ERROR, "do not divide among 3 targets"),
        (X, node("LinearRegressor", LINEAR, targets=2, intercepts="[«1¦0».0]"), WARNING, "needs 2 for 2 targets"),
        ("float[3, «5¦2»] x", node("LinearClassifier", CLASSIFIER, "c, y"), ERROR, "for each of 2 classes"),
        (X, node("LinearClassifier", CLASSIFIER, "y, s", classlabels_ints="[0«¦, 1»]"), ERROR, "needs 1 to go with"),
        (X, node("LinearClassifier", CLASSIFIER, "c, y", coefficients=TWO, intercepts="[0.0«, 0.0¦»]"), ERROR, "has 1"),
        ("float[3, «1¦2»] x", node("SVMRegressor", KERNEL, n_supports=2), ERROR, "each of 2 support vectors"),
        (X, node("SVMRegressor", KERNEL, n_supports=2, coefficients="[1.0«¦, 1.0»]"), ERROR, "needs 2"),
        (X, node("SVMRegressor", KERNEL, n_supports=2, kernel_params="[1.0, 0.0«¦, 3.0»]"), ERROR, "needs 3"),
        ("float[3, «4¦2»] x", node("SVMClassifier", MACHINE, "c, y"), ERROR, "has 4 features"),
        ("float[3, 2«, 1¦»] x", node("SVMClassifier", MACHINE, "c, y"), WARNING, "has rank 3"),
        (X, node("SVMClassifier", MACHINE, "c, y", vectors_per_class="[«2¦1, 1»]"), ERROR, "needs 2 for 2 classes"),
        (X, node("SVMClassifier", MACHINE, "c, y", coefficients="[1.0«¦, 1.0»]"), ERROR, "needs 2"),
        (X, node("SVMClassifier", MACHINE, "c, y", prob_a=[1.0], prob_b="[1.0«, 1.0¦»]"), ERROR, "'prob_b' has 2"),
    ],
)
def test_linear_models_and_machines(inputs, body, severity, words):
    assert_twins(inputs, body, severity, words)


TREE = {
    "nodes_treeids": [7, 7, 7, 7, 7],
    "nodes_nodeids": [0, 1, 2, 3, 4],
    "nodes_modes": '["BRANCH_LEQ", "BRANCH_LT", "LEAF", "LEAF", "LEAF"]',
    "nodes_featureids": [1, 0, 9, 9, 9],
    "nodes_values": [2.0] * 5,
    "nodes_truenodeids": [1, 2, 0, 0, 0],
    "nodes_falsenodeids": [4, 3, 0, 0, 0],
}
WEIGHTS = {"treeids": [7, 7, 7], "nodeids": [2, 3, 4], "ids": [0, 1, 0], "weights": [1.0] * 3}
REGRESSOR = TREE | {f"target_{name}": value for name, value in WEIGHTS.items()} | {"n_targets": 2}
FOREST = TREE | {f"class_{name}": value for name, value in WEIGHTS.items()} | {"classlabels_int64s": [0, 1, 2]}


@pytest.mark.parametrize(
    ("name", "value", "severity", "words"),
    [
        ("nodes_featureids", "[1, «2¦0», 9, 9, 9]", ERROR, "2 features, but node 1 of tree 7 splits on feature 2"),
        ("nodes_featureids", "[«-1¦1», 0, 0, 0, 0]", ERROR, "has -1 for node 0 of tree 7"),
        ("nodes_values", "[2.0, 2.0, 2.0, 2.0«¦, 2.0»]", ERROR, "has 4 values, but needs 5 for 5 nodes"),
        ("nodes_values", "[2.0, 2.0, 2.0, 2.0, 2.0«, 2.0¦»]", WARNING, "has 6 values"),
        ("nodes_missing_value_tracks_true", "[0«¦, 0, 0, 0, 0»]", WARNING, "has 1 value"),
        ("nodes_nodeids", "[0, 1, 2, «2¦3», 4]", ERROR, "node 2 of tree 7 more than once"),
        ("nodes_truenodeids", "[1, «8¦2», 0, 0, 0]", ERROR, "node 8 of tree 7, which does not exist"),
        ("nodes_truenodeids", "[1, «1¦2», 0, 0, 0]", ERROR, "from node 1 of tree 7 back to itself"),
        ("nodes_falsenodeids", "[4, «0¦3», 0, 0, 0]", ERROR, "back to node 0 of tree 7, which is above it"),
        ("nodes_truenodeids", "[«2¦1», 2, 0, 0, 0]", WARNING, "never lead to node 1 of tree 7"),
        ("nodes_modes", '["«LESS¦BRANCH_LT»", "BRANCH_LT", "LEAF", "LEAF", "LEAF"]', WARNING, "has 'LESS'"),
        ("target_nodeids", "[2, 3, «5¦4»]", ERROR, "node 5 of tree 7, which does not exist"),
        ("target_weights", "[1.0, 1.0«¦, 1.0»]", ERROR, "needs 3 for 3 weights"),
        ("target_ids", "[0, «2¦1», 0]", ERROR, "the targets are numbered from 0 to 1"),
        ("n_targets", "«0¦2»", ERROR, "at least 1"),
        ("base_values", "[1.0«¦, 1.0»]", WARNING, "needs 2 for 2 targets"),
    ],
)
def test_a_tree_is_checked_as_a_graph(name, value, severity, words):
    assert_twins(X, node("TreeEnsembleRegressor", REGRESSOR | {name: value}), severity, words)


def test_a_leaf_votes_for_a_class_that_has_a_label():
    body = node("TreeEnsembleClassifier", FOREST, "c, y", class_ids="[0, «3¦2», 1]")
    assert_twins(X, body, ERROR, "numbered from 0 to 2")


def test_two_branches_may_share_a_child():
    shared = {"nodes_truenodeids": [2, 2, 0, 0], "nodes_falsenodeids": [1, 3, 0, 0], "target_nodeids": [2, 3, 3]}
    lists = {"nodes_treeids": [7] * 4, "nodes_nodeids": [0, 1, 2, 3], "nodes_featureids": [0] * 4}
    tests = {"nodes_modes": '["BRANCH_EQ", "BRANCH_EQ", "LEAF", "LEAF"]', "nodes_values": [1.0] * 4}
    assert_sound(model_text(X, node("TreeEnsembleRegressor", REGRESSOR | shared | lists | tests)))


ENSEMBLE = {
    "n_targets": 2,
    "tree_roots": [0],
    "nodes_modes": "uint8[2] {0, 6}",
    "nodes_featureids": [1, 0],
    "nodes_splits": "float[2] {2, 2}",
    "nodes_truenodeids": [1, 0],
    "nodes_trueleafs": [0, 1],
    "nodes_falsenodeids": [2, 1],
    "nodes_falseleafs": [1, 1],
    "membership_values": "float[3] {1, 2, nan}",
    "leaf_targetids": [0, 1, 0],
    "leaf_weights": "float[3] {1, 1, 1}",
}


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("nodes_featureids", "[1, «2¦0»]", "node 1 splits on feature 2"),
        ("nodes_featureids", "[1«¦, 0»]", "needs 2 for 2 nodes"),
        ("nodes_truenodeids", "[«2¦1», 0]", "the nodes are numbered from 0 to 1"),
        ("nodes_falsenodeids", "[«3¦2», 1]", "the leaves are numbered from 0 to 2"),
        ("nodes_trueleafs", "[0, «0¦1»]", "from node 1 back to node 0"),
        ("tree_roots", "[«2¦0»]", "'tree_roots' has 2"),
        ("leaf_targetids", "[«2¦0», 1, 0]", "the targets are numbered"),
        ("leaf_weights", "float[«2] {1, 1}¦3] {1, 1, 1}»", "needs 3"),
        ("nodes_splits", "«double¦float»[2] {2, 2}", "is for float64"),
        ("nodes_modes", "uint8[2] {«6¦0», 6}", "has 1 set, but 2 nodes test one"),
        ("aggregate_function", "«4¦3»", "numbered from 0 to 3"),
        ("post_transform", "«5¦1»", "numbered from 0 to 4"),
    ],
)
def test_the_ensemble_of_opset_5(name, value, words):
    assert_twins(X, node("TreeEnsemble", ENSEMBLE | {name: value}), ERROR, words, classical=5)


def test_an_unknown_numbered_mode_is_a_warning():
    body = node("TreeEnsemble", ENSEMBLE, nodes_modes="uint8[2] {«7¦0», 6}")
    assert_twins(X, body, WARNING, "the modes are numbered from 0 to 6", classical=5)
