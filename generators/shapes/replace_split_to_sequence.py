"""SplitToSequence, and the SequenceAt nodes that read it."""

from typing import Any

import numpy as np
from onnx import helper

from onnx_conformance.cases import Case, ModelSource, Sketch, model, none_of, pattern

from .._shared.lapses import needing_static_sizes

REPLACED = none_of("SplitToSequence", "SequenceAt")


def parts(
    call: str = "<axis=1>(x, split)", x: str = "float[4,4] x", rank: int = 2, **changes: Any
) -> ModelSource:
    """The parts are outputs: onnxruntime would reuse one's buffer for another of another size."""
    result = f"float[{','.join('?' * rank)}]"
    text = f"""({x}) => ({result} y, {result} z) {{
        s = SplitToSequence{call}  y = SequenceAt(s, first)  z = SequenceAt(s, second)
    }}"""
    return model(text, **{"first": 0, "second": -1} | changes)


CASES = needing_static_sizes(
    Case("equal_parts", parts(split=2), REPLACED),
    Case("given_sizes", parts(split=[1, 3]), REPLACED),
    Case("equal_parts_in_opset_13", parts(split=2, opset=13), REPLACED),
    Case("given_sizes_in_opset_11", parts(split=[1, 3], opset=11), REPLACED),
    Case("int32_sizes", parts(split=np.array([1, 3], np.int32)), REPLACED),
    Case("last_part_is_shorter", parts("<axis=-1>(x, split)", split=3), REPLACED),
    Case("one_part", parts(split=9), REPLACED),
    Case("rows_by_default", parts("(x)"), REPLACED),
    Case("axis_is_dropped", parts("<axis=1, keepdims=0>(x)", rank=1), REPLACED),
    Case("other_axis_of_one_stays", parts("<keepdims=0>(x)", "float[2,1,3] x"), REPLACED),
    Case("keepdims_is_ignored", parts("<keepdims=0>(x, split)", split=[1, 3]), REPLACED),
    Case("given_sizes_of_a_symbol", parts(x="float[N,4] x", split=[1, 3], second=1), REPLACED),
    Case("symbolic_length", parts(x="float[2,N] x", split=2)),
    Case(
        "size_at_run_time",
        model(
            """(float[6] x, bool go) => (float[?] y) {
                split = Where(go, two, three)  s = SplitToSequence(x, split)
                y = SequenceAt(s, last)
            }""",
            two=2,
            three=3,
            last=-1,
        ),
    ),
    Case(
        "position_at_run_time",
        model(
            """(float[4] x, bool go) => (float[?] y) {
                at = Where(go, first, last)  s = SplitToSequence(x, split)  y = SequenceAt(s, at)
            }""",
            split=[1, 3],
            first=0,
            last=-1,
        ),
    ),
    Case(
        "length_is_read",
        model(
            """(float[4] x) => (float[2] y, int64 n) {
                s = SplitToSequence(x, two)  y = SequenceAt(s, one)  n = SequenceLength(s)
            }""",
            one=1,
            two=2,
        ),
    ),
    Case(
        "part_is_erased",
        model(
            """(float[6] x) => (float[2] y) {
                s = SplitToSequence(x, two)  rest = SequenceErase(s, one)  y = SequenceAt(rest, one)
            }""",
            one=1,
            two=2,
        ),
    ),
    Case(
        "sequence_is_an_output",
        model(
            """(float[4] x) => (seq(float[?]) s, float[?] y) {
                s = SplitToSequence(x, split)  y = SequenceAt(s, one)
            }""",
            split=[1, 3],
            one=1,
        ),
    ),
    Case(
        "stacked_again",
        model(
            """(float[2,3] x) => (float[?,?,?] y) {
                s = SplitToSequence(x, split)  y = ConcatFromSequence<axis=-1, new_axis=1>(s)
            }""",
            split=[1, 1],
        ),
    ),
    Case(
        "stacked_again_in_opset_11",
        model(
            """(float[2,3] x, float[2,3] z) => (float[?,?,?] y) {
                s = SequenceConstruct(x, z)  y = ConcatFromSequence<axis=1, new_axis=1>(s)
            }""",
            opset=11,
        ),
    ),
    Case(
        "one_tensor_stacked_twice",
        model(
            """(float[2,3] x) => (float[?,?,?] y) {
                s = SequenceConstruct(x, x)  y = ConcatFromSequence<axis=0, new_axis=1>(s)
            }"""
        ),
    ),
    Case(
        "read_in_a_branch",
        model(
            """(float[4] x, bool go) => (float[?] y) {
                s = SplitToSequence(x, split)
                y = If(go) <
                    then_branch = t () => (float[?] u) { u = SequenceAt(s, first) },
                    else_branch = e () => (float[?] v) { v = SequenceAt(s, last) }
                >
            }""",
            split=[1, 3],
            first=0,
            last=-1,
        ),
    ),
)


@pattern(since=11)
def draw(g: Sketch) -> None:
    x = g.source(dtypes=("float32", "int64", "float64"), sizes=(1, 5))
    axis = g.integer(0, x.rank - 1)
    length = x.shape[axis]
    step = g.integer(1, length)
    sizes = [min(step, length - start) for start in range(0, length, step)]
    split = g.pick([step, sizes[::-1], None])
    sizes = [1] * length if split is None else split if isinstance(split, list) else sizes
    # Beside given sizes, onnxruntime does not always ignore keepdims as it should.
    keepdims = g.maybe(0, 1) if split is None else g.maybe(1)
    given = [] if split is None else [g.constant(split, g.pick(("int64", "int32"))).name]
    written = None if axis == 0 and g.flag() else g.axis(axis, x.rank)
    sequence = g.fresh_name("sequence")
    node = helper.make_node(
        "SplitToSequence", [x.name, *given], [sequence], axis=written, keepdims=keepdims
    )
    g.graph.node.append(node)
    g.discard(x)
    for _ in range(g.integer(1, 3)):
        position = g.integer(-len(sizes), len(sizes) - 1)
        kept = [] if keepdims == 0 else [sizes[position]]
        read = helper.make_node(
            "SequenceAt", [sequence, g.constant(position).name], [g.fresh_name()]
        )
        g.add_node(read, [(x.dtype, [*x.shape[:axis], *kept, *x.shape[axis + 1 :]])])
