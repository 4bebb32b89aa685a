"""Dropout at inference and in training, with and without its mask."""

from onnx_conformance.cases import Case, Sketch, Value, model, none_of, pattern

from .._shared.layout import dropout
from ._places import draw_inside, inside, places

GONE = none_of("Dropout")
# With a seed, onnxruntime drops the same elements in every session.
SEEDED = "u = Dropout<seed=7>(t, ratio, training)"
MASKED = "d, mask = Dropout({})  kept = Cast<to=1>(mask)  u = Add(d, kept)"
# Before opset 12 the specification leaves the mask's values open, so only its shape is read.
MEASURED = """(float[2,3] x) => (y, int64[2] z) {{
    t = Neg(x)  u, mask = Dropout<ratio={}>(t)  y = Neg(u)  dropped = Not(mask)  z = Shape(dropped)
}}"""

CASES = [
    Case("inference_by_default", inside("u = Dropout(t)"), GONE),
    Case("ratio_without_training", inside("u = Dropout(t, ratio)", ratio=0.75), GONE),
    Case("training_is_off", inside(SEEDED, ratio=0.75, training=False), GONE),
    Case("training_with_ratio_zero", inside(SEEDED, ratio=0.0, training=True), GONE),
    Case("ratio_has_an_empty_name", inside('u = Dropout(t, "", training)', training=False), GONE),
    Case("ratio_at_run_time", inside("u = Dropout(t, ratio)", fed="float ratio"), GONE),
    Case("ratio_as_attribute", inside("u = Dropout<ratio=0.75>(t)", opset=10), GONE),
    Case("ratio_zero_as_attribute", inside("u = Dropout<ratio=0.0>(t)", opset=11), GONE),
    Case("mask_is_unread", inside("u, mask = Dropout(t)"), GONE),
    Case("mask_is_unread_in_opset_9", inside("u, mask = Dropout<ratio=0.0>(t)", opset=9), GONE),
    Case("mask_is_unread_in_opset_11", inside("u, mask = Dropout(t)", opset=11), GONE),
    Case("mask_has_an_empty_name", inside('u, "" = Dropout(t)'), GONE),
    *places("Dropout", "({})"),
    Case("training", inside(SEEDED, ratio=0.75, training=True)),
    Case(
        "training_with_the_default_ratio",
        inside('u = Dropout<seed=7>(t, "", training)', training=True),
    ),
    Case("training_with_a_small_ratio", inside(SEEDED, ratio=0.001, training=True)),
    Case("training_at_run_time", inside(SEEDED, fed="bool training", ratio=0.75)),
    Case("mask_is_read", inside(MASKED.format("t"))),
    Case("mask_is_read_with_ratio_zero", inside(MASKED.format("t, ratio"), ratio=0.0)),
    Case("mask_is_read_at_symbolic_size", inside(MASKED.format("t"), "float[N,3]")),
    Case("only_the_mask_is_read", inside("d, mask = Dropout(t)  u = Cast<to=1>(mask)")),
    Case(
        "mask_is_an_output",
        model("(float[3] x) => (y, mask) { t = Neg(x)  u, mask = Dropout(t)  y = Neg(u) }"),
    ),
    Case("mask_is_measured_in_opset_11", model(MEASURED.format(0.5), opset=11)),
    Case("mask_of_ratio_zero_is_measured", model(MEASURED.format(0.0), opset=11)),
]


def _dropout(g: Sketch, x: Value) -> Value:
    if g.has("Dropout", "training_mode") and g.rarely():
        return g.op("Dropout", x, ratio=g.maybe(0.25), training_mode=True, seed=7)
    return dropout(g, x)


@pattern()
def draw(g: Sketch) -> None:
    draw_inside(g, g.source(ranks=(2, 1, 3, 4, 0)), _dropout)
