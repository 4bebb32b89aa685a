"""Words a cause, so that the faults of one mistake share it and those of another do not."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cache

import numpy as np
from onnx import ModelProto, NodeProto, defs

from onnx_conformance.oracle.operators import is_random
from onnx_conformance.protos.declarations import listed_initializers
from onnx_conformance.protos.index import GraphIndex
from onnx_conformance.protos.walk import all_nodes, operator_counts, subgraphs
from onnx_conformance.results.judgement import Judgement
from onnx_conformance.results.wording import ALWAYS_ON
from onnx_conformance.runtimes.spec import NARROW_FLOATS
from onnx_conformance.triage.changes import changes
from onnx_conformance.triage.symptoms import (
    ABOUT_ANY_OPERATOR,
    ABOUT_TYPES,
    WRONG_OUTPUTS,
    kind_of,
    symptom,
)

# Shrinking puts these in the place of nodes whose operator does not matter.
_STAND_INS = ("Identity", "Constant")
_LONGEST_LISTED_FAMILY = 6
_FLOAT32_ERROR = 1e-4  # Some hundred roundings, as a sum that cancels makes them.
_THE_LIKE = " or the like"


def needs_its_model(fault: Judgement, pass_name: str | None) -> bool:
    """Whether the pass and the message say too little, so that only shrinking gives the cause."""
    if _has_no_message(fault):
        return _held_in_float32(fault) is None
    is_general = kind_of(fault) == "invalid" or "RecursionError" in symptom(fault)
    return is_general and (not _is_pass(pass_name) or rare_construct(fault.before) is not None)


def cause_of(fault: Judgement, pass_name: str | None) -> str:
    """Where it `needs_its_model`, the fault is to be on the smallest."""
    place, said = _place(kind_of(fault), pass_name), symptom(fault)
    if fault.verdict == "timeout":
        return place
    if numbers := _held_in_float32(fault):
        advice = f", see --allow={NARROW_FLOATS}" if numbers == "float64" else ""
        return f"{place}: {numbers} with the accuracy of float32{advice}"
    if not needs_its_model(fault, pass_name):
        return f"{place}: {said}"
    if fault.kernel:
        return f"{kind_of(fault)} in the kernel of {kernel_form(fault)}"
    operators = operators_left(fault.before, pass_name, _nodes_at_fault(fault, pass_name))
    if said == WRONG_OUTPUTS and len(operators) == 2 and "Shape" in operators:
        # Wrong values of a Shape are the wrong shape of what it measures.
        place = _place("shape", pass_name)
        del operators["Shape"]
    left = _listed(operators)
    if _has_no_message(fault):
        return f"{place}: {left}"
    if construct := rare_construct(fault.before):
        return f"{place}: {'a wrong type' if said in ABOUT_TYPES else said}, on {construct}"
    if said in ABOUT_ANY_OPERATOR and fault.after is not None:
        left = ", ".join(sorted(operator_counts(fault.before) - operator_counts(fault.after)))
    return f"{place}: {said}, on {left}" if left else f"{place}: {said}"


def kernel_form(fault: Judgement) -> str:
    """Such as `Resize<axes, mode=cubic> on integers`. One kernel may hold several mistakes."""
    node = GraphIndex(fault.before.graph, nested=True).producer(
        fault.verdict.first_difference or ""
    )
    given = (
        it.name + (f"={it.s.decode()}" if re.fullmatch(rb"\w+", it.s) else "")  # No equation.
        for it in (node.attribute if node else ())
    )
    attributes = ", ".join(sorted(given))
    types = re.sub(r"u?int\d+", "integers", fault.verdict.evidence["types"])
    return f"{fault.kernel}{attributes and f'<{attributes}>'} on {types}".replace(
        "integers to integers", "integers"
    )


def _place(kind: str, pass_name: str | None) -> str:
    if pass_name is None:
        return kind
    if pass_name == ALWAYS_ON:
        return f"{kind} with every pass off"
    # Rules named `module.rule` share their module's code, and so its mistakes. The operators or
    # the traceback still tell two of those apart, which the checker's message does not.
    if kind in ("values", "shape", "dtype", "crash"):
        pass_name = re.sub(r"\.\w+(?= \+ |$)", "", pass_name)
    return f"{kind} in {pass_name}"


def rare_construct(model: ModelProto) -> str | None:
    """Shrinking removes these where it can, so one that stays tells more than the operators do."""
    if model.functions:
        return "a function"
    for node in all_nodes(model.graph):
        if node.op_type == "Constant" and (form := node.attribute[0].name) != "value":
            return f"a Constant's {form.removesuffix('s')}"
    if any(any(subgraphs(node)) for node in model.graph.node):
        return "a subgraph"
    return "an input with an initializer" if listed_initializers(model.graph) else None


def _nodes_at_fault(fault: Judgement, pass_name: str | None) -> set[int]:
    """Those that were changed, and what leads to them. The nodes behind only show the fault."""
    changed = [] if fault.after is None else changes(fault.before, fault.after)
    # A node that was only wired anew tells rewrites apart where no pass does.
    own = {at for it in changed for at in (it.rewritten if _is_pass(pass_name) else it.nodes)}
    index = GraphIndex(fault.before.graph)
    earlier = index.ancestors(name for at in own for name in index.nodes[at].output)
    # An elementwise node stays where the pattern needs a producer, and any would do.
    return own | {at for at in earlier if not _family(index.nodes[at])[0].endswith(_THE_LIKE)}


def operators_left(
    model: ModelProto, pass_name: str | None, only: Collection[int] = ()
) -> Counter[str]:
    """Of some nodes or all, without what varies among the models that show one mistake."""
    functions = {function.name for function in model.functions}
    everywhere = [node for body in (model.graph, *model.functions) for node in all_nodes(body)]
    calls = Counter(map(_call, everywhere))
    aside = [node for index, node in enumerate(model.graph.node) if only and index not in only]
    nodes = [node for node in everywhere if node not in aside]

    def label(node: NodeProto) -> str:
        if node.op_type in _STAND_INS:
            return node.op_type
        if node.domain and node.op_type in functions:
            return "a function"
        if calls[_call(node)] > 1:
            return "twin nodes"
        if is_random(node) and node.op_type != "Dropout":
            return "a random operator"
        if any(subgraphs(node)):
            return "a subgraph"
        family, attributes = _family(node)
        # With no pass to tell rewrites apart, Relu and Neg, or Flatten and Softmax, are not alike.
        return family if attributes > 1 or _is_pass(pass_name) else str(node.op_type)

    return Counter(label(node) for node in nodes if node.op_type != "Constant")


def _held_in_float32(fault: Judgement) -> str | None:
    """The numbers that a runtime computes too coarsely. That shows in each of its kernels."""
    wrong = fault.verdict.wrong_elements if fault.is_of_a_runtime else ()
    if wrong and all(it.expected.dtype == np.float64 for it in wrong):
        numbers: str | None = "float64"
    elif wrong and all(it.expected.dtype.kind in "iu" for it in wrong):
        is_long = all((np.abs(it.expected.astype(float)) > 2**24).all() for it in wrong)
        numbers = "integers" if is_long else None
    else:
        return None
    is_close = all(np.allclose(it.actual, it.expected, _FLOAT32_ERROR, 0) for it in wrong)
    return numbers if is_close else None


def _has_no_message(fault: Judgement) -> bool:
    return symptom(fault) == WRONG_OUTPUTS or "killed by" in fault.verdict.detail


def _is_pass(pass_name: str | None) -> bool:
    return pass_name not in (None, ALWAYS_ON)


def _listed(operators: Counter[str]) -> str:
    return ", ".join(sorted(operators.keys() - _STAND_INS or operators)) or "no operator"


def _call(node: NodeProto) -> tuple[str, ...]:
    return node.op_type, *node.input


def _family(node: NodeProto) -> tuple[str, int]:
    return _families().get(node.op_type, (node.op_type, 0))


@cache
def _families() -> dict[str, tuple[str, int]]:
    """For each operator, a name for all that are called in the same way, such as `Reduce*`.

    A pass handles those in one piece of code. The second item counts their attributes.
    """
    members = defaultdict(list)
    for schema in defs.get_all_schemas():
        formals = [*schema.inputs, *schema.outputs]
        is_unary = len(formals) == 2 and not schema.attributes
        keeps_type = formals[0].type_str == formals[-1].type_str
        names = [(it.option, "" if is_unary else it.name) for it in formals]
        members[frozenset(schema.attributes), schema.domain, keeps_type, tuple(names)].append(
            schema.name
        )
    return {
        name: (_family_name(sorted(names)), len(attributes))
        for (attributes, *_), names in members.items()
        for name in names
    }


def _family_name(names: list[str]) -> str:
    if len(names) <= _LONGEST_LISTED_FAMILY:
        return "/".join(names)
    stem, *others = {re.split(r"(?<=[a-z])(?=[A-Z])", name)[0] for name in names}
    return names[0] + _THE_LIKE if others else f"{stem}*"
