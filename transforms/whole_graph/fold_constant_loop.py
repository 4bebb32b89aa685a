"""Loop(trips ≤ 0, condition, v) = Loop(trips, false, v) = v."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, transform

from ._forwarding import forward_outputs


@transform(root="Loop", presets=["simplify"])
def fold_constant_loop(graph: Graph, loop: Node) -> Outcome:
    trips, condition = graph.constant(loop.input(0)), graph.constant(loop.input(1))
    has_no_trips = trips is not None and (trips <= 0).all()
    starts_false = condition is not None and not condition.any()
    if not (has_no_trips or starts_false):
        return NO_MATCH
    initial = loop.inputs[2:]
    if any(scan.is_used for scan in loop.outputs[len(initial) :]):
        return Refused("the shape of an empty scan output is up to the runtime")
    if any(it.container_type and it.container_type.HasField("optional_type") for it in initial):
        return Refused("an optional may leave the loop as its element")
    if sum(map(graph.is_output, loop.outputs)) > 1 + len(loop.bodies[0].ordered()):
        return Refused("the outputs would need more Identities than the loop has nodes")

    return forward_outputs(graph, loop, initial)
