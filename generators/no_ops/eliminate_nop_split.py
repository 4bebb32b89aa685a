"""A Split into one part, and into several of which one is read."""

from onnx_conformance.cases import NUMBERS, Case, Sketch, Value, model, none_of, pattern

from .._shared.layout import split
from ._places import draw_inside, inside, places

GONE = none_of("Split")
WIDE = "float[4,4]"

CASES = [
    Case("one_output", inside("u = Split<axis=1, num_outputs=1>(t)"), GONE),
    Case("whole_size_as_input", inside("u = Split<axis=-1>(t, sizes)", sizes=[3]), GONE),
    Case("whole_size_as_attribute", inside("u = Split<split=[3]>(t)", opset=11), GONE),
    Case("no_sizes", inside("u = Split(t)", opset=13), GONE),
    Case("symbolic_size", inside("u = Split(t)", "float[N,3]", opset=13), GONE),
    Case("sizes_have_an_empty_name", inside('u = Split(t, "")', opset=13), GONE),
    *places("Split", "<num_outputs=1>({})"),
    Case("only_the_first_half_is_read", inside("u, rest = Split<num_outputs=2>(t)", WIDE)),
    Case("only_the_second_half_is_read", inside("rest, u = Split<num_outputs=2>(t)", WIDE)),
    Case(
        "sizes_come_from_the_caller",
        model(
            """(float[2,2] x) => (float[2,2] y) { y = local.Whole(x, sizes) }
            <domain: "local", opset_import: ["": 18]>
            Whole (a, parts) => (b) { t = Neg(a)  u = Split(t, parts)  b = Neg(u) }""",
            sizes=[2],
            domains={"local": 1},
        ),
    ),
    Case("last_part_is_shorter", inside("u, rest = Split<num_outputs=2>(t)")),
    Case("half_of_an_unnamed_size", inside("u, rest = Split(t)", "float[?,3]", opset=13)),
    Case("unread_part_has_a_size", inside("u, rest = Split(t, sizes)", sizes=[2, 1])),
    Case("whole_beside_an_empty_part", inside("rest, u = Split(t, sizes)", sizes=[0, 3])),
    Case("empty_part_is_read", inside("rest, u = Split(t, sizes)", sizes=[3, 0])),
    Case(
        "parts_are_joined_in_reverse",
        inside("a, b = Split<num_outputs=2>(t)  u = Concat<axis=0>(b, a)", WIDE),
    ),
    Case(
        "parts_are_joined_along_another_axis",
        inside("a, b = Split<num_outputs=2>(t)  u = Concat<axis=1>(a, b)", WIDE),
    ),
]


def _split(g: Sketch, x: Value) -> Value:
    read, *rest = g.permutation(split(g, x, parts=g.pick((1, 1, 2, None))))
    for part in rest:
        if g.flag():
            g.discard(part)
    return read


@pattern()
def draw(g: Sketch) -> None:
    draw_inside(g, g.source(dtypes=NUMBERS), _split)
