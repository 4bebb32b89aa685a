"""Compares the inputs and outputs that two models declare."""

from collections.abc import Sequence

from onnx import GraphProto, TensorProto, TypeProto, ValueInfoProto

from onnx_conformance.oracle.request import InterfaceChange

Dimension = int | str | None
"""A size, a symbol, or None where it is anonymous."""


def fed_inputs(graph: GraphProto) -> list[ValueInfoProto]:
    """The inputs that a caller has to supply."""
    constants = {tensor.name for tensor in graph.initializer}
    constants.update(sparse.values.name for sparse in graph.sparse_initializer)
    return [value for value in graph.input if value.name not in constants]


def innermost(kind: TypeProto) -> TypeProto:
    """The type inside any sequences and optionals."""
    field = kind.WhichOneof("value")
    if field in ("sequence_type", "optional_type"):
        return innermost(getattr(kind, field).elem_type)
    return kind


def dimensions(kind: TypeProto) -> list[Dimension] | None:
    """None where the rank is unknown. Some exporters write -1 or `?` for an anonymous size."""
    tensor = innermost(kind).tensor_type
    if not tensor.HasField("shape"):
        return None
    return [
        (dim.dim_value if dim.dim_value >= 0 else None)
        if dim.HasField("dim_value")
        else (None if dim.dim_param in ("", "?", "-1") else dim.dim_param)
        for dim in tensor.shape.dim
    ]


def format_shape(dims: Sequence[Dimension] | None) -> str:
    if dims is None:
        return "an unknown rank"
    return f"[{', '.join('?' if dim is None else str(dim) for dim in dims)}]"


def interface_fault(
    before: GraphProto, after: GraphProto, declared: InterfaceChange, strict_initializers: bool
) -> str | None:
    old, new = fed_inputs(before), fed_inputs(after)
    fault = _list_fault("input", old, new) or _list_fault("output", before.output, after.output)
    fault = fault or retyped("input", old, new)
    if fault is None and strict_initializers:
        names = {value.name for value in before.input}
        kept = [value for value in after.input if value.name in names]
        fault = _list_fault("input", before.input, kept)
    pins = _pinned_symbols(before, declared) if declared.pinned else {}
    faults = (_shape_fault(was, now, declared, pins) for was, now in zip(old, new, strict=True))
    return fault or next(filter(None, faults), None)


def _list_fault(
    side: str, before: Sequence[ValueInfoProto], after: Sequence[ValueInfoProto]
) -> str | None:
    old, new = [value.name for value in before], [value.name for value in after]
    if old != new:
        dropped = ", ".join(name for name in old if name not in new)
        added = ", ".join(name for name in new if name not in old)
        if dropped and added:
            return f"{side} {dropped} was renamed to or replaced by {added}"
        if dropped or added:
            return f"{side} {dropped or added} was {'dropped' if dropped else 'added'}"
        return f"the {side}s were reordered from {', '.join(old)} to {', '.join(new)}"
    for was, now in zip(before, after, strict=True):
        if was.type.WhichOneof("value") not in (None, now.type.WhichOneof("value")):
            return retyped(side, [was], [now])
    return None


def retyped(
    side: str, before: Sequence[ValueInfoProto], after: Sequence[ValueInfoProto]
) -> str | None:
    for was, now in zip(before, after, strict=True):
        old_type, new_type = _type_name(was.type), _type_name(now.type)
        if old_type != new_type and "undefined" not in old_type:
            return f"{side} {was.name} was retyped from {old_type} to {new_type}"
    return None


def _type_name(kind: TypeProto) -> str:
    match kind.WhichOneof("value"):
        case "sequence_type":
            return f"sequence({_type_name(kind.sequence_type.elem_type)})"
        case "optional_type":
            return f"optional({_type_name(kind.optional_type.elem_type)})"
        case "map_type":
            key = _element_name(kind.map_type.key_type)
            return f"map({key}, {_type_name(kind.map_type.value_type)})"
        case "sparse_tensor_type":
            return f"sparse({_element_name(kind.sparse_tensor_type.elem_type)})"
    return _element_name(kind.tensor_type.elem_type)


def _element_name(code: int) -> str:
    known = TensorProto.DataType.DESCRIPTOR.values_by_number.get(code)
    return str(known.name).lower() if known else f"type {code}"


def _shape_fault(
    was: ValueInfoProto, now: ValueInfoProto, declared: InterfaceChange, pins: dict[str, int]
) -> str | None:
    name, old, new = was.name, dimensions(was.type), dimensions(now.type)
    if name in declared.pinned:
        pinned = list(declared.pinned[name])
        if new == pinned:
            return None
        return f"input {name} was to be pinned to {pinned}, but has {format_shape(new)}"
    if new is None:
        return None
    change = f"input {name} went from {format_shape(old)} to {format_shape(new)}"
    if old is None or len(old) != len(new):
        return change
    freed = {axis % len(old) for axis in declared.freed.get(name, ()) if old}
    for axis, (old_dim, new_dim) in enumerate(zip(old, new, strict=True)):
        if not isinstance(new_dim, int):
            continue
        if axis in freed:
            return f"axis {axis} of input {name} was to be dynamic, but is {new_dim}"
        if new_dim != (pins.get(old_dim) if isinstance(old_dim, str) else old_dim):
            return change if isinstance(old_dim, int) else f"{change}: a dynamic size was pinned"
    return None


def _pinned_symbols(before: GraphProto, declared: InterfaceChange) -> dict[str, int]:
    """A symbol that is pinned in one input is pinned in all that share it."""
    return {
        dim: size
        for value in before.input
        for dim, size in zip(
            dimensions(value.type) or (), declared.pinned.get(value.name, ()), strict=False
        )
        if isinstance(dim, str)
    }
