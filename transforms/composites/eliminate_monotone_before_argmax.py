"""ArgMax(f(x)) = ArgMax(x), where f rises strictly along the axis, and likewise for ArgMin.

Sigmoid, Tanh and an unbounded Exp do not count: in floats they level off, which makes ties.
"""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, transform

from .._shared.reshaping import from_the_front

_NEVER_NEGATIVE = ("Abs", "Relu", "Exp", "Sigmoid", "Softmax", "Softplus", "Sqrt")
_BOUNDED = ("Sigmoid", "Softmax", "Tanh", "Sin", "Cos")
_RISES_AFTER = {"Log": _NEVER_NEGATIVE, "Sqrt": _NEVER_NEGATIVE, "Exp": _BOUNDED}
_SOFTMAXES = ("Softmax", "LogSoftmax")
_FIRST_OPSET_WITH_ONE_SOFTMAX_AXIS = 13


@transform(root=("ArgMax", "ArgMin"), presets=["simplify"])
def eliminate_monotone_before_argmax(graph: Graph, search: Node) -> Outcome:
    function = graph.producer(search.inputs[0], *_RISES_AFTER, *_SOFTMAXES)
    if function is None:
        return NO_MATCH
    x = function.inputs[0]
    if function.op in _RISES_AFTER and not graph.producer(x, *_RISES_AFTER[function.op]):
        return Refused("the input may lie where the function is undefined or levels off")
    if function.op in _SOFTMAXES and not _normalizes_along(graph, function, search):
        return Refused("the Softmax is not along just the axis that is searched")
    if (function.op, search.op) == ("Softmax", "ArgMin"):
        return Refused("small probabilities all round to 0")

    return graph.replace(search, search.op, [x], **search.attrs)


def _normalizes_along(graph: Graph, softmax: Node, search: Node) -> bool:
    axes = [graph.argument(node, "axis") for node in (softmax, search)]
    normalized, searched = from_the_front(graph, axes, softmax.inputs[0])
    if graph.opset >= _FIRST_OPSET_WITH_ONE_SOFTMAX_AXIS:
        return searched == normalized
    # Over several axes, a whole row can lie so far below the maximum that it rounds to ties.
    return searched == normalized == graph.rank(softmax.inputs[0]) - 1
