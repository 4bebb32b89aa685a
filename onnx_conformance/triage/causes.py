"""Words a cause, so that the faults of one mistake share it and those of another do not."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cache

from onnx import ModelProto, NodeProto, defs

from onnx_conformance.oracle.execution.seeding import is_random
from onnx_conformance.protos.walk import all_nodes, subgraphs
from onnx_conformance.results.judgement import Judgement
from onnx_conformance.results.wording import ALWAYS_ON
from onnx_conformance.triage.changes import changes
from onnx_conformance.triage.cutting import Cutter
from onnx_conformance.triage.symptoms import WRONG_OUTPUTS, kind_of, symptom

# Shrinking puts these in the place of nodes whose operator does not matter.
_STAND_INS = ("Identity", "Constant")
_LONGEST_LISTED_FAMILY = 6


def needs_its_model(fault: Judgement, guilty: str | None) -> bool:
    """Whether the pass and the message say too little, so that only shrinking gives the cause."""
    is_unplaced = kind_of(fault) == "invalid" and not _is_pass(guilty)
    return is_unplaced or _has_no_message(fault)


def cause_of(fault: Judgement, guilty: str | None) -> str:
    """Where it `needs_its_model`, the fault is to be on the smallest."""
    place = kind_of(fault) if guilty is None else f"{kind_of(fault)} in {guilty}"
    if fault.verdict == "timeout":
        return place
    if not needs_its_model(fault, guilty):
        return f"{place}: {symptom(fault)}"
    operators = _listed(operators_left(fault.before, guilty, _nodes_at_fault(fault, guilty)))
    if _has_no_message(fault):
        return f"{place}: {operators}"
    return f"{place}: {symptom(fault)}, on {operators}"


def _nodes_at_fault(fault: Judgement, guilty: str | None) -> set[int]:
    """Those that were changed, and what leads to them. The nodes behind only show the fault."""
    changed = [] if fault.after is None else changes(fault.before, fault.after)
    # A node that was only wired anew tells rewrites apart where no pass does.
    indices = (
        index for it in changed for index in (it.rewritten if _is_pass(guilty) else it.nodes)
    )
    nodes = fault.before.graph.node
    return Cutter(fault.before).ancestors(name for index in indices for name in nodes[index].output)


def operators_left(
    model: ModelProto, guilty: str | None, only: Collection[int] = ()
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
        family, attributes = _families().get(node.op_type, (node.op_type, 0))
        # With no pass to tell rewrites apart, Relu and Neg, or Flatten and Softmax, are not alike.
        return family if attributes > 1 or _is_pass(guilty) else str(node.op_type)

    return Counter(label(node) for node in nodes if node.op_type != "Constant")


def _has_no_message(fault: Judgement) -> bool:
    return symptom(fault) == WRONG_OUTPUTS or "killed by" in fault.verdict.detail


def _is_pass(guilty: str | None) -> bool:
    return guilty not in (None, ALWAYS_ON)


def _listed(operators: Counter[str]) -> str:
    return ", ".join(sorted(operators.keys() - _STAND_INS or operators)) or "no operator"


def _call(node: NodeProto) -> tuple[str, ...]:
    return node.op_type, *node.input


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
    return f"{names[0]} or the like" if others else f"{stem}*"
