"""Why one release refuses one node, whatever stands around it, and the way out."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, repeat, starmap
from typing import NamedTuple

from opgraph.diagnostics import codes
from opgraph.diagnostics.problems import OPERATOR, Part, Problem
from opgraph.formats.onnx.dtypes import BY_KEYWORD
from opgraph.formats.onnx.schemas import STANDARD_DOMAINS, history, show_opset
from opgraph.formats.onnx.targets.remedies import Substitution, has_equivalent, substitutions
from opgraph.formats.onnx.targets.runtime.bodies import TYPED_BY_RESULT, variant
from opgraph.formats.onnx.targets.runtime.kernels import Binding, binding_of_spelt, misfits, shown, spelt, spelt_bare
from opgraph.formats.onnx.targets.runtime.limitations import limitations_met, name_of_fault
from opgraph.formats.onnx.targets.runtime.releases import Kernel, Release, ReleaseSchema
from opgraph.graph.operations import qualified_name
from opgraph.operators.context import Results, RuleContext
from opgraph.operators.schema import Parameter, parameter_at
from opgraph.text.names import counted, quoted
from opgraph.text.spans import Span
from opgraph.text.wording import listed

# The first becomes a weight, and the second a Loop.
WITHOUT_KERNEL = ("Constant", "SequenceMap")
COMPLEX = ("complex64", "complex128")
# Every model has these types, so a missing kernel is blamed on the operator, and not on where the type comes from.
_EVERYDAY_TYPES = ("float32", "int64", "int32", "bool", "string")
_FAULTS = (codes.SHAPE_MISMATCH, codes.BAD_ATTRIBUTE, codes.BAD_ARITY)
_MENDED_LIMITATIONS = ("recurrent-layout", "recurrent-double", "layer-norm-broadcast", "int32-crop")
_REMEMBERED_QUESTIONS = 10_000
_MOST_TYPES_LISTED = 5
_PREFERRED_TYPES = ("float", "int64", "int32", "double", "uint8", "int8")


class Refusal(NamedTuple):
    what: str
    """It follows the runtime's name, as in "has no float64 kernel for Conv"."""
    way_out: str = ""
    where: Part | Span = OPERATOR
    group: str = ""
    dtype: str = ""
    when_run: bool = False
    supersedes: str = ""
    other_opset: int = 0
    """The release takes the node in this opset of the default domain."""


class Question(NamedTuple):
    """All of a node that decides whether a release has a kernel for it. A model has few that differ."""

    domain: str
    name: str
    opset: int
    attributes: tuple[str, ...]
    variant: str
    inputs: tuple[str | None, ...]
    """The types as the table spells them. None is unknown or omitted."""
    outputs: tuple[str | None, ...]

    @property
    def operator(self) -> str:
        return qualified_name(self.domain, self.name)

    def binding(self, schema: ReleaseSchema) -> Binding:
        return binding_of_spelt(schema, self.inputs, self.outputs)


def question_about(ctx: RuleContext, results: Results, opset: int) -> Question:
    operation, inputs = ctx.operation, tuple(map(spelt, ctx.inputs))
    # A rule may give more results than the node has outputs, or fewer.
    types = chain(results, repeat(None))
    outputs = [spelt(type_) if is_named else None for is_named, type_ in zip(ctx.outputs, types, strict=False)]
    form = variant(operation.name, ctx.signature.attributes, ctx.inputs)
    return Question(operation.domain, operation.name, opset, tuple(operation.by_name), form, inputs, tuple(outputs))


def refusal(release: Release, question: Question, ctx: RuleContext) -> Refusal | None:
    """Gives the first thing that stops the node, in the order in which onnxruntime looks."""
    if found := _refusal_of_types(release, question):
        return found
    fault = own_fault(ctx)
    if fault and (stage := release.limitations.get(name := name_of_fault(question.operator, ctx, fault))):
        what = f"refuses this {question.name}"
        return Refusal(what, fault.message, fault.where, name, when_run=stage == "run", supersedes=fault.code)
    for name, (what, way_out, where) in limitations_met(question.operator, ctx, question.opset):
        if stage := release.limitations.get(name):
            return Refusal(what, way_out, where, name, when_run=stage == "run", supersedes=fault.code if fault else "")
    return None


def has_remedy(release: Release, question: Question, found: Refusal, ctx: RuleContext) -> bool:
    """Tells whether `opgraph rewrite` has another opset, other operators or other types to try for a refused node."""
    if found.other_opset or found.group in _MENDED_LIMITATIONS:
        return True
    schema = ctx.signature.schema
    if schema is None or found.group in release.limitations or found.dtype in COMPLEX:
        return False
    for change in substitutions(question.operator, (type_.dtype for type_ in ctx.inputs if type_)):
        inputs = _substituted(question.inputs, schema.inputs, change)
        outputs = _substituted(question.outputs, schema.outputs, change)
        if _is_implemented(release, question._replace(inputs=inputs, outputs=outputs)):
            return True
    return has_equivalent(ctx.operation) and {*question.inputs} <= {None, "float16", "bool", *_PREFERRED_TYPES}


def _substituted(
    types: Sequence[str | None], formals: Sequence[Parameter], change: Substitution
) -> tuple[str | None, ...]:
    old, new = spelt_bare((), change.old), spelt_bare((), change.new)
    return tuple(
        new if type_ == old and ((), change.new) in parameter_at(formals, index).allowed else type_
        for index, type_ in enumerate(types)
    )


def own_fault(ctx: RuleContext) -> Problem | None:
    """Gives what the operator's rule found wrong with the node, though it may be no more than a warning."""
    return next((problem for problem in ctx.problems if problem.code in _FAULTS), None)


@lru_cache(maxsize=_REMEMBERED_QUESTIONS)
def _refusal_of_types(release: Release, question: Question) -> Refusal | None:
    schema = release.schema(question.operator, question.opset)
    if schema is None:
        return _unknown_operator(release, question)
    for dtype in COMPLEX:
        if any(dtype in type_ for type_ in (*question.inputs, *question.outputs) if type_):
            return complex_refusal(dtype)
    if question.operator in WITHOUT_KERNEL:
        return None
    if found := _newer_signature(release, question, schema):
        return found
    if _is_implemented(release, question):
        return None
    other_opset = _opset_that_works(release, question)
    found = _missing_kernel(release, question, schema, other_opset)
    return found if question.domain else found._replace(other_opset=other_opset or 0)


def complex_refusal(dtype: str) -> Refusal:
    way_out = "Keep the real and imaginary parts on an axis of size 2."
    return Refusal(f"has no {dtype} tensors", way_out, group=dtype, dtype=dtype)


def _unknown_operator(release: Release, question: Question) -> Refusal:
    if question.domain == "org.pytorch.aten" or question.name == "ATen":
        way_out = "PyTorch's exporter had no ONNX form for it. Export without the ATen fallback."
    elif history(question.domain, question.name):
        way_out = "Write it with other operators."
    else:
        way_out = "It needs a library of custom operators, or a function of that name in the model."
    what = f"has no operator {quoted(question.operator)}"
    if release.schemas(question.operator):
        what += f" in {show_opset(question.domain, question.opset)}"
    return Refusal(what, way_out, group=what, supersedes=codes.UNKNOWN_OP)


def _newer_signature(release: Release, question: Question, schema: ReleaseSchema) -> Refusal | None:
    """onnxruntime's own operators gain attributes, inputs and outputs from one release to the next."""
    operator, later = question.operator, release.later()
    if question.domain in STANDARD_DOMAINS or not later:
        return None
    newest = later[-1].schema(operator, question.opset) or schema
    for name in question.attributes:
        if name in newest.attributes and name not in schema.attributes:
            return Refusal(f"does not know the attribute {quoted(name)} of {operator}", where=Part("attribute", name))
    if len(schema.inputs) < len(question.inputs) <= len(newest.inputs):
        return Refusal(f"takes at most {counted(len(schema.inputs), 'input')} for {operator}")
    if len(schema.outputs) < len(question.outputs) <= len(newest.outputs):
        return Refusal(f"gives at most {counted(len(schema.outputs), 'output')} for {operator}")
    return None


def _is_implemented(release: Release, question: Question) -> bool:
    """Tells whether a kernel or the operator's body takes the node's types."""
    schema = release.schema(question.operator, question.opset)
    if schema is None:
        return False
    kernels, bound = _kernels(release, question, schema), question.binding(schema)
    if any(not misfits(kernel, bound) for kernel in kernels):
        return True
    if (loads := _body_loads(release, question)) is not None:
        return loads
    # onnxruntime wraps a node that has a float16 input in casts to float32 and back.
    if "float16" not in question.inputs:
        return False
    widened = {variable: "float" if type_ == "float16" else type_ for variable, type_ in bound.items()}
    return any(not misfits(kernel, widened) for kernel in kernels)


def _kernels(release: Release, question: Question, schema: ReleaseSchema) -> list[Kernel]:
    return [kernel for kernel in release.kernels(question.operator) if kernel.serves(schema.since)]


def _body_loads(release: Release, question: Question) -> bool | None:
    """Gives None where no body was tried for this type."""
    first_type = next(iter(question.outputs if question.operator in TYPED_BY_RESULT else question.inputs), None)
    trials = [trial for trial in release.body_trials(question.operator) if trial.opset == question.opset]
    trials = [trial for trial in trials if trial.variant == question.variant] or trials
    # A node whose type is unknown gets the benefit of the doubt.
    if any(first_type in trial.loading or (first_type is None and trial.loading) for trial in trials):
        return True
    return False if any(first_type in trial.refused for trial in trials) else None


def _missing_kernel(release: Release, question: Question, schema: ReleaseSchema, other_opset: int | None) -> Refusal:
    operator, bound = question.operator, question.binding(schema)
    kernels = _kernels(release, question, schema)
    if kernels:
        variable = min((misfits(kernel, bound) for kernel in kernels), key=len)[0]
        taken = {type_ for kernel in kernels for type_ in kernel.types.get(variable, ())}
    else:
        variable = schema.inputs[0][0] if schema.inputs else ""
        trials = release.body_trials(operator)
        taken = {type_ for trial in trials if trial.opset == question.opset for type_ in trial.loading}
    if not taken or variable not in bound:
        return _missing_version(question, other_opset)

    dtype = shown(bound[variable])
    if bound[variable] in taken:
        # Each type has a kernel, but not together with the others.
        types = [shown(bound[each]) for each in kernels[0].types if each in bound] if kernels else [dtype]
        what = f"has no kernel for {operator} with the types {listed(types, 'and')}"
        return Refusal(what, "Cast its operands to other types.", group=what)
    way_out = f"It takes {_first_few(taken)} there."
    if other_opset:
        way_out += f" It takes {dtype} in {show_opset(question.domain, other_opset)}."
    what = f"has no {dtype} kernel for {operator}"
    if dtype in _EVERYDAY_TYPES or bound[variable] not in BY_KEYWORD:
        return Refusal(what, way_out, group=what)
    return Refusal(what, way_out, group=dtype, dtype=dtype)


def _missing_version(question: Question, other_opset: int | None) -> Refusal:
    domain, operator = question.domain, question.operator
    if other_opset is None:
        what = f"has no CPU kernel for {operator}"
        return Refusal(what, "Write it with other operators.", group=what, supersedes=codes.UNKNOWN_OP)
    opset = show_opset(domain, question.opset)
    way_out = f"It has one in opset {other_opset}: export or convert the model to that."
    return Refusal(f"has no kernel for {operator} in {opset}", way_out, group=opset)


def _opset_that_works(release: Release, question: Question) -> int | None:
    limit = release.opsets.get(question.domain, 0)
    nearest_first = sorted(range(1, limit + 1), key=lambda opset: (abs(opset - question.opset), -opset))
    return next((each for each in nearest_first if _fits(release, question._replace(opset=each))), None)


def _fits(release: Release, question: Question) -> bool:
    """Tells whether the node's types are both valid and implemented in an opset."""
    versions = [each for each in history(question.domain, question.name) if each.since <= question.opset]
    if not versions or versions[-1].is_deprecated:
        return False
    for formal, type_ in zip(versions[-1].inputs, question.inputs, strict=False):
        if type_ and type_ not in starmap(spelt_bare, formal.allowed):
            return False
    return _is_implemented(release, question)


def _first_few(types: set[str]) -> str:
    preferred = [each for each in _PREFERRED_TYPES if each in types]
    names = [shown(each) for each in (*preferred, *sorted(types.difference(preferred)))]
    if len(names) > _MOST_TYPES_LISTED:
        names[_MOST_TYPES_LISTED - 1 :] = [f"{len(names) - _MOST_TYPES_LISTED + 1} other types"]
    return listed(names, "and")
