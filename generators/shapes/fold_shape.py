"""Shape and Size, also after operators whose shape a hand-written inference gets wrong."""

import numpy as np

from onnx_conformance.cases import (
    Case,
    Sketch,
    from_test_case,
    model,
    none_of,
    pattern,
)

from .._shared.lapses import needing_static_sizes
from ._measuring import measured, partly_dynamic, shape_of

FOLDED = none_of("Shape", "Size")
RELU = "t = Relu(x)"
FAR = 2**63 - 1

CASES = needing_static_sizes(
    Case(
        "static",
        model("(float[2,3] x) => (y) { s = Shape(x)  c = ConstantOfShape(s)  y = Max(x, c) }"),
        FOLDED,
    ),
    Case("is_an_output", model("(float[2,3] x) => (y, z) { y = Shape(x)  z = Neg(x) }"), FOLDED),
    Case(
        "only_the_shape_is_read",
        model("(float[2,3] x) => (y) { s = Shape(x)  y = Neg(s) }"),
        FOLDED,
    ),
    Case("size", model("(float[2,3] x) => (y, z) { n = Size(x)  y = Neg(n)  z = Neg(x) }"), FOLDED),
    Case(
        "size_in_opset_9",
        model("(float[2,3] x) => (y, z) { n = Size(x)  y = Neg(n)  z = Neg(x) }", opset=9),
        FOLDED,
    ),
    Case("opset_11", measured("float[2,3] x", RELU, opset=11), FOLDED),
    Case("scalar", measured("float x", RELU), FOLDED),
    Case("empty", measured("float[2,0] x", RELU), FOLDED),
    Case("start_and_end", measured("float[2,3,4,5] x", "", "Shape<start=1, end=-1>(x)"), FOLDED),
    Case("static_part", measured("float[N,3,4] x", "", "Shape<start=-2>(x)"), FOLDED),
    Case("end_is_0", measured("float[2,3] x", "", "Shape<end=0>(x)"), FOLDED),
    Case("clamped", measured("float[2,3,4] x", "", "Shape<start=-5, end=7>(x)"), FOLDED),
    Case("start_after_end", measured("float[2,3,4] x", "", "Shape<start=2, end=1>(x)"), FOLDED),
    Case("start_beyond_the_rank", measured("float[2,3] x", "", "Shape<start=3>(x)"), FOLDED),
    Case("symbolic", measured("float[N,3] x", RELU)),
    Case("symbolic_part", measured("float[2,N,4] x", "", "Shape<start=1>(x)")),
    Case("symbolic_size", model("(float[N,3] x) => (y) { n = Size(x)  y = Neg(n) }")),
    Case("minus_1_is_no_size", measured("float[-1,3] x", RELU)),
    Case("depends_on_the_values", measured("float[6] x", "r = Relu(x)  t = NonZero(r)")),
    Case("unique_values", measured("float[6] x", "r = Sign(x)  t = Unique(r)")),
    Case(
        "branches_differ_in_size",
        measured(
            "bool go, float[2] x, float[3] z",
            """t = If(go) <
                then_branch = a () => (float[2] u) { u = Neg(x) },
                else_branch = b () => (float[3] v) { v = Neg(z) }
            >""",
        ),
    ),
    Case(
        "grows_in_a_loop",
        model(
            """(float[2] x) => (float[?] y, int64[3,1] sizes) {
                y, sizes = Loop(trips, go, x) <
                    body = b (int64 i, bool c, float[?] t) => (bool d, float[?] u, int64[1] n) {
                        d = Identity(c)  u = Concat<axis=0>(t, x)  s = Shape(t)  n = Neg(s)
                    }
                >
            }""",
            trips=3,
            go=True,
        ),
    ),
    Case(
        "loop_may_stop_early",
        measured(
            "float[2] x",
            """t = Loop(trips, go) <body = b (int64 i, bool c) => (bool d, float[2] u) {
                d = Less(i, one)  u = Neg(x)
            }>""",
            trips=5,
            go=True,
            one=1,
        ),
    ),
    Case("after_squeezing_a_symbol", measured("float[N,3] x", "t = Squeeze(x)", "Shape<end=1>(t)")),
    Case(
        "rank_after_squeezing_a_symbol",
        measured("float[N,3] x", "u = Squeeze(x)  t = Shape(u)"),
    ),
    Case(
        "after_an_uneven_split",
        measured("float[7] x", "a, b, t = Split<num_outputs=3>(x)"),
        FOLDED,
    ),
    Case(
        "after_a_split_by_run_time_sizes",
        measured(
            "float[6] x, bool go",
            "sizes = Where(go, one_way, other_way)  a, t = Split(x, sizes)",
            one_way=[2, 4],
            other_way=[5, 1],
        ),
    ),
    Case(
        "after_a_slice_along_a_run_time_axis",
        measured(
            "float[4,4] x, bool go",
            "axes = Where(go, zero, one)  t = Slice(x, zero, one, axes)",
            zero=[0],
            one=[1],
        ),
    ),
    Case(
        "after_a_slice_by_a_run_time_step",
        measured(
            "float[6] x, bool go",
            "step = Where(go, two, three)  t = Slice(x, zero, far, zero, step)",
            zero=[0],
            two=[2],
            three=[3],
            far=[FAR],
        ),
    ),
    Case(
        "after_a_pad_with_axes",
        measured("float[2,3] x", 't = Pad(x, pads, "", axes)', pads=[1, 0, 2, 0], axes=[1, 0]),
        FOLDED,
    ),
    Case(
        "after_a_resize_with_axes",
        measured("float[1,1,2,3] x", 't = Resize<axes=[3,2]>(x, "", "", sizes)', sizes=[6, 8]),
        FOLDED,
    ),
    Case(
        "after_a_resize_that_keeps_the_aspect",
        measured(
            "float[2,4] x",
            't = Resize<keep_aspect_ratio_policy="not_larger">(x, "", "", sizes)',
            sizes=[8, 8],
        ),
        FOLDED,
    ),
    Case(
        "after_a_range_of_fractions",
        measured(
            "float[3] x",
            "r = Range(start, limit, delta)  u = Unsqueeze(r, one)  t = Mul(u, x)",
            start=0.5,
            limit=6.25,
            delta=1.5,
            one=[1],
        ),
    ),
    Case(
        "after_a_sum_over_no_named_axes",
        measured("float[2,3] x", "t = ReduceSum(x, axes)", axes=[]),
        FOLDED,
    ),
    Case(
        "after_a_reshape_to_a_size_of_0",
        measured("float[3,0] x", "t = Reshape<allowzero=1>(x, to)", to=[0, 5]),
        FOLDED,
    ),
    Case(
        "after_an_einsum_that_broadcasts",
        measured(
            "float[1,2,3] x, float[4,3,2] z", 't = Einsum<equation="...ij,...jk->...ik">(x, z)'
        ),
    ),
    Case(
        "after_an_implicit_einsum",
        measured("float[2,3] x, float[3,4] z", 't = Einsum<equation="kj,ji">(x, z)'),
    ),
    Case(
        "after_a_gather_nd_with_batches",
        measured("float[2,3,4] x", "t = GatherND<batch_dims=1>(x, at)", at=[[1], [2]]),
        FOLDED,
    ),
    Case(
        "after_a_pool_whose_last_window_is_dropped",
        measured(
            "float[1,1,5] x",
            "t = MaxPool<kernel_shape=[2], strides=[2], pads=[1,1], ceil_mode=1>(x)",
            opset=22,
        ),
        FOLDED,
    ),
    Case(
        "after_parts_of_different_sizes",
        measured(
            "float[5] x",
            "parts = SplitToSequence(x, two)  t = SequenceAt(parts, two)",
            two=np.int64(2),
        ),
    ),
    Case(
        "after_joining_a_sequence",
        measured(
            "float[2] x, float[2] z",
            "s = SequenceConstruct(x, z, x)  t = ConcatFromSequence<axis=-1, new_axis=1>(s)",
        ),
    ),
    from_test_case("test_case_21"),
    from_test_case("test_case_21_distinct"),
    from_test_case("test_case_21_pattern", FOLDED),
    Case(
        "after_attention_with_a_symbolic_value_width",
        measured(
            "float[1,2,8] q, float[1,3,4] k, float[1,3,V] x",
            "t = Attention<q_num_heads=4, kv_num_heads=2>(q, k, x)",
            opset=23,
        ),
    ),
    Case(
        "after_an_einsum_that_broadcasts_its_first_operand",
        measured("float[1,3] x, float[2,3] z", 't = Einsum<equation="ij,ij->ij">(x, z)'),
    ),
    Case(
        "after_a_reshape_whose_target_may_be_overridden",
        measured("float[6] x, int64[2] to", "t = Reshape(x, to)", to=[2, 3]),
    ),
    Case(
        "loop_value_gains_an_axis",
        model(
            """(float[2] x) => (int64[3,1] y) {
            last, y = Loop(trips, go, x) <body = step (int64 i, bool c, float[2] v)
                => (bool more, float[1,2] next, int64[1] rank) {
                more = Identity(c)  next = Unsqueeze(v, axes)  dims = Shape(v)  rank = Shape(dims)
            }>
        }""",
            trips=3,
            go=True,
            axes=[0],
        ),
    ),
)


@pattern()
def draw(g: Sketch) -> None:
    x = partly_dynamic(g) if g.rarely(3) else g.source(ranks=(2, 3, 1, 4, 0), sizes=(0, 4))
    measure = g.op("Size", x) if g.rarely(4) else shape_of(g, x)
    if g.flag():
        g.op("Neg", measure)
    g.op("Identity", x)
