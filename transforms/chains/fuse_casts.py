"""Cast(x, type of x) = x, and Cast(Cast(x, A), B) = Cast(x, B) where A holds every value of x."""

from typing import Any

import numpy as np

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, transform

_PLAIN_TYPES = frozenset(map(np.dtype, "?bBhHiIqQefd"))


@transform(root="Cast", presets=["simplify"])
def fuse_casts(graph: Graph, second: Node) -> Outcome:
    middle, target = graph.dtype(second.inputs[0]), graph.dtype(second.outputs[0])
    if middle == target:
        return graph.forward(second.outputs[0], second.inputs[0])
    first = graph.producer(second.inputs[0], "Cast")
    if first is None:
        return NO_MATCH
    source = graph.dtype(first.inputs[0])
    if not {source, middle, target} <= _PLAIN_TYPES:
        return Refused("strings and the narrowest types have conversion rules of their own")
    if not _holds_every_value(middle, source):
        return Refused("the first Cast may change a value")
    if (
        middle.kind == "f"
        and {source.kind, target.kind} <= {"i", "u"}
        and not np.can_cast(source, target)
    ):
        return Refused("out of range, an integer wraps and a float does not")

    if source == target:
        return graph.forward(second.outputs[0], first.inputs[0])
    return graph.replace(second, "Cast", first.inputs, to=graph.argument(second, "to"))


def _holds_every_value(wider: np.dtype[Any], dtype: np.dtype[Any]) -> bool:
    # numpy calls int64 to float64 safe, although it rounds.
    if dtype.kind in "iu" and wider.kind == "f":
        return np.iinfo(dtype).bits <= np.finfo(wider).nmant
    return np.can_cast(dtype, wider)
