"""What the specification asks of a model and onnx's checker does not test."""

from functools import cache
from math import prod

import numpy as np
from onnx import ModelProto, NodeProto
from onnx.defs import OpSchema

from onnx_conformance.cases.arguments import Arguments
from onnx_conformance.cases.choices import Rejected
from onnx_conformance.cases.draft import Draft
from onnx_conformance.protos.declarations import element_name

FIRST_OPSET_WITH_NEGATIVE_AXES = 11
_FOR_FLOAT8 = ("saturate", "round_mode")


@cache
def broadcasts(schema: OpSchema | None) -> bool:
    """Whether operands of other shapes may do: the operator's description says so."""
    return schema is not None and any(
        words in str(schema.doc) for words in ("multidirectional", "unidirectional", "numpy.matmul")
    )


@cache
def is_elementwise(schema: OpSchema | None) -> bool:
    """Whether it has several operands, and combines them element by element."""
    return (
        schema is not None
        and broadcasts(schema)
        and any(word in str(schema.doc) for word in ("multidirectional", "elementwise"))
    )


@cache
def _is_unidirectional(schema: OpSchema) -> bool:
    return "unidirectional" in str(schema.doc)


@cache
def _scalar_inputs(schema: OpSchema) -> list[int]:
    descriptions = (formal.description.lower() for formal in schema.inputs)
    return [at for at, it in enumerate(descriptions) if "must be a scalar" in it]


def require_defined(draft: Draft, node: NodeProto) -> None:
    """Reject a node whose result the specification leaves open."""
    schema = draft.schema(node)
    if schema is None or not node.input:
        return
    arguments = Arguments(draft, node, schema)
    constants = {at: name for at, name in enumerate(node.input) if name in draft.constants}
    if _is_unidirectional(schema):
        _require_unidirectional(draft, node)
    if node.op_type in ("Div", "Mod", "Pow", "BitShift") and 1 in constants:
        _require_integer_domain(draft, node)
    if node.op_type == "Reshape" and all(map(draft.is_static, (node.input[0], node.output[0]))):
        _require(prod(arguments.shape) == prod(draft.shape_of(node.output[0])), "sizes differ")
    if node.op_type in ("Cast", "CastLike"):
        is_plain = all(arguments[it] in (None, arguments.default(it)) for it in _FOR_FLOAT8)
        is_float8 = element_name(draft.element(node.output[0])).startswith("float8")
        _require(is_plain or is_float8, "only a Cast to float8 rounds or saturates otherwise")
    if node.op_type == "Resize" and arguments["antialias"]:
        _require(arguments["mode"] in ("linear", "cubic"), "only these modes have a filter")
    if node.op_type == "Attention":
        _require((arguments["scale"] or 0) >= 0, "the root of the scale is taken")
    if any(it.name == "auto_pad" and it.s != b"NOTSET" for it in node.attribute):
        _require(arguments["pads"] is None, "pads exclude auto_pad")
    for name in ("axis", "axes"):
        # Quantization with one scale ignores its axis.
        if arguments.is_given(name) and not node.op_type.endswith("uantizeLinear"):
            _require_within_rank(arguments, name)
    for name in (constants[at] for at in _scalar_inputs(schema) if at in constants):
        _require(not draft.shape_of(name), f"{name} must be a scalar")


def largest_tensor(model: ModelProto) -> int:
    graph = model.graph
    declared = (*graph.input, *graph.value_info, *graph.output)
    sizes = [prod(dim.dim_value or 1 for dim in it.type.tensor_type.shape.dim) for it in declared]
    return max(sizes + [prod(it.dims) for it in graph.initializer], default=0)


def _require_within_rank(arguments: Arguments, name: str) -> None:
    draft, node = arguments.draft, arguments.node
    try:
        axes, rank = np.ravel(arguments[name]), len(arguments.shape)
        rank = max(rank + (node.op_type == "Flatten"), len(draft.shape_of(node.output[0])))
    except Rejected:  # The axes are computed, or a rank is not known.
        return
    lowest = -rank if draft.opset >= FIRST_OPSET_WITH_NEGATIVE_AXES else 0
    _require(all(lowest <= it < rank for it in axes), "there is no such axis")
    _require(len({it % rank for it in axes}) == len(axes), "an axis is named twice")


def _require_unidirectional(draft: Draft, node: NodeProto) -> None:
    result = draft.shape_of(node.output[0])
    for name in filter(None, node.input[2 if node.op_type == "Gemm" else 1 :]):
        shape = draft.shape_of(name)
        sizes = zip(shape[::-1], result[::-1], strict=False)
        fits = len(shape) <= len(result) and all(own in (1, size) for own, size in sizes)
        _require(fits, f"{name} would widen the result")


def _require_integer_domain(draft: Draft, node: NodeProto) -> None:
    if draft.dtype(node.input[0]).kind not in "iu":
        return
    values = draft.values(node.input[1])
    is_defined = values != 0 if node.op_type in ("Div", "Mod") else (values >= 0) & (values < 8)
    _require(bool(np.all(is_defined)), f"{node.op_type} of integers is not defined for these")


def _require(condition: bool, reason: str) -> None:
    if not condition:
        raise Rejected(reason)
