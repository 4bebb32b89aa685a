"""Reshape with a target that is computed from shapes."""

import re
from math import prod
from typing import Any

import numpy as np

from onnx_conformance.cases import Case, ModelSource, Sketch, model, none_of, pattern

from .._shared.lapses import needing_static_sizes
from ._measuring import partly_dynamic

FUSED = none_of("Concat")


def reshaped(
    inputs: str, target: str, before: str = "t = Relu(x)", op: str = "Reshape", **more: Any
) -> ModelSource:
    """In `target`, t0 is t's first dimension, z1 is z's second, and t1*t2 is their product."""
    lines, constants, names = {}, {}, []
    for entry in target.split():
        name = entry.replace("*", "_by_").replace("-", "minus_")
        for tensor, axis in re.findall(r"([a-z])(\d)", entry):
            lines[f"{tensor}_shape"] = f"Shape({tensor})"
            lines[f"{tensor}{axis}"] = f"Gather({tensor}_shape, axis{axis})"
            constants[f"axis{axis}"] = [int(axis)]
        if "*" in entry:
            lines[name] = f"Mul({entry.replace('*', ', ')})"
        elif not entry[0].isalpha():
            name = f"size_{name}"
            constants[name] = [int(entry)]
        names.append(name)
    body = "  ".join(f"{name} = {call}" for name, call in lines.items())
    text = f"""({inputs}) => (float[{",".join("?" * len(names))}] y) {{
        {before}  {body}  to = Concat<axis=0>({", ".join(names)})  r = {op}(t, to)  y = Neg(r)
    }}"""
    return model(text, **constants | more)


# With one row, this leaves none.
TAIL: dict[str, Any] = {"before": "t = Slice(x, one, far)", "one": [1], "far": [2**63 - 1]}
CASES = [
    Case("batch_is_copied", reshaped("float[N,6] x", "t0 2 3"), FUSED),
    Case("two_are_copied", reshaped("float[N,M,6] x", "t0 t1 2 3"), FUSED),
    Case("beside_minus_1", reshaped("float[N,M,2] x", "t0 -1", opset=11), FUSED),
    Case("moved_size_is_inferred", reshaped("float[N,6] x", "2 t0 3"), FUSED),
    Case("product_is_inferred", reshaped("float[N,M,3] x", "t0*t1 3"), FUSED),
    Case("size_of_another_input", reshaped("float[N,4] x, float[N] z", "z0 2 2"), FUSED),
    *needing_static_sizes(
        Case("static_size_moves", reshaped("float[N,3,2] x", "t2 t0 t1"), FUSED),
        Case("zero_copies_a_static_size", reshaped("float[2,N,3] x", "0 3 t1"), FUSED),
    ),
    Case("allowzero", reshaped("float[N,M,6] x", "t0 t1 2 3", op="Reshape<allowzero=1>"), FUSED),
    Case("two_symbols_swap", reshaped("float[N,M] x", "t1 t0")),
    Case("anonymous_dimensions_swap", reshaped("float[?,?] x", "t1 t0")),
    Case("moved_size_beside_minus_1", reshaped("float[N,M,2] x", "t1 -1")),
    Case(
        "sizes_of_the_tensor_before_a_transpose",
        reshaped("float[N,M] x", "x0 x1", "t = Transpose(x)"),
    ),
    Case("copied_size_may_be_0", reshaped("float[N,M,2] x", "t0 t1*t2", **TAIL)),
    Case("zero_copies_a_size_that_may_be_0", reshaped("float[N,M,2] x", "0 t1*t2", **TAIL)),
    Case("zero_copies_a_size_of_0", reshaped("float[0,M,2] x", "0 t1*t2")),
    Case("zero_is_a_size", reshaped("float[N,0] x", "0 t0", op="Reshape<allowzero=1>")),
    Case(
        "zero_is_a_size_in_a_static_target",
        reshaped("float[3,0] x", "0 t0", op="Reshape<allowzero=1>"),
    ),
    Case(
        "entry_at_run_time_beside_a_pair",
        model(
            """(float[12] x, bool go) => (float[?,?,?] y) {
                n = Where(go, two, minus_one)  to = Concat<axis=0>(pair, n)  y = Reshape(x, to)
            }""",
            two=[2],
            minus_one=[-1],
            pair=[2, 3],
        ),
        FUSED,
    ),
    Case(
        "concat_is_the_data",
        model(
            """(int64[1] x) => (y) { t = Concat<axis=0>(x, five)  y = Reshape(t, to) }""",
            five=[5],
            to=[2, 1],
        ),
    ),
    Case(
        "target_of_unknown_length",
        model(
            """(float[N,3] x) => (float[?] y) {
                squeezed = Squeeze(x)  to = Shape(squeezed)  r = Reshape(x, to)
                s = Shape(r)  y = Cast<to=1>(s)
            }"""
        ),
    ),
]


@pattern(excused={"Gather.axis": "a shape has one axis", "Shape.*[td]": "fold_shape draws them"})
def draw(g: Sketch) -> None:
    x = partly_dynamic(g)
    sizes = g.op("Shape", x)
    axes = g.permutation(range(x.rank)) if g.rarely(3) else list(range(x.rank))
    entries = [g.op("Gather", sizes, np.array([axis])) for axis in axes]
    shape = [x.shape[axis] for axis in axes]
    if x.rank > 1 and g.flag():
        merged = g.op("Mul", *entries[-2:]) if g.flag() else g.constant([-1])
        entries[-2:], shape[-2:] = [merged], [prod(shape[-2:])]
    if g.flag():
        place = g.integer(0, len(shape))
        entries.insert(place, g.constant([1]))
        shape.insert(place, 1)
    allowzero = g.maybe(0, 1) if g.has("Reshape", "allowzero") else None
    target = g.op("Concat", *entries, axis=g.axis(0, 1))
    g.op_many("Reshape", x, target, outputs=1, shapes=[shape], allowzero=allowzero)
