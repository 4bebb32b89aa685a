"""A Pad before a window, and the cases that convolutions and pools have in common."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from onnx_conformance.cases import Case, ModelSource, Sketch, Value, none_of

from ._layers import layers

FUSED = none_of("Pad")
UNEVEN = [0, 0, 1, 0, 0, 0, 0, 1]


@dataclass(frozen=True)
class Padded:
    """`t = Pad(x, p)`, and then the window."""

    op: str
    inputs: str
    attributes: list[str] = field(default_factory=list)

    def __call__(
        self, attributes: str = "", pad: str = "(x, p)", results: str = "y", **changes: Any
    ) -> ModelSource:
        listed = ", ".join(filter(None, [*self.attributes, attributes]))
        body = f"t = Pad{pad}  {results} = {self.op}{listed and f'<{listed}>'}{self.inputs}"
        if "x, p" in pad:
            changes.setdefault("p", UNEVEN)
        return layers(body, changes.pop("x", (1, 3, 4, 4)), **changes)


def pad_forms(padded: Padded) -> list[Case]:
    """Each form and precondition of the Pad, before a window that pads with zeros."""
    filled, on_axes = "(x, p, fill)", '(x, p, "", axes)'
    return [
        Case("explicit_zero", padded(pad=filled, fill=0.0), FUSED),
        Case("fill_has_an_empty_name", padded(pad='(x, p, "")'), FUSED),
        Case("pads_as_attribute", padded(pad=f"<pads={UNEVEN}>(x)", opset=10), FUSED),
        Case("pads_as_input_in_opset_11", padded(opset=11), FUSED),
        Case("spatial_axes", padded(pad=on_axes, p=[1, 0, 0, 1], axes=[2, 3]), FUSED),
        Case("negative_axes_reversed", padded(pad=on_axes, p=[1, 0, 1, 0], axes=[-1, -2]), FUSED),
        Case("one_axis", padded(pad=on_axes, p=[1, 0], axes=[3]), FUSED),
        Case("all_axes_swapped", padded(pad=on_axes, axes=[0, 1, 3, 2]), FUSED),
        Case("all_axes_reversed", padded(pad=on_axes, p=[1] + [0] * 7, axes=[3, 2, 1, 0]), FUSED),
        Case("valid_padding", padded('auto_pad="VALID"'), FUSED),
        Case("strides", padded("strides=[2,2]"), FUSED),
        Case("same_upper_padding", padded('auto_pad="SAME_UPPER"')),
        Case("same_lower_padding", padded('auto_pad="SAME_LOWER"')),
        Case("fill_of_one", padded(pad=filled, fill=1.0), in_contexts=True),
        Case("fill_of_one_in_float16", padded(pad=filled, fill=np.float16(1), dtype="float16")),
        Case("fill_near_zero", padded(pad=filled, fill=0.001)),
        Case("fill_as_attribute", padded(pad=f"<pads={UNEVEN}, value=1.5>(x)", opset=10)),
        Case("fill_at_run_time", padded(pad=filled, fed="float fill")),
        Case("reflect_mode", padded(pad='<mode="reflect">(x, p)')),
        Case("edge_mode", padded(pad='<mode="edge">(x, p)')),
        Case("wrap_mode", padded(pad='<mode="wrap">(x, p)', opset=19)),
        Case("negative_pads", padded(p=[0, 0, -1, 0, 0, 0, 1, 0])),
        Case("crop_that_own_pads_would_cancel", padded("pads=[1,0,0,0]", p=[0, 0, -1] + [0] * 5)),
        Case("batch_is_padded_before", padded(p=[1, 0, 1, 0, 0, 0, 0, 0])),
        Case("batch_is_padded_after", padded(p=[0, 0, 1, 0, 1, 0, 0, 0])),
        Case("channels_are_padded_before", padded(x=(1, 2, 4, 4), p=[0, 1, 1, 0, 0, 0, 0, 0])),
        Case("channels_are_padded_after", padded(x=(1, 2, 4, 4), p=[0, 0, 1, 0, 0, 1, 0, 0])),
        Case("axes_put_the_batch_last", padded(pad=on_axes, p=[0] * 7 + [1], axes=[3, 2, 1, 0])),
        Case("empty_map", padded(x=(1, 3, 0, 4), p=[0, 0, 1, 0, 0, 0, 1, 0])),
    ]


def pad(g: Sketch, x: Value, fill: float = 0.0) -> Value:
    """Mostly with `fill` around the spatial axes, and now and then in any other way."""
    amounts = dict.fromkeys(range(x.rank), (0, 0))
    for axis in range(0 if g.rarely(10) else 2, x.rank):
        amounts[axis] = (g.pick((1, 0, 0, 1, 2)), g.pick((0, 1)))
    mode = g.maybe("constant")
    if g.rarely(10) and x.shape[-1] > 1:
        amounts[x.rank - 1] = (-1, g.integer(0, 1))
    elif g.rarely() and all(max(amounts[axis]) < size for axis, size in enumerate(x.shape)):
        mode = g.pick(["reflect", "edge"] + ["wrap"] * (g.opset >= 19))
    order, axes = list(amounts), None
    if g.has("Pad", "axes") and g.flag():
        order = g.permutation([axis for axis in order if axis > 1 or g.flag()])
        axes = [g.axis(axis, x.rank) for axis in order]
    pads = [amounts[axis][side] for side in (0, 1) for axis in order]
    value = g.pick((1.5, -2.0, 0.0)) if g.rarely() else fill or g.maybe(0.0)
    return g.op("Pad", x, pads=pads, mode=mode, constant_value=value, axes=axes)
