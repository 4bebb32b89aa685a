"""A Concat of one operand, or with empty ones."""

from onnx import ModelProto

from onnx_conformance.cases import NUMBERS, Case, Sketch, Value, holds, none_of, pattern, weights
from onnx_conformance.protos.walk import all_nodes

from ._places import constant_or_input, draw_inside, inside, places


def _joins_at_most_two(result: ModelProto) -> bool:
    return all(len(it.input) <= 2 for it in all_nodes(result.graph) if it.op_type == "Concat")


GONE = none_of("Concat")
SHORTER = holds("no Concat of more than two operands", _joins_at_most_two)
ROWS = "u = Concat<axis=0>(t, e)"
COLUMNS = "u = Concat<axis=1>(t, e)"
NO_ROWS = weights(0, 3)

CASES = [
    Case("one_operand", inside("u = Concat<axis=1>(t)"), GONE),
    Case("empty_constant_last", inside(ROWS, e=NO_ROWS), GONE),
    Case("empty_constant_first", inside("u = Concat<axis=0>(e, t)", e=NO_ROWS), GONE),
    Case("empty_input", inside(COLUMNS, fed="float[3,0] e"), GONE),
    Case("negative_axis", inside("u = Concat<axis=-1>(e, t)", e=weights(3, 0)), GONE),
    Case("empty_operand_twice", inside("u = Concat<axis=0>(e, e, t, e)", e=NO_ROWS), GONE),
    Case("every_operand_is_empty", inside(ROWS, "float[0,3]", e=NO_ROWS), GONE),
    Case("only_a_constant_is_left", inside(ROWS, "float[0,3]", e=weights(2, 3)), GONE),
    Case(
        "empty_between_two",
        inside("u = Concat<axis=1>(t, e, x)", e=weights(3, 0)),
        SHORTER,
    ),
    Case("empty_between_twins", inside("u = Concat<axis=0>(t, e, t)", e=NO_ROWS), SHORTER),
    *places("Concat", "<axis=0>({})"),
    Case("one_operand_twice", inside("u = Concat<axis=0>(t, t)")),
    Case("constant_is_empty_along_another_axis", inside(COLUMNS, "float[0,2]", e=NO_ROWS)),
    Case("input_is_empty_along_another_axis", inside(COLUMNS, "float[0,2]", "float[0,3] e")),
    Case("operand_of_symbolic_length", inside(ROWS, fed="float[N,3] e")),
    Case("operand_of_unnamed_length", inside(ROWS, fed="float[?,3] e")),
    Case("operand_of_length_one", inside(ROWS, e=weights(1, 3))),
    Case("operand_of_zeros", inside(ROWS, e=[[0.0, 0.0, 0.0]])),
    Case("scalar_sized_operand", inside(ROWS, "float[3]", e=[0.0])),
]


def _concat(g: Sketch, x: Value) -> Value:
    axis = g.integer(0, x.rank - 1)
    operands = [x]
    for _ in range(g.integer(0, 3)):
        shape = (*x.shape[:axis], g.pick((0, 0, 1, 2)), *x.shape[axis + 1 :])
        operands.append(constant_or_input(g, shape, x.dtype))
    if g.rarely():
        operands.append(g.pick(operands))
    return g.op("Concat", *g.permutation(operands), axis=g.axis(axis, x.rank))


@pattern()
def draw(g: Sketch) -> None:
    sizes = (0, 3) if g.rarely() else (1, 4)
    draw_inside(g, g.source(dtypes=NUMBERS, sizes=sizes), _concat)
