"""A Reshape to the shape that its input has, or nearly has."""

from onnx_conformance.cases import NUMBERS, Case, Sketch, Value, model, none_of, pattern

from .._shared.lapses import lapsing_in
from .._shared.layout import reshape
from ._places import draw_inside, inside, places

GONE = none_of("Reshape")
RESHAPE = "u = Reshape(t, shape)"
LITERAL = "u = Reshape<allowzero=1>(t, shape)"
SWAPPED = f"sizes = Shape(t)  shape = Gather(sizes, order)  {RESHAPE}"
LIKE_OTHER = f"shape = Shape(other)  {RESHAPE}"
CHOSEN = f"shape = Where(flag, same, swapped)  {RESHAPE}"

CASES = [
    Case("same_sizes", inside(RESHAPE, "float[2,3]", shape=[2, 3]), GONE),
    Case("zeros_copy_the_sizes", inside(RESHAPE, "float[N,M]", shape=[0, 0]), GONE),
    Case("one_size_is_inferred", inside(RESHAPE, "float[N,3]", shape=[-1, 3]), GONE),
    Case("copied_and_inferred", inside(RESHAPE, "float[2,3]", shape=[0, -1]), GONE),
    Case("vector_of_any_length", inside(RESHAPE, "float[N]", shape=[-1]), GONE),
    Case("own_shape", inside(f"shape = Shape(t)  {RESHAPE}", "float[N,M]", y="float[N,M]"), GONE),
    Case("scalar", inside(RESHAPE, "float", shape=[]), GONE),
    Case("literal_zero", inside(LITERAL, "float[0,3]", shape=[0, 3]), GONE),
    *places("Reshape", "({}, shape)", shape=[3, 3]),
    Case("sizes_are_swapped", inside(RESHAPE, "float[2,3]", shape=[3, 2])),
    Case("inferred_size_differs", inside(RESHAPE, "float[2,6]", shape=[-1, 3])),
    Case("first_size_alone_stays", inside(RESHAPE, "float[2,2,3]", shape=[0, 3, 2])),
    Case("trailing_one_is_added", inside(RESHAPE, "float[2,3]", shape=[2, 3, 1])),
    Case("inferred_one_is_added", inside(RESHAPE, "float[2,3]", shape=[0, 0, -1])),
    Case("trailing_one_is_dropped", inside(RESHAPE, "float[2,3,1]", shape=[2, 3])),
    Case("leading_one_is_added", inside(RESHAPE, "float[2,3]", shape=[1, 2, 3])),
    Case("scalar_to_vector", inside(RESHAPE, "float", shape=[-1])),
    Case("vector_to_scalar", inside(RESHAPE, "float[1]", shape=[])),
    Case("literal_zero_does_not_copy", inside(LITERAL, "float[0,3]", shape=[0, 0])),
    Case("empty_with_another_width", inside(RESHAPE, "float[0,3]", shape=[0, 5])),
    Case(
        "unknown_rank",
        inside("s = Squeeze(t)  u = Reshape(s, shape)", "float[N,2,3]", shape=[-1, 2]),
    ),
    Case(
        "shape_of_unknown_length",
        inside(
            "shape = Compress(sizes, keep)  r = Reshape(t, shape)  u = Flatten(r)",
            "float[2,3]",
            y="float[?,?]",
            sizes=[3, 5, 2],
            keep=[True, False, True],
        ),
    ),
    Case("symbol_becomes_a_size", inside(RESHAPE, "float[N,M]", shape=[-1, 1])),
    Case("symbols_are_swapped", inside(SWAPPED, "float[N,M]", y="float[M,N]", order=[1, 0])),
    Case("unnamed_sizes_are_swapped", inside(SWAPPED, "float[?,?]", y="float[?,?]", order=[1, 0])),
    Case(
        "shape_of_the_transpose",
        inside(f"other = Transpose(t)  {LIKE_OTHER}", "float[?,?]", y="float[?,?]"),
    ),
    Case(
        "shape_at_run_time",
        inside(CHOSEN, "float[2,3]", "bool flag", "float[?,?]", same=[2, 3], swapped=[3, 2]),
    ),
    Case(
        "shape_is_an_attribute",
        model("(float[2,2] x) => (float[4] y) { y = Reshape<shape=[4]>(x) }", opset=4),
    ),
]
CASES = lapsing_in("symbolic_dimensions", CASES, "one_size_is_inferred", "literal_zero")


def _reshape(g: Sketch, x: Value) -> Value:
    if 0 in x.shape or not g.rarely(3):
        return reshape(g, x, x.shape)
    return reshape(g, x, g.pick([g.permutation(x.shape), (*x.shape, 1), (1, *x.shape), None]))


@pattern()
def draw(g: Sketch) -> None:
    sizes = (0, 3) if g.rarely() else (1, 4)
    draw_inside(g, g.source(dtypes=NUMBERS, sizes=sizes), _reshape)
