"""A Transpose that moves nothing, and ones that keep only the shape or only the order."""

from onnx_conformance.cases import NUMBERS, Case, Sketch, Value, none_of, pattern

from .._shared.lapses import lapsing_in
from .._shared.layout import transpose
from ._places import draw_inside, inside, places

GONE = none_of("Transpose")
REVERSED = "u = Transpose(t)"
FIRST_TWO = "u = Transpose<perm=[1,0,2]>(t)"

CASES = [
    Case("axes_in_order", inside("u = Transpose<perm=[0,1,2]>(t)", "float[2,3,4]"), GONE),
    Case("default_perm_of_a_vector", inside(REVERSED, "float[3]"), GONE),
    Case("default_perm_of_a_scalar", inside(REVERSED, "float"), GONE),
    Case("axes_of_size_one_swap", inside(FIRST_TWO, "float[1,1,3]"), GONE),
    *places("Transpose", "<perm=[0,1]>({})"),
    Case("default_perm_reverses", inside(REVERSED)),
    Case("square_matrix", inside("u = Transpose<perm=[1,0]>(t)")),
    Case("first_axis_stays", inside("u = Transpose<perm=[0,2,1]>(t)", "float[3,3,3]")),
    Case("last_axis_stays", inside(FIRST_TWO, "float[3,3,3]")),
    Case("outer_axes_stay", inside("u = Transpose<perm=[0,2,1,3]>(t)", "float[2,2,2,2]")),
    Case("axis_of_size_one_moves", inside(FIRST_TWO, "float[1,3,3]")),
    Case("one_symbol_twice", inside(FIRST_TWO, "float[N,N,3]")),
    Case("unnamed_sizes", inside(FIRST_TWO, "float[?,?,3]")),
    Case("size_one_beside_a_symbol", inside(FIRST_TWO, "float[1,N,3]")),
    Case("empty_tensor", inside(REVERSED, "float[0,3]")),
]
CASES = lapsing_in("symbolic_dimensions", CASES, "axes_of_size_one_swap")


def _transpose(g: Sketch, x: Value) -> Value:
    return transpose(g, x) if g.flag() else g.op("Transpose", x, perm=list(range(x.rank)))


@pattern()
def draw(g: Sketch) -> None:
    draw_inside(g, g.source(dtypes=NUMBERS, sizes=(1, 3)), _transpose)
