"""How each runtime words its errors: which part of the text is a node's name, an operator or an input."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from opgraph.interruption import interruptible


class Subject(Enum):
    """What the name in a wording belongs to."""

    NODE = auto()
    """A node. An empty name means a node that has none."""
    LAYER = auto()
    """A node of the runtime's own graph, which may be called after a node or after one of its results."""
    RESULT = auto()
    """A value, and the statement that defines it is meant."""
    OPERAND = auto()
    """A value, and the nodes that read it are meant."""
    INPUT = auto()
    OUTPUT = auto()
    FED = auto()
    """A name that the program passed, and that the model may lack."""
    OPERATOR = auto()
    """Nothing: the wording gives only an operator."""
    REFUSED_OPERATOR = auto()
    """Nothing: the runtime refuses every node of an operator."""
    SPAN = auto()
    """The first and the last node of a part of the graph."""
    HEADER = auto()


class Clue(NamedTuple):
    subject: Subject
    text: str
    """The error from this wording on, which may give shapes."""
    name: str = ""
    operator: str = ""
    last: str = ""
    """The name at the end of a span."""
    number: str = ""
    """A node's position in its graph, or an input's among the inputs."""
    dtype: str = ""
    """The element type that an input was expected to have."""


# In a wording, these stand for the fields of a Clue.
_FIELDS = {
    # A name never runs on into the next of several nested errors.
    "<name>": r"(?P<name>(?:(?!' Status|\) Op \()[^\n]){0,1000}?)",
    "<word>": r"(?P<name>[^\s'\"()]{1,1000}?)",
    "<last>": r"(?P<last>[^\n]{1,1000}?)",
    "<op>": r"(?P<operator>[\w.:]{1,200})",
    "<number>": r"(?P<number>\d{1,9})",
    "<dtype>": r"(?P<dtype>\w{1,30})",
}
_FIELD = re.compile(rf"(?<!\?P)(?:{'|'.join(_FIELDS)})")
_DETAILS_LENGTH = 3_000
# These lines of a log name nodes that did not fail.
_CHATTER = re.compile(r"\[[VIW]\] |\[TensorRT\] (?:VERBOSE|INFO|WARNING)|\[[VI]:onnxruntime")
_RUNNING = "Non-zero status code returned while running"

# The most telling come first. A log often has several for one failure.
_WORDINGS = [
    # onnxruntime names each If or Loop around the node too, outermost first.
    (Subject.NODE, rf"while running <op> node\.\s*Name:\s*'<name>'(?!\w|\s*Status Message:\s*{_RUNNING})"),
    (Subject.NODE, r"Node \(<name>\) Op \(<op>\) \[\w+\](?! Graph attribute inferencing failed: Node \()"),
    (Subject.NODE, r"Node:<word> Output:\S+ \[\w+Error\]"),
    (Subject.NODE, r"implementation for <op>\(-?\d+\) node with name '<name>'"),
    (Subject.NODE, r"implementation for the node <name>:(?P<operator>\w+)\(-?\d+\)"),
    (Subject.RESULT, r'In Node, \("", <op>, "[^\n]{0,5000}?\) -> \("<name>"'),
    (Subject.NODE, r'In Node, \("<name>", <op>, "'),
    (Subject.NODE, r"Bad node spec for node\. Name: <name> OpType: <op>"),
    (Subject.RESULT, r"of output arg \(<name>\) of node \("),
    (Subject.OPERAND, r"of input parameter \(<name>\) of operator \(<op>\) in node \(\)"),
    (Subject.NODE, r"(?:Optype|operator) \(<op>\) [^\n]{0,200}?in node \(<name>\)(?:\.| is invalid|$)"),
    (Subject.NODE, r"Node \(<name>\) (?:has input size|has output size|output arg)"),
    (Subject.NODE, r"two nodes with same node name \(<name>\)\."),
    (Subject.OPERAND, r"Node input '<name>' is not a graph input"),
    (Subject.OPERAND, r"however input '<name>' of node"),
    (Subject.RESULT, r"Duplicate definition of name \(<name>\)\."),
    (Subject.RESULT, r"however '<name>' has been used as output names multiple times"),
    (Subject.RESULT, r"Deserialize tensor <name> failed"),
    (Subject.RESULT, r"External initializer: <name> offset:"),
    (Subject.INPUT, r"Got invalid dimensions for input: <name> for the following"),
    (Subject.INPUT, r"Invalid rank for input: <name> Got:"),
    (Subject.INPUT, r"Unexpected input data type\. Actual: \S+ ?, expected: \(tensor\(<dtype>\)"),
    (Subject.INPUT, r"Required inputs \(\['<name>'"),
    (Subject.INPUT, r"Missing Input: <word>(?:\s|$)"),
    (Subject.INPUT, r"input '<name>' is missing in 'feeds'"),
    (Subject.FED, r"Invalid (?:input name|Feed Input Name): ?<word>(?:\s|$)"),
    (Subject.REFUSED_OPERATOR, r"Fatal error: :?<op>(?:\(-?\d+\))? is not a registered function"),
    (Subject.REFUSED_OPERATOR, r"No Op registered for <op> with"),
    (Subject.HEADER, r"Unsupported model IR version|Opset \d+ is under development|official support for domain"),
    # TensorRT
    (Subject.RESULT, r'While parsing node number \d+ \[<op> -> "<name>"\]'),
    (Subject.NODE, r"In node <number> with name: <name> and operator: <op>"),
    (Subject.NODE, r"Invalid Node - <word>(?:\s|$)"),
    (Subject.SPAN, r"\{ForeignNode\[<name>\.\.\.<last>\]\}"),
    (Subject.LAYER, r"\{ForeignNode\[<name>\]\}"),
    (Subject.LAYER, r"Could not find any implementation for node <name>\.?\)?\s*$"),
    (Subject.LAYER, r"\bI[A-Z]\w{1,40}Layer `?<name>`?: "),
    (
        Subject.INPUT,
        r"(?<![^\s(])<word>: (?:dynamic input is missing|for dimension number|number of dimensions is)",
    ),
    (Subject.INPUT, r"(?:Dimension mismatch for tensor|[Ii]nput shape for|Set dimension \S+ for tensor) <word>[.,]?\s"),
    (Subject.INPUT, r"for bindings\[<number>\]"),
    (Subject.LAYER, r"Error Code \d+: [\w ]{1,40} \(<word>: "),
    (Subject.LAYER, r"(?<![^\s(])<word>: (?:dimensions not compatible|broadcast dimensions|elementwise inputs)"),
    (Subject.OPERAND, r"reshaping failed for tensor: <word>(?:[\s)]|$)"),
    (Subject.REFUSED_OPERATOR, r"No importer registered for op: <op>"),
    (Subject.REFUSED_OPERATOR, r"could not find plugin:? <op>"),
    (Subject.OPERATOR, r"While parsing node number <number> \[<op>\]"),
    (Subject.OPERATOR, r"In node <number> \(\w+\): "),
    (Subject.FED, r"(?:Cannot find binding of given name|Given invalid tensor name): <word>\.?(?:\s|$)"),
    # OpenVINO
    (Subject.LAYER, r"While validating ONNX node '<Node\(<op>\): <name>>'"),
    (Subject.LAYER, r"Shape inference of <name> failed"),
    (Subject.OPERATOR, r"node with name '[^'\n]{0,1000}?(?P<operator>(?:LSTM|GRU|RNN)Sequence)_\d+'"),
    (Subject.LAYER, r"(?<![\w.:])<op> node with name:? '<name>'"),
    (Subject.LAYER, r"While validating node '(?:\w+::)+(?P<operator>\w+) [^\n]{0,5000}?with friendly_name '<name>'"),
    (Subject.LAYER, r"END: node: (?:\w+::)+(?P<operator>\w+) <name> \("),
    (Subject.LAYER, r"\bNode <word> of type <op>"),
    (Subject.OPERAND, r"Input tensor isn't found for node \"<name>\""),
    (Subject.INPUT, r"input tensor with index: <number>"),
    (Subject.INPUT, r"set input (?:blob|tensor) with name: <name>, because"),
    (Subject.FED, r"Port for tensor name <name> was not found"),
    (Subject.REFUSED_OPERATOR, r"No conversion rule found for operations: (?P<operator>[\w.:, -]{1,2000})"),
    # OpenCV
    (Subject.RESULT, r"\[<op>(?:@[\w.]*)?\]:\(onnx_node_output_\d+!<name>\)(?::| from| parse|\s*$)"),
    (Subject.LAYER, r"\[<op>(?:@[\w.]*)?\]:\((?:onnx_node!)?<name>\)(?::| from| parse|\s*$)"),
    (Subject.LAYER, r'[Ll]ayer "(?:onnx_node(?:_output_\d+)?!)?<name>"'),
    (Subject.OPERAND, r"unknown input '<name>' of node"),
    (Subject.FED, r"""(?:Requested blob|\) input) ["']<name>["'] (?:is )?not found"""),
    (Subject.REFUSED_OPERATOR, r"Unsupported operations:(?P<operator>(?:\n>? ?\t[\w.]+){1,50}|[>\s]+[\w.]+)"),
    (Subject.OPERATOR, r"residual (?P<operator>add)ed after convolution"),
    (Subject.OPERATOR, r"DNN/(?!ONNX)(?P<operator>\w{1,50}): "),
    (Subject.OPERATOR, r"\b(?P<operator>[A-Z][A-Za-z]{1,50}?)\d?Layer(?:Impl)?:"),
    (Subject.OPERATOR, r"in function '(?P<operator>reshape)'"),
    (Subject.OPERATOR, r"/dnn/src/layers/(?P<operator>[a-z_]+?)\d?_layers?\.cpp"),
    # onnxruntime's warnings, which count only if the text has no error.
    (Subject.OUTPUT, r"does not match actual shape of \S+ for output <word>(?:\s|$)"),
    (Subject.RESULT, r"Error merging shape info for output\. '<name>' source"),
]


def clues_in(message: str) -> Iterator[list[Clue]]:
    """Yields the clues of each wording that the text has, the most telling first."""
    errors = "\n".join(line for line in message.split("\n") if not _CHATTER.search(line))
    return _clues_in(errors if errors.strip() else message)


def _clues_in(message: str) -> Iterator[list[Clue]]:
    for subject, wording in interruptible(_WORDINGS):
        pattern = _FIELD.sub(lambda field: _FIELDS[field[0]], wording)
        clues: dict[Clue, Clue] = {}
        for found in interruptible(re.finditer(pattern, message, re.MULTILINE)):
            clue = Clue(subject, "", **found.groupdict(""))
            clues.setdefault(clue, clue._replace(text=message[found.start() : found.end() + _DETAILS_LENGTH]))
        if clues:
            yield list(clues.values())
