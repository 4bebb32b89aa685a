from __future__ import annotations

import re
from typing import Any

import onnx

from onnx_conformance.reproducer.parts.outcomes import FaultFound


def signature(values: list[onnx.ValueInfoProto], allow: list[str]) -> list[str]:
    """Their types and names, as far as the policies hold them fixed."""
    types = [type_name(value.type) for value in values]
    if "retyped" in allow:
        types = [re.sub(r"B?FLOAT16|DOUBLE", "FLOAT", name) for name in types]
    if "renamed" in allow:
        return types
    return [f"{types[place]} {value.name}" for place, value in enumerate(values)]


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


def check_interface(before: onnx.ModelProto, after: onnx.ModelProto, rules: dict[str, Any]) -> None:
    listed = {value.name for value in before.graph.input}
    defaults = {tensor.name for tensor in before.graph.initializer}
    # A model that lists all of its initializers as inputs means them as weights.
    must_stay = listed if rules.get("strict_initializers", not defaults <= listed) else ()

    def inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
        constants = [it.name for it in model.graph.initializer if it.name not in must_stay]
        return [value for value in model.graph.input if value.name not in constants]

    allow, old_inputs, new_inputs = rules.get("allow", []), inputs(before), inputs(after)
    if "dropped-inputs" in allow and len(new_inputs) < len(old_inputs):
        old_inputs = [it for it in old_inputs if it.name in [new.name for new in new_inputs]]
    for side, old_values, new_values in [
        ("inputs", old_inputs, new_inputs),
        ("outputs", list(before.graph.output), list(after.graph.output)),
    ]:
        was, now = signature(old_values, allow), signature(new_values, allow)
        if was != now:
            raise FaultFound(f"the {side} were {was} and are now {now}")
    for old, new in zip(old_inputs, new_inputs):  # noqa: B905
        if is_narrowed(sizes(old.type), sizes(new.type)):
            raise FaultFound(f"input {old.name!r} went from {sizes(old.type)} to {sizes(new.type)}")


def check_declared_sizes(before: onnx.ModelProto, after: onnx.ModelProto, outputs: Any) -> None:
    """`outputs` are the original's."""
    for old, new, value in zip(before.graph.output, after.graph.output, outputs):  # noqa: B905
        shape, was, now = list(getattr(value, "shape", ())), sizes(old.type), sizes(new.type)
        if hasattr(value, "shape") and is_narrowed(shape, now) and not is_narrowed(shape, was):
            raise FaultFound(
                f"output {old.name!r} is declared {now}, but the original gives {shape}"
            )
