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


def sizes(kind: onnx.TypeProto) -> list[int | str] | None:
    field = kind.WhichOneof("value")
    if field in ("sequence_type", "optional_type"):
        return sizes(getattr(kind, field).elem_type)
    if not kind.tensor_type.HasField("shape"):
        return None
    return [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or "?"
        for dim in kind.tensor_type.shape.dim
    ]


def is_narrowed(was: list[int | str] | None, now: list[int | str] | None) -> bool:
    if now is None:
        return False
    if was is None or len(was) != len(now):
        return True
    return any(isinstance(size, int) and size != was[axis] for axis, size in enumerate(now))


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
        if is_narrowed(sizes(old.type), sizes(new.type)):
            return f"input {old.name!r} went from {sizes(old.type)} to {sizes(new.type)}"
    return None


def check(before: onnx.ModelProto, after: onnx.ModelProto, strict_initializers: bool) -> None:
    fault = difference(before, after, strict_initializers)
    if fault:
        sys.exit(f"FAULT: {fault}")
