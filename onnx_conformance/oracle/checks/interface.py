"""The candidate declares the inputs and outputs that the original does."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

from onnx import GraphProto, ModelProto, ValueInfoProto
from onnx.shape_inference import infer_shapes

from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.settings import Feed, InterfaceChange, Settings
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.protos.declarations import (
    Dimension,
    dimensions,
    fed_inputs,
    format_shape,
    listed_initializers,
    type_name,
)
from onnx_conformance.protos.index import GraphIndex
from onnx_conformance.protos.walk import all_graphs


def check(comparison: Comparison) -> Verdict | None:
    before, after = comparison.original.model.graph, comparison.candidate.model.graph
    settings = comparison.settings
    fault = _interface_fault(before, after, settings.interface)
    if fault is None and settings.strict_initializers:
        fault = _default_fault(before, after, settings)
    if fault:
        return Verdict("interface", fault)
    fault = _retyped("output", before.output, after.output)
    return Verdict("dtype", fault) if fault else None


def misdeclared_output(
    before: ModelProto, after: ModelProto, feed: Feed, results: Sequence[Any]
) -> Verdict | None:
    """Where the candidate newly declares a size or rank that the original's `results` lack."""
    outputs = zip(before.graph.output, after.graph.output, results, strict=True)
    for place, (was, now, result) in enumerate(outputs):
        if was.type == now.type:
            continue
        old, new = dimensions(was.type), dimensions(now.type)
        for tensor in result if isinstance(result, list) else [result]:
            if not hasattr(tensor, "shape"):
                continue
            false = set(_false_claims(new, tensor.shape)) - set(_false_claims(old, tensor.shape))
            # A kernel may depart from the specification, which is no fault of the declaration.
            if false and false - set(_false_claims(_inferred(before, place), tensor.shape)):
                detail = (
                    f"output {was.name} went from {format_shape(old)} to {format_shape(new)}, "
                    f"but the original gives {list(tensor.shape)}"
                )
                return Verdict("interface", detail, was.name, feed)
    return None


def _false_claims(
    dims: Sequence[Dimension] | None, shape: Sequence[int]
) -> Iterator[tuple[int | None, int]]:
    """Each axis with its declared size; or None, with the declared rank."""
    if dims is not None and len(dims) != len(shape):
        yield None, len(dims)
    elif dims is not None:
        yield from (
            (axis, dim)
            for axis, dim in enumerate(dims)
            if isinstance(dim, int) and dim != shape[axis]
        )


def _inferred(model: ModelProto, output: int) -> list[Dimension] | None:
    """From the inputs alone: the other declarations may be stale."""
    bare = deepcopy(model)
    for graph in all_graphs(bare.graph):
        del graph.value_info[:]
        for value in graph.output:
            value.ClearField("type")
    return dimensions(infer_shapes(bare).graph.output[output].type)


def _interface_fault(
    before: GraphProto, after: GraphProto, declared: InterfaceChange
) -> str | None:
    old, new = fed_inputs(before), fed_inputs(after)
    fault = _list_fault("input", old, new) or _list_fault("output", before.output, after.output)
    return fault or _retyped("input", old, new) or _narrowed(before, old, new, declared)


def _default_fault(before: GraphProto, after: GraphProto, settings: Settings) -> str | None:
    """Inputs with an initializer are held to the same rules as those that must be fed."""
    names = {value.name for value in before.input}
    if settings.allows("dropped-inputs"):
        index, outputs = GraphIndex(before), [value.name for value in before.output]
        needed = {*outputs, *(it for at in index.ancestors(outputs) for it in index.reads[at])}
        names -= listed_initializers(before) - needed
    old, new = ([it for it in graph.input if it.name in names] for graph in (before, after))
    if fault := _list_fault("input", old, new):
        return f"{fault}; --no-strict-initializers lets an input with an initializer go"
    fault = None if settings.allows("retyped") else _retyped("input", old, new)
    return fault or _narrowed(before, old, new, settings.interface)


def _narrowed(
    before: GraphProto,
    old: Sequence[ValueInfoProto],
    new: Sequence[ValueInfoProto],
    declared: InterfaceChange,
) -> str | None:
    pins = _pinned_symbols(before, declared) if declared.pinned else {}
    faults = (_shape_fault(was, now, declared, pins) for was, now in zip(old, new, strict=True))
    return next(filter(None, faults), None)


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
