"""Faults live one step away from a pattern: this takes such a step from any model."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from random import Random

from onnx import ModelProto, NodeProto

from onnx_conformance.cases.choices import Rejected
from onnx_conformance.cases.draft import Draft
from onnx_conformance.cases.mutations import nodes, tensors, whole_model
from onnx_conformance.cases.preconditions import largest_tensor, require_defined
from onnx_conformance.cases.spellings import respell
from onnx_conformance.cases.text import with_inferred_outputs

Step = Callable[[Draft], None]
"""Changes one thing in the draft, or raises `Rejected`."""

LOCAL_STEPS: dict[Step, int] = {
    nodes.redraw_argument: 14,
    nodes.count_axis_from_other_end: 3,
    nodes.toggle_optional_input: 3,
    nodes.add_optional_output: 1,
    nodes.swap_operands: 5,
    nodes.read_another_tensor: 5,
    nodes.use_sibling: 4,
    nodes.expose_result: 5,
    respell: 2,
    tensors.change_rank: 5,
    tensors.change_size: 3,
    tensors.change_element_type: 6,
    tensors.broadcast_operand: 7,
    tensors.change_constant: 9,
    tensors.feed_constant: 2,
    tensors.freeze_input: 2,
}
"""With their weights. These leave the opset and the form of the model as they are."""
STEPS: dict[Step, int] = LOCAL_STEPS | {
    whole_model.change_opset: 4,
    whole_model.change_ir_version: 2,
    whole_model.rename: 2,
    whole_model.put_in_context: 5,
    whole_model.vary: 12,
}
_SMALL_TENSOR = 2048


def mutate(
    model: ModelProto, random: Random, steps: Mapping[Step, int] = STEPS, tries: int = 40
) -> ModelProto | None:
    """A model that differs in one thing and passes the full checker, or None if none turns up."""
    source = with_inferred_outputs(model)
    for step in random.choices(list(steps), list(steps.values()), k=tries):
        with suppress(Rejected):
            return _take(step, source, random)
    return None


def _take(step: Step, source: ModelProto, random: Random) -> ModelProto:
    draft = Draft(source, random)
    step(draft)
    # These steps are about the declarations, which `finished` would derive again.
    is_final = step in (whole_model.put_in_context, whole_model.change_opset, whole_model.vary)
    mutant = draft.checked() if is_final else draft.finished()
    if mutant == source:
        raise Rejected("nothing changed")
    if largest_tensor(mutant) > max(_SMALL_TENSOR, largest_tensor(source)):
        raise Rejected("a tensor has grown large")
    result = Draft(mutant, random)
    for node in result.graph.node:
        require_defined(result, node)
        if step in LOCAL_STEPS and not result.is_inferred(node):
            _require_old_types(node, Draft(source, random), result)
    return mutant


def _require_old_types(node: NodeProto, source: Draft, mutant: Draft) -> None:
    """Nothing can infer what such a node gives, so its declared outputs must stay right."""
    known = (it for it in node.input if it in source.types or it in source.constants)
    if any(source.type_of(it) != mutant.type_of(it) for it in known):
        raise Rejected(f"{node.op_type} would read another type")
