import pytest

from onnx_conformance.cases import model
from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.generators import test_cases
from onnx_conformance.protos.walk import operators
from onnx_conformance.rewrite import apply


def rewritten(transform, name):
    case = next(case for case in cases_of(transform) if case.name == name)
    return apply(case.model(), [transform])


@pytest.mark.parametrize("variant", ["", "_distinct"])
@pytest.mark.parametrize(("number", "before", "left"), [(15, 2, 0), (18, 4, 2), (19, 2, 0)])
def test_expands_left_in_the_test_cases(number, before, left, variant):
    folded = apply(test_cases.load(f"test_case_{number}{variant}"), ["fold_constants"])
    assert operators(folded).count("Expand") == before
    assert operators(apply(folded, ["eliminate_expand"])).count("Expand") == left


def test_an_identity_stays_between_an_input_and_an_output():
    assert operators(rewritten("eliminate_nop_pad", "from_input_to_output")) == ["Identity"]


@pytest.mark.parametrize(
    ("coordinates", "scale", "left"),
    [
        ("half_pixel", 1.0, "Identity"),
        ("half_pixel", 1.2, "Resize"),
        ("tf_crop_and_resize", 1.0, "Resize"),
        ("tf_half_pixel_for_nn", 1.0, "Resize"),
    ],
)
def test_a_resize_that_interpolates_within_its_shape_stays(coordinates, scale, left):
    """onnxruntime copies the input in all of these, so only the structure can tell."""
    attributes = f'mode="linear", coordinate_transformation_mode="{coordinates}"'
    text = f"(float[3,4] x) => (float[3,4] y) {{ y = Resize<{attributes}>(x, roi, scales) }}"
    source = model(text, roi=[0.25, 0.25, 0.75, 0.75], scales=[1.0, scale], opset=11)
    assert operators(apply(source(), ["eliminate_nop_resize"])) == [left]
