"""Models that read a tensor's shape, and tensors whose shape is easy to get wrong."""

import re
from typing import Any

from onnx import ModelProto

from onnx_conformance.cases import NUMBERS, ModelSource, Sketch, Value, model


def measured(inputs: str, body: str, read: str = "Shape(t)", **constants: Any) -> ModelSource:
    """`body` computes t. Some optimizers fold no output, so a Neg follows.

    Each float input has a reader of its own, or dropping it would hide a wrong size.
    """
    floats = re.findall(r"float\S* (\w+)", inputs)
    outputs = "".join(f", minus_{name}" for name in floats)
    readers = "  ".join(f"minus_{name} = Neg({name})" for name in floats)
    text = f"({inputs}) => (int64[?] y{outputs}) {{ {body}  n = {read}  y = Neg(n)  {readers} }}"
    source = model(text, **constants)

    def build() -> ModelProto:
        # The optimizer is to infer the shapes itself, and onnx gets some of these wrong.
        built = source()
        del built.graph.value_info[:]
        return built

    return build


def dimension(inputs: str, body: str, axis: int, **constants: Any) -> ModelSource:
    """The size of one axis of t, which `body` computes."""
    read = "Gather<axis=0>(dims, axis_read)"
    return measured(inputs, f"{body}  dims = Shape(t)", read, axis_read=[axis], **constants)


def partly_dynamic(g: Sketch) -> Value:
    """A source, or mostly its sum with an input that has some symbolic dimensions."""
    x = g.source(ranks=(3, 2, 4, 1), dtypes=NUMBERS)
    if g.rarely(4):
        return x
    free = g.input(x.shape, x.dtype, dynamic=g.subset(range(x.rank))[: g.pick((1, 1, 2))])
    if g.rarely(4):
        return g.op("Add", x, free)
    g.op("Identity", x)
    return free


def shape_of(g: Sketch, x: Value) -> Value:
    """Now and then of a part of the axes, with bounds that may lie beyond them."""
    if not g.has("Shape", "start") or g.flag():
        return g.op("Shape", x)
    bounds = range(-x.rank - 1, x.rank + 2)
    start, end = g.maybe(1, *bounds), g.maybe(-1, *bounds)
    length = len(x.shape[start:end])
    return g.op_many("Shape", x, outputs=1, shapes=[(length,)], start=start, end=end)[0]
