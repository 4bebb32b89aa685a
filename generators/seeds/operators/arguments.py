"""The arguments of a new node: the specimen's, drawn ones, or echoes of an earlier node's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import NodeProto

from onnx_conformance.cases.arguments import Arguments
from onnx_conformance.cases.draft import Draft
from onnx_conformance.cases.roles import draw_argument, drawable, has_role
from onnx_conformance.protos.index import GraphIndex

from .specimens import Specimen

# The specimens leave these out more often than models do.
_USUAL = ("axis", "axes", "perm")


def add_arguments(arguments: Arguments, specimen: Specimen, fixed: Mapping[str, Any]) -> None:
    g, node = arguments.draft, arguments.node
    for name, value in specimen.arguments.items():
        is_known = arguments.is_attribute(name) or arguments.position(name) is not None
        is_drawn = specimen.takes_any_shape and has_role(node.op_type, name)
        if is_known and not is_drawn and not arguments.is_given(name):
            arguments[name] = value
    for name, value in fixed.items():
        arguments[name] = value
    if node.domain or not node.input:
        return
    names = [it for it in drawable(arguments.schema) if it not in fixed]
    for name in names:
        if _is_drawn(g, specimen, name, among=len(names)):
            echo = None if g.rarely(3 if name in _USUAL else 2) else _echo(g, node, name)
            arguments[name] = draw_argument(arguments, name) if echo is None else echo


def _is_drawn(g: Draft, specimen: Specimen, name: str, among: int) -> bool:
    is_given = name in specimen.arguments
    if not has_role(specimen.node.op_type, name):
        return g.rarely(4 if among < 4 else 2 * among)
    if not specimen.takes_any_shape:
        # The other operands are shaped for the specimen's axis.
        return (is_given and name != "axis" and g.rarely(3)) or name == "equation"
    if name in _USUAL and not specimen.arguments.keys() & {"pads", "scales", "sizes"}:
        return is_given or not g.rarely(3)
    return is_given


def _echo(g: Draft, node: NodeProto, name: str) -> Any:
    """What an earlier node has for this argument; for one upstream, what undoes that."""
    index = GraphIndex(g.graph)
    for at, earlier in reversed(list(enumerate(index.nodes))):
        theirs = Arguments.of(g, earlier)
        if name in ("axis", "axes"):
            if (axes := theirs["axes"] or theirs["axis"]) is not None:
                return np.ravel(axes).tolist() if name == "axes" else int(np.ravel(axes)[0])
        elif earlier.op_type == node.op_type and theirs.is_given(name):
            is_upstream = at in index.ancestors(node.input[:1])
            if is_upstream and name == "perm":
                return np.argsort(theirs[name]).tolist()
            return list(theirs.shape) if is_upstream and name == "shape" else theirs[name]
    return None
