"""A pool whose window is larger than its padded input means nothing, yet onnxruntime runs it."""

from onnx import ModelProto, helper

from onnx_conformance.oracle.execution.interpreter import Step, Trace, TracedTensor
from onnx_conformance.protos.walk import STANDARD_DOMAINS, all_nodes

_POOLS = ("AveragePool", "LpPool", "MaxPool")


def has_pool(model: ModelProto) -> bool:
    bodies = (model.graph, *model.functions)
    return any(node.op_type in _POOLS for body in bodies for node in all_nodes(body))


def fed_by_oversized_pools(trace: Trace) -> set[int]:
    """The positions of the outputs that mean nothing."""
    void: set[TracedTensor] = set()
    for step in trace.steps:
        if _is_oversized(step) or not void.isdisjoint(step.inputs):
            void.update(step.outputs)
    return {position for position, tensor in enumerate(trace.outputs) if tensor in void}


def _is_oversized(step: Step) -> bool:
    node = step.operation.node
    if node.op_type not in _POOLS or node.domain not in STANDARD_DOMAINS:
        return False
    given = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    # These two modes provide for windows that overhang.
    if given.get("auto_pad", b"").startswith(b"SAME") or given.get("ceil_mode"):
        return False
    sizes = step.inputs[0].value.shape[2:]
    pads, gaps = given.get("pads", [0] * 2 * len(sizes)), given.get("dilations", [1] * len(sizes))
    return any(
        (taps - 1) * gaps[axis] + 1 > sizes[axis] + pads[axis] + pads[axis + len(sizes)]
        for axis, taps in enumerate(given["kernel_shape"])
    )
