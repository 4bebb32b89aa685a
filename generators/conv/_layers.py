"""A convolution beside a per-channel step, and the cases that all such pairs have in common.

The plain result is 3×3×3×3, so a constant fits every axis, the wrong ones too.
"""

import re
from dataclasses import dataclass
from typing import Any

from onnx_conformance.cases import (
    Case,
    Expectation,
    ModelSource,
    Sketch,
    Value,
    model,
    variances,
    weights,
)

from .._shared.draws import arithmetic

NORMALIZE = "BatchNormalization(h, gain, offset, mean, var)"
_ELEMENTS = {"float32": "float", "float16": "float16", "float64": "double"}
_COLUMN = weights(3, 1, 1)


def layers(
    body: str,
    x: tuple[int | str, ...] = (3, 3, 4, 4),
    w: Any = (3, 3, 2, 2),
    *,
    channels: int = 3,
    dtype: str = "float32",
    fed: str = "",
    **changes: Any,
) -> ModelSource:
    """A model from x to y, with those of the usual constants that `body` names.

    `w` is the weight or its shape. `fed` declares one of the constants as an input instead.
    """
    constants = {name: weights(channels, dtype=dtype) for name in ("b", "gain", "offset", "mean")}
    constants["var"] = variances(channels, dtype=dtype)
    constants["c"] = weights(channels, *[1] * (len(x) - 2), dtype=dtype)
    constants["w"] = weights(*w, dtype=dtype) if isinstance(w, tuple) else w
    named = set(re.findall(r"\w+", body)) - set(fed.split())
    inputs = f"{_ELEMENTS[dtype]}{list(x)} x".replace("'", "") + (fed and f", {fed}")
    used = {name: value for name, value in constants.items() if name in named}
    return model(f"({inputs}) => (y) {{ {body} }}", **used | changes)


@dataclass(frozen=True)
class After:
    """`h = op(x, w, b)`, and then the step."""

    op: str
    step: str

    def __call__(
        self, call: str = "(x, w, b)", step: str = "", results: str = "y", **changes: Any
    ) -> ModelSource:
        x = (3, 3, 4, 4) if self.op == "Conv" else (3, 3, 2, 2)
        body = f"h = {self.op}{call}  {results} = {step or self.step}"
        return layers(body, changes.pop("x", x), **changes)


def convolution_forms(after: After, folded: Expectation) -> list[Case]:
    """Each attribute and input that a fused convolution has to carry over."""
    is_conv = after.op == "Conv"
    grouped = after("<group=2>(x, w, b)", x=(1, 4, 3, 3), w=(4, 2, 2, 2), channels=4)
    multiplier = (4, 1, 2, 2) if is_conv else (2, 2, 2, 2)
    again = f"{after.step}  y = {after.op}(t, w, b)"
    twice = f"{after.step}  k = {after.op}(t, w, b)  y = {after.step.replace('(h', '(k')}"
    namesakes = f"{after.step}  y = Sum(t, t_weight, t_bias, w_bias)"
    taken: dict[str, Any] = {name: weights(3) for name in ("t_weight", "t_bias", "w_bias")}
    cases = [
        Case("no_bias", after("(x, w)"), folded),
        Case("bias_has_an_empty_name", after('(x, w, "")'), folded),
        Case("two_groups", grouped, folded),
        Case("depthwise", after("<group=3>(x, w, b)", w=(3, 1, 2, 2)), folded),
        Case(
            "depthwise_with_two_filters_a_channel",
            after("<group=2>(x, w, b)", x=(1, 2, 3, 3), w=multiplier, channels=4),
            folded,
        ),
        Case("one_filter", after(w=(1, 3, 2, 2) if is_conv else (3, 1, 2, 2), channels=1), folded),
        Case("one_spatial_axis", after(x=(3, 3, 4 if is_conv else 2), w=(3, 3, 2)), folded),
        Case("three_spatial_axes", after(x=(1, 3, 2, 2, 2), w=(3, 3, 1, 2, 1)), folded),
        Case(
            "strides_dilations_and_uneven_pads",
            after("<strides=[2,1], dilations=[1,2], pads=[1,0,0,1]>(x, w, b)"),
            folded,
        ),
        Case("same_lower_padding", after('<auto_pad="SAME_LOWER">(x, w, b)'), folded),
        Case("float16", after(dtype="float16"), folded),
        Case("opset_9", after(opset=9), folded),
        Case("weight_at_run_time", after(fed="float[3,3,2,2] w")),
        Case("bias_at_run_time", after(fed="float[3] b")),
        Case("constants_serve_a_second_convolution", after(step=again, results="t")),
        Case("constants_serve_two_pairs", after(step=twice, results="t")),
        Case("likely_names_are_taken", after("(x, w)", namesakes, results="t", **taken)),
    ]
    if not is_conv:
        cases += [
            Case("output_padding", after("<strides=[2,2], output_padding=[1,0]>(x, w, b)"), folded),
            Case("output_shape", after("<strides=[2,2], output_shape=[2,4]>(x, w, b)"), folded),
        ]
    return cases


def constant_shapes(after: After, folded: Expectation) -> list[Case]:
    """Where broadcasting puts the constant `c` of an arithmetic step."""
    one_filter = (1, 3, 2, 2) if after.op == "Conv" else (3, 1, 2, 2)
    return [
        Case("constant_comes_first", after(step=after.step.replace("h, c", "c, h")), folded),
        Case("constant_of_full_rank", after(c=weights(1, 3, 1, 1)), folded),
        Case("scalar", after(c=weights()), folded),
        Case("one_element_without_bias", after("(x, w)", c=weights(1)), folded),
        Case("along_the_width", after(c=weights(3))),
        Case("along_the_width_without_bias", after("(x, w)", c=weights(1, 1, 1, 3))),
        Case("along_the_height", after(c=weights(3, 1))),
        Case("along_the_batch", after(c=weights(3, 1, 1, 1))),
        Case("along_the_batch_of_one_spatial_axis", after(x=(3, 3, 3), w=(3, 3, 2), c=_COLUMN)),
        Case("along_the_depth", after(x=(1, 3, 3, 2, 2), w=(3, 3, 1, 2, 2), c=_COLUMN)),
        Case("along_channels_and_width", after(c=weights(3, 1, 3))),
        Case("constant_raises_the_rank", after(c=weights(1, 1, 3, 1, 1))),
        Case("constant_of_higher_rank_along_axis_1", after(c=weights(1, 3, 1, 1, 1))),
        Case("one_element_raises_the_rank", after(c=weights(1, 1, 1, 1, 1))),
        Case("one_element_raises_the_rank_without_bias", after("(x, w)", c=weights(*[1] * 5))),
        Case("constant_widens_one_filter", after(w=one_filter, b=weights(1))),
        Case("constant_widens_one_filter_without_bias", after("(x, w)", w=one_filter)),
    ]


def normalizations(after: After, folded: Expectation) -> list[Case]:
    """Each attribute and form of a BatchNormalization."""
    statistics: dict[str, Any] = {"mean": weights(3), "var": weights(3, positive=True)}
    parameters: dict[str, Any] = statistics | {"gain": weights(3), "offset": weights(3)}
    training = with_attributes("training_mode=1")
    return [
        Case("large_epsilon", after(step=with_attributes("epsilon=0.1")), folded),
        Case("default_epsilon_beside_tiny_variances", after(var=[0.0, 1e-6, 1e-5]), folded),
        Case("gain_of_zero", after(gain=[0.0, -1.5, 0.75]), folded),
        Case("bias_is_also_the_offset", after(step=NORMALIZE.replace("offset", "b")), folded),
        Case("float32_statistics_of_float16", after(dtype="float16", **statistics), folded),
        Case("float32_parameters_of_float16", after(dtype="float16", **parameters), folded),
        Case("training_mode", after(step=training, results="y, m, v")),
        Case("training_by_outputs", after(results="y, m, v, sm, sv", opset=9)),
        Case("mean_at_run_time", after(fed="float[3] mean")),
    ]


def with_attributes(attributes: str) -> str:
    return NORMALIZE.replace("(", f"<{attributes}>(")


def channel_arithmetic(g: Sketch, x: Value, ops: tuple[str, ...]) -> Value:
    """Mostly with a constant for each channel or a scalar, and now and then with any other."""
    if g.rarely(4):
        return arithmetic(g, x, ops)
    column = (*x.shape[1:2], *[1] * (x.rank - 2))
    return arithmetic(g, x, ops, g.pick((column, (1, *column), (), (1,))))
