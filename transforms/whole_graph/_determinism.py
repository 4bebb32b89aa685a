"""Which nodes give the same result whenever they get the same inputs."""

from onnx_conformance.rewrite import Graph, Node, Refused

_RANDOM = (
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
)


def require_deterministic(graph: Graph, node: Node) -> None:
    if node.op != node.proto.op_type:
        raise Refused("an operator of another domain, or in a legacy form, may be random")
    if node.op in _RANDOM:
        raise Refused("a random operator draws anew each time")
    if node.op == "Dropout" and graph.argument(node, "training_mode"):
        raise Refused("in training, Dropout draws anew each time")
