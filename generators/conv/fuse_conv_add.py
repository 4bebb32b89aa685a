"""A constant Add or Sub after or before a Conv."""

from onnx_conformance.cases import (
    Case,
    Sketch,
    at_most,
    from_test_case,
    model,
    none_of,
    pattern,
    weights,
)

from .._shared.convolutions import conv, image
from .._shared.rounding import at_one, far_from_zero
from ._layers import After, channel_arithmetic, constant_shapes, convolution_forms, layers

FOLDED = none_of("Add", "Sub")
SHIFTS = ("Add", "Add", "Sub")
shifted = After("Conv", "Add(h, c)")


def preshifted(attributes: str = "") -> str:
    return f"h = Add(x, c)  y = Conv{attributes}(h, w, b)"


CASES = [
    Case("constant_for_each_channel", shifted(), FOLDED),
    *convolution_forms(shifted, FOLDED),
    *constant_shapes(shifted, FOLDED),
    Case("constant_is_subtracted", shifted(step="Sub(h, c)"), FOLDED),
    Case("subtracted_from_a_constant", shifted(step="Sub(c, h)"), FOLDED),
    Case("tiny_constant_without_bias", shifted("(x, w)", c=1e-9, w=[[[[1e-9]]] * 3]), FOLDED),
    Case(
        "reshaped_constant",
        layers("h = Conv(x, w)  t = Reshape(b, shape)  y = Add(h, t)", shape=[1, 3, 1, 1]),
        FOLDED,
        after=["fold_constants"],
    ),
    Case("bias_is_added_again_along_the_width", shifted(step="Add(h, b)")),
    Case("result_added_to_itself", shifted(step="Add(h, h)")),
    Case("addend_at_run_time", shifted("(x, w)", fed="float[3,1,1] c")),
    Case("shift_before", layers(preshifted()), FOLDED, in_contexts=True),
    Case(
        "shift_before_two_groups",
        layers(preshifted("<group=2>"), (1, 4, 3, 3), (4, 2, 2, 2), channels=4),
        FOLDED,
    ),
    Case("input_subtracted_from_a_constant", layers("h = Sub(c, x)  y = Conv(h, w)"), FOLDED),
    Case("shift_before_padding", layers(preshifted("<pads=[0,0,0,1]>"))),
    Case("shift_before_same_upper_padding", layers(preshifted('<auto_pad="SAME_UPPER">'))),
    Case(
        "shift_before_same_lower_padding_of_one_axis",
        layers(preshifted('<auto_pad="SAME_LOWER">'), w=(3, 3, 2, 1)),
    ),
    Case("shift_before_along_the_width", layers(preshifted(), (3, 3, 3, 3), c=weights(3))),
    Case(
        "shift_before_along_the_last_of_three",
        layers(preshifted(), (3, 3, 3, 3), c=weights(1, 1, 3)),
    ),
    Case("shift_before_widens_the_channels", layers(preshifted(), (3, 1, 3, 3))),
    from_test_case("test_case_06", FOLDED & at_most(Conv=1)),
    from_test_case("test_case_06_distinct", FOLDED & at_most(Conv=1)),
    Case(
        "constant_that_rounds_the_result",
        model(
            "(float[1,2,8] x) => (y) { h = Conv(x, w)  up = Add(h, big)  y = Sub(up, big) }",
            w=weights(2, 2, 1),
            big=1.5 * 2**23,
        ),
    ),
    Case(
        "large_offset_is_removed_first",
        far_from_zero("h = Sub(x, origin)  y = Conv(h, w)", w=weights(2, 2, 1)),
    ),
    Case(
        "complement_plus_epsilon_then_log",
        at_one(
            "h = Conv(x, w)  t = Sub(one, h)  u = Add(t, epsilon)  y = Log(u)", w=[[[0.5], [0.5]]]
        ),
    ),
]


@pattern()
def draw(g: Sketch) -> None:
    x = image(g)
    if g.rarely(3):
        x = channel_arithmetic(g, x, SHIFTS)
    y = conv(g, x)
    for _ in range(g.pick((1, 1, 2, 0))):
        y = channel_arithmetic(g, y, SHIFTS)
