"""How failures of probes become rules, and how makers' documents become tables."""

from itertools import product
from types import SimpleNamespace

from scripts.vendor_targets.learning import learn
from scripts.vendor_targets.providers import cuda_kernels, webgpu_kernels
from scripts.vendor_targets.tensorrt import release_in

TYPE, MODE, RANK = ("type", 0), ("attribute", "mode"), ("rank", 0)
PROBES = [
    SimpleNamespace(seed=seed, traits={TYPE: dtype, MODE: mode, RANK: rank})
    for seed, dtype, mode, rank in product("ab", ("int8", "int16", "float32"), ("edge", "wrap"), "1234")
]


def rules_if(fails):
    return learn([each for each in PROBES if fails(each)], [each for each in PROBES if not fails(each)])


def test_a_rule_has_just_the_conditions_that_matter():
    found = rules_if(lambda probe: probe.traits[MODE] == "wrap" and probe.traits[TYPE] != "float32")
    assert found == [{MODE: {"wrap"}, TYPE: {"int8", "int16"}}]


def test_failures_that_no_trait_explains_give_no_rule():
    assert rules_if(lambda probe: probe.seed == "a") == []


def test_a_few_failures_that_share_a_rare_trait_give_no_rule():
    rare = [SimpleNamespace(seed=seed, traits={TYPE: "int8", MODE: "omitted", RANK: "1"}) for seed in "abab"]
    assert learn(rare, PROBES) == []


def test_a_failure_that_one_rule_explains_does_not_widen_another():
    # The mode "reflect" was tried only with int8, which fails in any mode.
    unlucky = [SimpleNamespace(seed=seed, traits={TYPE: "int8", MODE: "reflect", RANK: "1"}) for seed in "ababab"]
    int8 = [each for each in PROBES if each.traits[TYPE] == "int8"] * 3
    wrapped = [each for each in PROBES if each.traits[MODE] == "wrap"]
    passed = [each for each in PROBES if each not in int8 + wrapped]
    assert learn(int8 + wrapped + unlucky, passed) == [{TYPE: {"int8"}}, {MODE: {"wrap"}}]


def test_lists_of_kernels():
    cuda = """## Operators implemented by CUDAExecutionProvider
|**Operator Domain:** *ai.onnx*||||
|Abs|*in* X:**T**|13+|**T** = tensor(float), seq(tensor(int8))<br/> **I** = tensor(int64)|
|||[6, 12]|**T** = tensor(float)|
## Operators implemented by DmlExecutionProvider
|Neg|*in* X:**T**|13+|**T** = tensor(float)|"""
    first = [13, 0, {"T": ["float", "seq(tensor(int8))"], "I": ["int64"]}]
    assert cuda_kernels(cuda) == {"Abs": [first, [6, 12, {"T": ["float"]}]]}
    webgpu = "| Gelu | ai.onnx(7-12,13); com.microsoft(1+) | |"
    assert webgpu_kernels(webgpu) == {"Gelu": [[7, 12, {}], [13, 13, {}]], "com.microsoft.Gelu": [[1, 0, {}]]}


def test_tensorrt_restrictions(capsys):
    version, release = release_in("""TensorRT 12.1 supports operators from the range of opset 9 to opset 25.
| Det | N |
| Squeeze | Y | FP32, BOOL | `axes` must be an initializer. It is slow on Sundays.""")
    rule = ["load", [["source", 1, ["live"]]], ["source", 1, ["constant"]]]
    squeeze = {"types": ["float32", "bool"], "typed": ["type", 0], "rules": [rule], "bounds": [], "one_rank": False}
    assert (version, release) == ("12.1", {"opsets": [9, 25], "operators": {"Squeeze": squeeze}})
    assert capsys.readouterr().out == "Not checked: Squeeze: It is slow on Sundays\n"
