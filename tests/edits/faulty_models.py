"""Random sound models, each with a twin that has one fault. Most faults change a list of steps, in any format."""

import re
from copy import deepcopy
from dataclasses import dataclass, field

from tests.formats.mxnet import symbols
from tests.formats.tensorflow import graphs
from tests.support import HEADER

# Alike on purpose, so that a lost or mistyped name has neighbours.
NAMES = ["hidden", "hidden1", "hidden2", "hidden3", "hidder", "gate", "gates", "q_proj", "k_proj", "scaled", "p", "q"]
LOOKALIKES = ["Silu", "Relu6", "CRelu", "Sinc", "Tanhh2", "Add3", "Mull1", "Neq", "Geluu6", "Sun", "LogSigmoid"]
_RESULT_NAMES = {"Relu": "activations", "LeakyRelu": "activations", "Add": "z", "Mul": "z"}


@dataclass
class Step:
    result: str
    operator: str
    inputs: list[str]
    attributes: dict[str, float] = field(default_factory=dict)
    label: str = ""
    ports: list[str] = field(default_factory=list)
    """How a TensorFlow function would name the result that each input takes."""


def random_steps(rng):
    """They compute `output` from `source` and `extra`, and every one counts."""
    steps, known = [], ["source", "extra"]
    for name in rng.sample(NAMES, rng.randint(4, 7)):
        operator = rng.choice(["Relu", "Sigmoid", "Tanh", "Neg", "Sin", "LeakyRelu", "Add", "Mul"])
        inputs = rng.choices(known, k=2 if operator in ("Add", "Mul") else 1)
        steps.append(Step(name, operator, inputs, {"alpha": 0.5} if operator == "LeakyRelu" else {}))
        known.append(name)
    unread = [name for name in known if not any(name in step.inputs for step in steps)]
    total = known[-1]
    for number, name in enumerate(unread):
        steps.append(Step(f"total{number}", "Add", [total, name]))
        total = steps[-1].result
    steps.append(Step("output", "Neg", [total]))
    ports = {step.result: f":{_RESULT_NAMES.get(step.operator, 'y')}:0" for step in steps}
    for step in steps:
        step.ports = [ports.get(name, "") for name in step.inputs]
    return steps


def mistyped(rng, word):
    at = rng.randrange(len(word))
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    slips = [head + tail, head + letter * 2 + tail, head + tail[:1] + letter + tail[1:], word.swapcase(), word + "0"]
    return rng.choice([slip for slip in slips if slip not in ("", word) and slip[0].isalpha()])


def misspell_use(rng, steps):
    inputs = rng.choice(steps).inputs
    inputs[0] = mistyped(rng, inputs[0])


def misspell_result(rng, steps):
    step = rng.choice(steps)
    step.result = mistyped(rng, step.result)


def misspell_output(rng, steps):
    steps[-1].result = mistyped(rng, "output")


def lose_step(rng, steps):
    steps.remove(rng.choice(steps))


def read_own_result(rng, steps):
    step = rng.choice(steps)
    step.inputs[0] = step.result


def misspell_operator(rng, steps):
    step = rng.choice(steps)
    step.operator = mistyped(rng, step.operator)


def use_foreign_operator(rng, steps):
    rng.choice(steps).operator = rng.choice(LOOKALIKES)


def misspell_attribute(rng, steps):
    for step in steps:
        step.attributes = {mistyped(rng, name): value for name, value in step.attributes.items()}


def reuse_name(rng, steps):
    """As one does in Python: a result takes the name of a value that nothing below reads."""
    index = rng.randrange(1, len(steps))
    read_later = {name for step in steps[index + 1 :] for name in step.inputs}
    free = [step.result for step in steps[:index] if step.result not in read_later]
    old, new = steps[index].result, rng.choice(free or [steps[index].result])
    if old == "output":
        old, new = new, old
    for step in steps:
        step.result = new if step.result == old else step.result
        step.inputs = [new if name == old else name for name in step.inputs]


def shuffle(rng, steps):
    rng.shuffle(steps)


def repeat_label(rng, steps):
    for step in rng.sample(steps, 2):
        step.label = "twice"


def add_dead_steps(rng, steps):
    steps[-1:-1] = [Step("idle", "Tanh", ["source"], ports=[""]), Step("idler", "Neg", ["idle"], ports=[":y:0"])]


FAULTS = [
    *(misspell_use, misspell_result, misspell_output, lose_step, read_own_result, misspell_operator),
    *(use_foreign_operator, misspell_attribute, reuse_name, shuffle, repeat_label, add_dead_steps),
]


def sound_and_faulty(rng, fault):
    sound = random_steps(rng)
    faulty = deepcopy(sound)
    fault(rng, faulty)
    if fault is use_foreign_operator or fault is lose_step:
        # Nothing in the faulty model tells what it should compute, so no fix can be sure.
        return None, faulty
    return sound, faulty


def _onnx_line(step):
    label = f"[{step.label}] " if step.label else ""
    attributes = "".join(f"<{name} = {value}> " for name, value in step.attributes.items())
    return f"  {label}{step.result} = {step.operator} {attributes}({', '.join(step.inputs)})\n"


def onnx_model(steps, place):
    """The steps stand at the top level, in a function, in a branch, or half in a branch and half around it."""
    lines = [_onnx_line(step) for step in steps]
    inputs = "bool choice, float[3] source, float[3] extra"
    if place == "top":
        return f"{HEADER}main ({inputs}) => (float[3] output) {{\n{''.join(lines)}}}\n"
    start = f"{HEADER}main ({inputs}) => (float[3] answer) {{\n"
    if place == "function":
        function = f'<domain: "local", opset_import: ["" : 20]>\nF (source, extra) => (output) {{\n{"".join(lines)}}}\n'
        return f"{start}  answer = local.F (source, extra)\n}}\n{function}"
    outside = len(lines) // 2 if place == "both" and steps[-1].result.lower().startswith("o") else 0
    return (
        f"{start}{''.join(lines[:outside])}"
        f"  answer = If (choice) <then_branch = yes () => (float[3] output) {{\n{''.join(lines[outside:])}}},\n"
        "  else_branch = no () => (float[3] unchanged) { unchanged = Identity (source) }>\n}\n"
    )


def _before_last_step(text, lines, result):
    """Add nodes, whose result is subtracted from the value that the last step reads."""
    last = re.search(r"  output = Neg \((\w+)\)", text)
    return text.replace(last[0], f"{lines}\n  joined = Sub ({last[1]}, {result})\n  output = Neg (joined)")


def lose_import(text):
    head, _, tail = text.rpartition('"" : 20')
    return text, f'{head}"other" : 1{tail}'


def declare_wrong_size(text):
    return text, text.replace("=> (float[3]", "=> (float[5]", 1)


def fix_axis(text):
    lines = "  sizes = Constant <value_ints = [3]> ()\n  flat = Reshape (source, sizes)"
    text = _before_last_step(text, lines, "flat").replace("float[3] source", "float[N] source")
    return text, text


def draw_at_random(text):
    """The range holds one number, so that results can be compared."""
    text = _before_last_step(text, "  noise = RandomUniformLike <low = 2.0, high = 2.0> (source)", "noise")
    return text, text


def add_idle_weight(text):
    return text, text.replace(") {\n", ") <float[1] spare = {1}> {\n", 1)


def hide_outer_name(text):
    """In a branch, a result takes the name of an input of the model. Elsewhere that is a duplicate."""
    sound = _before_last_step(text, "  inner = Abs (extra)", "inner")
    return sound, sound.replace("inner", "extra")


# Each takes the text of a sound ONNX model, and gives a text that runs and its faulty twin.
ONNX_FAULTS = [lose_import, declare_wrong_size, fix_axis, draw_at_random, add_idle_weight, hide_outer_name]


def onnx_twins(rng, fault, place):
    if fault in ONNX_FAULTS:
        return fault(onnx_model(random_steps(rng), place))
    sound, faulty = sound_and_faulty(rng, fault)
    return sound and onnx_model(sound, place), onnx_model(faulty, place)


def tensorflow_model(steps, place):
    def references(step):
        return step.inputs if place == "top" else map(str.__add__, step.inputs, step.ports)

    nodes = [
        graphs.node(step.result, step.operator, *references(step), T=graphs.FLOAT, **step.attributes) for step in steps
    ]
    inputs = [graphs.placeholder(name, [3]) for name in ("source", "extra")]
    if place == "top":
        return graphs.graph(*inputs, *nodes)
    arguments = dict.fromkeys(("source", "extra"), graphs.FLOAT)
    function = graphs.function("f", arguments, {"result": (graphs.FLOAT, "output:y:0")}, *nodes)
    return graphs.graph(*inputs, graphs.node("answer", "f", "source", "extra"), graphs.library(function))


def mxnet_model(steps):
    """Inputs are numbers, so a name that is not defined becomes a number that is not."""
    operators = {"Add": "elemwise_add", "Mul": "elemwise_mul", "Neg": "negative", "LeakyRelu": "LeakyReLU"}
    ids = {name: id_ for id_, name in enumerate(["source", "extra", *(step.result for step in steps)])}
    nodes = [
        symbols.op(
            operators.get(step.operator, step.operator.lower()),
            step.label or step.result,
            *(ids.get(name, 99) for name in step.inputs),
            **{"slope" if name == "alpha" else name: value for name, value in step.attributes.items()},
        )
        for step in steps
    ]
    return symbols.symbol(
        symbols.var("source", "(3,)"), symbols.var("extra", "(3,)"), *nodes, heads=[ids.get("output", 99)]
    )
