"""The candidate declares the inputs and outputs that the original does."""

from collections.abc import Sequence

from onnx import GraphProto, ValueInfoProto

from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.settings import InterfaceChange
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.protos.declarations import dimensions, fed_inputs, format_shape, type_name

ORDER = 20


def check(comparison: Comparison) -> Verdict | None:
    before, after = comparison.original.model.graph, comparison.candidate.model.graph
    settings = comparison.settings
    if fault := _interface_fault(before, after, settings.interface, settings.strict_initializers):
        return Verdict("interface", fault)
    fault = _retyped("output", before.output, after.output)
    return Verdict("dtype", fault) if fault else None


def _interface_fault(
    before: GraphProto,
    after: GraphProto,
    declared: InterfaceChange,
    strict_initializers: bool | None,
) -> str | None:
    old, new = fed_inputs(before), fed_inputs(after)
    fault = _list_fault("input", old, new) or _list_fault("output", before.output, after.output)
    fault = fault or _retyped("input", old, new)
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
            return _retyped(side, [was], [now])
    return None


def _retyped(
    side: str, before: Sequence[ValueInfoProto], after: Sequence[ValueInfoProto]
) -> str | None:
    for was, now in zip(before, after, strict=True):
        old_type, new_type = type_name(was.type), type_name(now.type)
        if old_type != new_type and "undefined" not in old_type:
            return f"{side} {was.name} was retyped from {old_type} to {new_type}"
    return None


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
