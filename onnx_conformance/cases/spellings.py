"""Other ways to write an operator: its definition in onnx's schema, and what exporters write."""

from collections.abc import Collection
from random import Random

import numpy as np
from onnx import ModelProto, NodeProto, helper, numpy_helper

from onnx_conformance.cases.choices import Rejected
from onnx_conformance.cases.draft import ONNX_ERRORS, Draft
from onnx_conformance.cases.text import with_inferred_outputs
from onnx_conformance.protos.editing import remove_named
from onnx_conformance.protos.inlining import inline_definitions
from onnx_conformance.protos.walk import operator_counts

# `a` and `b` are the operands, and a number is a constant of their type.
_EQUIVALENTS: dict[str, list[tuple[object, ...]]] = {
    "Add": [("Sum", "a", "b"), ("Sub", "a", ("Neg", "b"))],
    "Sub": [("Add", "a", ("Neg", "b")), ("Neg", ("Sub", "b", "a"))],
    "Div": [("Mul", "a", ("Reciprocal", "b")), ("Mul", "a", ("Pow", "b", -1))],
    "Neg": [("Mul", "a", -1), ("Sub", 0, "a")],
    "Abs": [("Max", "a", ("Neg", "a"))],
    "Sqrt": [("Pow", "a", 0.5)],
    "Reciprocal": [("Div", 1, "a"), ("Pow", "a", -1)],
    "Relu": [("Clip", "a", 0), ("Max", "a", 0)],
    "Sigmoid": [("Reciprocal", ("Add", ("Exp", ("Neg", "a")), 1))],
    "Less": [("Greater", "b", "a")],
    "Greater": [("Less", "b", "a")],
    "Max": [("Where", ("Greater", "a", "b"), "a", "b")],
    "Min": [("Where", ("Less", "a", "b"), "a", "b")],
}
_RESHAPES = ("Squeeze", "Unsqueeze", "Flatten", "Identity")


def respell(draft: Draft) -> None:
    node = draft.pick(draft.operators())
    op = node.op_type
    operands: dict[str, str] = dict(zip("ab", node.input, strict=False))
    is_plain = len(node.input) == 2 or op not in ("Max", "Min")
    options = list(_EQUIVALENTS.get(op, ())) if is_plain else []
    if op == "Mul" and operands["a"] == operands["b"]:
        options.append(("Pow", "a", 2))
    elif op == "Pow" and np.array_equal(draft.values(operands["b"]), 2):
        options.append(("Mul", "a", "a"))
    elif op in _RESHAPES and draft.is_static(node.output[0]):
        operands["b"] = draft.add_constant(np.array(draft.shape_of(node.output[0]), np.int64))
        options.append(("Reshape", "a", "b"))
    if not options:
        draft.model.CopyFrom(expand_definitions(draft.model, [op]))
        return
    at = list(draft.graph.node).index(node)

    def write(term: object, output: str = "") -> str:
        nonlocal at
        if isinstance(term, str):
            return operands[term]
        if not isinstance(term, tuple):
            return draft.add_constant(np.array(term).astype(draft.dtype(operands["a"])))
        inputs, output = [write(it) for it in term[1:]], output or draft.fresh_name("t")
        draft.graph.node.insert(at, NodeProto(op_type=term[0], input=inputs, output=[output]))
        at += 1
        return output

    write(draft.pick(options), node.output[0])
    del draft.graph.node[at]


def expand_definitions(model: ModelProto, ops: Collection[str]) -> ModelProto:
    """Each of these operators as the body that its schema gives, with plain constants."""
    try:
        inlined = inline_definitions(with_inferred_outputs(model), ops)
        remove_named(inlined.graph.value_info, [it.name for it in model.graph.initializer])
        draft = Draft(with_inferred_outputs(inlined), Random(0))
    except (*ONNX_ERRORS, RuntimeError) as error:
        raise Rejected(str(error)) from None
    if left := [op for op in ops if operator_counts(inlined)[op]]:
        raise Rejected(f"onnx does not define {left[0]} by other operators in this opset")
    old = {name for node in model.graph.node for name in node.output}
    for node in draft.graph.node:
        if node.op_type == "CastLike" and node.output[0] not in old:
            _cast_plainly(draft, node)
    return draft.model


def _cast_plainly(draft: Draft, node: NodeProto) -> None:
    """Definitions serve every type through CastLike. A model of one type has no need of that."""
    (source, like), outputs = node.input, node.output
    if source in draft.constants:
        value = numpy_helper.from_array(draft.values(source).astype(draft.dtype(like)))
        node.CopyFrom(helper.make_node("Constant", [], outputs, value=value))
    else:
        node.CopyFrom(helper.make_node("Cast", [source], outputs, to=draft.element(like)))
