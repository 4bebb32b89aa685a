"""Whether a smaller model shows the fault that shrinking started from.

Cutting a model can wake another fault with the same symptom, which is known as slippage.
"""

import re
from collections.abc import Callable
from typing import Any

from onnx import ModelProto

from onnx_conformance.oracle import compare
from onnx_conformance.protos.index import GraphIndex
from onnx_conformance.protos.walk import subgraphs
from onnx_conformance.results.judgement import Judgement
from onnx_conformance.triage.changes import changes
from onnx_conformance.triage.symptoms import symptom


def same_fault_as(fault: Judgement) -> Callable[[Judgement], bool]:
    """The same symptom, at one of the same inputs, outputs or rewritten nodes."""
    wanted, rewritten = symptom(fault), _rewritten_wrongly(fault)
    # A cut may make an input or an output of a tensor on the way to the one at fault.
    index, names = GraphIndex(fault.before.graph), _names_at_fault(fault)
    nodes = index.ancestors(names) | index.descendants(names)
    names.update(name for at in nodes for name in index.nodes[at].output)

    def is_same(other: Judgement) -> bool:
        if symptom(other) != wanted or (names and names.isdisjoint(_names_at_fault(other))):
            return False
        if _site(fault) not in (None, _site(other)):
            return False
        if rewritten and rewritten.isdisjoint(_changed_nodes(other)):
            return False
        return not hides_a_fault(fault) or hides_a_fault(other)

    return is_same


def _site(fault: Judgement) -> str | None:
    """Where a runtime was seen to go wrong: in one operator's kernel, or in any transformation."""
    return fault.kernel or ("operator" in fault.verdict.evidence and fault.origin) or None


def hides_a_fault(fault: Judgement) -> bool:
    """Whether the outputs are wrong too, once the two interfaces are lined up."""
    behind = fault.behind if fault.verdict == "interface" else None
    return behind is not None and behind.judgement is not None and behind.judgement.verdict.is_fault


def _names_at_fault(fault: Judgement) -> set[str]:
    graph, detail = fault.before.graph, fault.verdict.detail
    declared = (*graph.input, *graph.output) if fault.verdict == "interface" else ()
    return {it.name for it in declared if re.search(rf"(?<!\w){re.escape(it.name)}(?!\w)", detail)}


def _changed_nodes(fault: Judgement) -> set[tuple[str, ...]]:
    changed = changes(fault.before, fault.after or fault.before)
    return {_identity(fault.before, at) for change in changed for at in change.nodes}


def _rewritten_wrongly(fault: Judgement) -> set[tuple[str, ...]]:
    """The changed nodes between the first wrong tensor and the right ones before it.

    Empty where that cannot be told, or where the fault may lie in a subgraph or a function.
    """
    before, after, verdict = fault.before, fault.after, fault.verdict
    if after is None or verdict not in ("values", "shape") or verdict.inputs is None:
        return set()
    suspects = {at for change in changes(before, after) for at in change.rewritten}
    index = GraphIndex(before.graph)
    if len(suspects) > 1:
        keywords: dict[str, Any] = fault.compare_keywords | {"locate": True}
        keywords["inputs"] = verdict.inputs
        first = verdict.first_difference or compare(before, after, **keywords).first_difference
        if first is not None:
            kept = GraphIndex(after.graph).producers.keys() - {first}
            suspects &= index.ancestors([first], stop=kept)
    functions = {function.name for function in before.functions}
    nodes = [index.nodes[at] for at in suspects]
    if any(it.op_type in functions or any(subgraphs(it)) for it in nodes):
        return set()
    return {_identity(before, at) for at in suspects}


def _identity(model: ModelProto, at: int) -> tuple[str, ...]:
    """Reductions keep the names of a node's outputs."""
    node = model.graph.node[at]
    return node.op_type, *node.output
