from __future__ import annotations

import sys

import onnx


def signature(values: list[onnx.ValueInfoProto]) -> list[tuple[str, str]]:
    return [(value.name, type_name(value.type)) for value in values]


def type_name(kind: onnx.TypeProto) -> str:
    field = kind.WhichOneof("value") or "tensor_type"
    if field in ("sequence_type", "optional_type"):
        return f"{field}({type_name(getattr(kind, field).elem_type)})"
    return str(onnx.TensorProto.DataType.Name(kind.tensor_type.elem_type))


def sizes(value: onnx.ValueInfoProto) -> list[int | str]:
    return [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or "?"
        for dim in value.type.tensor_type.shape.dim
    ]


def is_narrowed(old: onnx.ValueInfoProto, new: onnx.ValueInfoProto) -> bool:
    if not new.type.tensor_type.HasField("shape"):
        return False
    was, now = sizes(old), sizes(new)
    return len(was) != len(now) or any(
        isinstance(n, int) and n != was[i] for i, n in enumerate(now)
    )


def difference(before: onnx.ModelProto, after: onnx.ModelProto, strict: bool) -> str | None:
    def inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
        constants = [] if strict else [tensor.name for tensor in model.graph.initializer]
        return [value for value in model.graph.input if value.name not in constants]

    for side, was, now in [
        ("inputs", signature(inputs(before)), signature(inputs(after))),
        ("outputs", signature(list(before.graph.output)), signature(list(after.graph.output))),
    ]:
        if was != now:
            return f"the {side} were {was} and are now {now}"
    for old, new in zip(inputs(before), inputs(after)):  # noqa: B905
        if is_narrowed(old, new):
            return f"input {old.name!r} took the shape {sizes(old)} and now takes {sizes(new)}"
    return None


def check(before: onnx.ModelProto, after: onnx.ModelProto, strict_initializers: bool) -> None:
    fault = difference(before, after, strict_initializers)
    if fault:
        sys.exit(f"FAULT: {fault}")
