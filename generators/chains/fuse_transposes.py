"""Transpose after Transpose. On a cube, a wrong permutation leaves the shape valid."""

from onnx_conformance.cases import (
    NUMBERS,
    Case,
    ModelSource,
    Sketch,
    at_most,
    from_test_case,
    model,
    none_of,
    pattern,
    weights,
)

from .._shared.draws import arithmetic
from .._shared.layout import reshape, transpose

ONE = at_most(Transpose=1)
GONE = none_of("Transpose")
SWAP, ROLL, UNROLL = "<perm=[1,0,2]>", "<perm=[1,2,0]>", "<perm=[2,0,1]>"


def pair(first: str, second: str, x: str = "float[3,3,3]", opset: int = 18) -> ModelSource:
    return model(
        f"({x} x) => (y) {{ t = Transpose{first}(x)  y = Transpose{second}(t) }}", opset=opset
    )


def around(node: str, outputs: str = "u", **constants: object) -> ModelSource:
    """Two Transposes that would cancel, but for the node between them."""
    body = f"t = Transpose{ROLL}(x)  {outputs} = {node}  y = Transpose{UNROLL}(u)"
    return model(f"(float[3,3,3] x) => (y) {{ {body} }}", **constants)


CASES = [
    Case("perms_that_do_not_commute", pair(SWAP, "<perm=[0,2,1]>"), ONE),
    Case("inverse_perms", pair(ROLL, UNROLL), GONE, in_contexts=True),
    Case("same_rotation_twice", pair(ROLL, ROLL), ONE),
    Case("same_swap_twice", pair(SWAP, SWAP), GONE),
    Case("first_perm_is_the_default", pair("", SWAP), ONE),
    Case("second_perm_is_the_default", pair(ROLL, ""), ONE),
    Case("both_perms_are_the_default", pair("", ""), GONE),
    Case("rank_4", pair("<perm=[0,2,3,1]>", "<perm=[1,0,3,2]>", "int32[2,2,2,2]"), ONE),
    Case("axes_of_size_one", pair(ROLL, "<perm=[2,1,0]>", "float[3,1,3]"), ONE),
    Case("empty_tensor", pair(SWAP, ROLL, "float[2,0,3]"), ONE),
    Case("opset_9", pair(SWAP, ROLL, "float[2,3,4]", opset=9), ONE),
    Case(
        "three_in_a_row",
        model(f"""(float[3,3,3] x) => (y) {{
            t = Transpose{SWAP}(x)  u = Transpose{ROLL}(t)  y = Transpose{ROLL}(u)
        }}"""),
        ONE,
    ),
    Case(
        "two_transposes_read_the_first",
        model(f"""(float[3,3,3] x) => (y, z) {{
            t = Transpose{SWAP}(x)  y = Transpose{ROLL}(t)  z = Transpose{UNROLL}(t)
        }}"""),
        at_most(Transpose=2),
    ),
    Case(
        "default_perms_on_the_later_output_of_a_node",
        model("""(float[3,3,2] x) => (y, kept) {
            kept, part = Split<axis=2, num_outputs=2>(x)
            t = Transpose(part)  u = Transpose(t)  y = Neg(u)
        }"""),
        GONE,
    ),
    Case(
        "inverse_perms_on_the_later_output_of_a_node",
        model(f"""(float[4,2,2] x) => (y, kept) {{
            kept, part = Split<num_outputs=2>(x)
            t = Transpose{ROLL}(part)  u = Transpose{UNROLL}(t)  y = Neg(u)
        }}"""),
        GONE,
    ),
    Case("softmax_in_between", around("Softmax(t)")),
    Case("old_softmax_in_between", around("Softmax<axis=1>(t)", opset=11)),
    Case("vector_added_in_between", around("Add(t, c)", c=weights(3))),
    Case("slope_in_between", around("PRelu(t, c)", c=weights(3, 1))),
    Case("reduction_in_between", around("ReduceSum(t, axes)", axes=[1])),
    Case("concat_in_between", around("Concat<axis=-1>(t, t)")),
    Case("pad_in_between", around("Pad(t, pads)", pads=[1, 0, 0, 0, 1, 0])),
    Case("pad_with_axes_in_between", around('Pad(t, pads, "", axes)', pads=[1, 2], axes=[-1])),
    Case("slice_in_between", around("Slice(t, starts, ends)", starts=[1], ends=[3])),
    Case("reshape_in_between", around("Reshape(t, shape)", shape=[3, 1, 9])),
    Case("uneven_split_in_between", around("Split<num_outputs=2>(t)", outputs="rest, u")),
    Case("resize_with_axes_in_between", around('Resize<axes=[0,1]>(t, "", by)', by=[2.0, 3.0])),
    Case("argmax_in_between", around("ArgMax<axis=-1>(t)")),
    Case("tile_in_between", around("Tile(t, repeats)", repeats=[1, 2, 3])),
    Case(
        "old_hardmax_takes_the_first_of_equal_values",
        model(
            """(float[3,3,3] x) => (y) {
                signs = Sign(x)  t = Transpose<perm=[0,2,1]>(signs)
                u = Hardmax<axis=1>(t)  y = Transpose<perm=[0,2,1]>(u)
            }""",
            opset=11,
        ),
    ),
    from_test_case("test_case_11"),
    from_test_case("test_case_11_distinct"),
    from_test_case("test_case_11_pattern", ONE),
]


@pattern()
def draw(g: Sketch) -> None:
    y = transpose(g, g.source(ranks=[3, 2, 4, 3, 1, 5], dtypes=NUMBERS, sizes=(1, 3)))
    if g.rarely(4):
        y = reshape(g, y) if g.flag() else arithmetic(g, y, ["Add"])
    for _ in range(g.pick((1, 1, 2))):
        y = transpose(g, y)
