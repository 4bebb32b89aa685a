"""Undoes the changes of interface that policies and adapters allow. Values are still compared."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np
from onnx import GraphProto, ModelProto, TensorProto, ValueInfoProto, helper

from onnx_conformance.errors import UsageError
from onnx_conformance.oracle.settings import Request, Settings
from onnx_conformance.protos import adapters
from onnx_conformance.protos.declarations import (
    element_name,
    fed_inputs,
    innermost,
    keeps_listed_initializers,
    listed_initializers,
)
from onnx_conformance.protos.index import GraphIndex
from onnx_conformance.protos.names import Names, rename_tensors, tensor_names
from onnx_conformance.protos.walk import opset_of

_FIRST_OPSET_THAT_LOOPS_OVER_SEQUENCES = 13
FLOAT_WIDTHS = (
    TensorProto.BFLOAT16,
    TensorProto.FLOAT16,
    TensorProto.FLOAT,
    TensorProto.DOUBLE,
)
"""The narrowest first."""


def align_interfaces(request: Request) -> Request:
    settings = request.settings
    if request.after is None or not (settings.allow or settings.lossy or settings.adapt):
        return request
    if not settings.adapt and _signature(request.before.graph) == _signature(request.after.graph):
        return request
    before, after = deepcopy(request.before), deepcopy(request.after)
    if settings.allows("renamed"):
        _rename(before.graph, after.graph, settings.strict_initializers)
    if settings.allows("dropped-inputs"):
        _restore_inputs(before.graph, after.graph)
    _adapt(before, after, settings.adapt)
    if settings.allows("retyped"):
        settings = _retype(before, after, settings)
    return replace(request, before=before, after=after, settings=settings)


def _signature(graph: GraphProto) -> list[object]:
    return [[(it.name, element_of(it)) for it in side] for side in (graph.input, graph.output)]


def element_of(value: ValueInfoProto) -> int:
    return int(innermost(value.type).tensor_type.elem_type)


def _rename(before: GraphProto, after: GraphProto, strict_initializers: bool | None) -> None:
    old, new = fed_inputs(before), fed_inputs(after)
    if len(old) != len(new):  # Some were dropped, so only those that are read can have a place.
        readers, outputs = GraphIndex(before).readers, {it.name for it in before.output}
        old = [it for it in old if readers[it.name] or it.name in outputs]
    sides = [(old, new), (list(before.output), list(after.output))]
    if keeps_listed_initializers(before, strict_initializers):
        sides.append((_with_defaults(before), _with_defaults(after)))
    names: dict[str, str] = {}
    for ours, theirs in sides:
        if len(ours) == len(theirs):
            names |= {now.name: was.name for was, now in zip(ours, theirs, strict=True)}
    taken = tensor_names(after)
    in_the_way = sorted((taken - names.keys()) & set(names.values()))
    unused = Names(taken | set(names.values()))
    rename_tensors(after, names | {it: unused.fresh(it) for it in in_the_way})


def _with_defaults(graph: GraphProto) -> list[ValueInfoProto]:
    listed = listed_initializers(graph)
    return [it for it in graph.input if it.name in listed]


def _restore_inputs(before: GraphProto, after: GraphProto) -> None:
    """They come back unread, so the outputs show whether any depended on them."""
    old, new = fed_inputs(before), {it.name: deepcopy(it) for it in fed_inputs(after)}
    if [it.name for it in old if it.name in new] != list(new):
        return
    taken = tensor_names(after)
    in_the_way = [it.name for it in old if it.name in taken and it.name not in new]
    rename_tensors(after, {it: Names(taken).fresh(it) for it in in_the_way})
    constants = [deepcopy(it) for it in after.input if it.name not in new]
    del after.input[:]
    after.input.extend([*(new.get(it.name, it) for it in old), *constants])


def _adapt(before: ModelProto, after: ModelProto, adapt: adapters.Adapters) -> None:
    for model, other, texts in ((after, before, adapt.inputs), (before, after, adapt.preprocess)):
        for name, text in texts.items():
            if at := _places(
                "input", name, before.graph.input, model.graph.input, other.graph.input
            ):
                fed = other.graph.input[at[1]]
                adapters.put_before(model, at[0], adapters.parse_adapter(text), fed)
    for name, text in adapt.outputs.items():
        if at := _places(
            "output", name, before.graph.output, before.graph.output, after.graph.output
        ):
            adapters.put_after(
                before, at[0], adapters.parse_adapter(text), after.graph.output[at[1]]
            )


def _places(
    side: str, name: str, original: Sequence[ValueInfoProto], *lists: Sequence[ValueInfoProto]
) -> list[int]:
    """The name's place in each list; none where the result lacks it, which is its fault."""
    if all(it.name != name for it in original):
        known = ", ".join(it.name for it in original)
        raise UsageError(f"an adapter is given for {side} {name!r}, but there are only {known}")
    places = [at for values in lists for at, it in enumerate(values) if it.name == name]
    return places if len(places) == len(lists) else []


def _retype(before: ModelProto, after: ModelProto, settings: Settings) -> Settings:
    """Both meet at the narrower type. A lossy result is held to the original's own, though."""
    feeds = [dict(feed) for feed in settings.feeds]
    for side, values in (("input", fed_inputs(before.graph)), ("output", before.graph.output)):
        for was in deepcopy(list(values)):
            now = next((it for it in getattr(after.graph, side) if it.name == was.name), was)
            old, new = element_of(was), element_of(now)
            if old == new or not {old, new} <= set(FLOAT_WIDTHS):
                continue
            common = old if settings.lossy else min(old, new, key=FLOAT_WIDTHS.index)
            declare_as(after if common == old else before, side, was.name, common)
            for feed in (it for it in feeds if side == "input" and was.name in it):
                dtype, value = helper.tensor_dtype_to_np_dtype(common), feed[was.name]
                is_sequence = isinstance(value, list)
                feed[was.name] = (
                    [np.asarray(it, dtype) for it in value]
                    if is_sequence
                    else np.asarray(value, dtype)
                )
    return replace(settings, feeds=feeds)


def declare_as(model: ModelProto, side: str, name: str, element: int) -> None:
    place, value = next(it for it in enumerate(getattr(model.graph, side)) if it[1].name == name)
    target = element_of(value) if side == "input" else element
    body = f"y = Cast<to={target}>(x)"
    if value.type.HasField("sequence_type"):
        body = _cast_of_a_sequence(target, opset_of(model))
    elif not value.type.HasField("tensor_type"):
        return
    outside = deepcopy(value)
    innermost(outside.type).tensor_type.elem_type = element
    splice = adapters.put_before if side == "input" else adapters.put_after
    splice(model, place, adapters.parse_adapter(f"(x) => (y) {{ {body} }}"), outside)


def _cast_of_a_sequence(target: int, opset: int) -> str:
    """SequenceMap came only with opset 17. Before 13, the items must be of one shape."""
    if opset < _FIRST_OPSET_THAT_LOOPS_OVER_SEQUENCES:
        return f"""whole = ConcatFromSequence<axis=0, new_axis=1>(x)
            cast = Cast<to={target}>(whole)  y = SplitToSequence<keepdims=0>(cast)"""
    items = f"seq({element_name(target)}[])"
    return f"""count = SequenceLength(x)  none = SequenceEmpty<dtype={target}>()
        y = Loop(count, , none) <body = each (int64 at, bool go, {items} some)
            => (bool on, {items} more) {{
            on = Identity(go)  item = SequenceAt(x, at)  cast = Cast<to={target}>(item)
            more = SequenceInsert(some, cast)
        }}>"""
