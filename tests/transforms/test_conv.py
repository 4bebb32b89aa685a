import pytest

from onnx_conformance.cases import model, weights
from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.generators import test_cases
from onnx_conformance.protos.walk import operators
from onnx_conformance.rewrite import apply


@pytest.mark.parametrize("variant", ["", "_distinct"])
@pytest.mark.parametrize(
    ("passes", "number", "left"),
    [
        ("fuse_conv_add", 6, "Conv"),
        ("fuse_conv_conv", 4, "Conv Conv Conv"),
        ("eliminate_common_subexpressions fuse_conv_conv", 4, "Conv Identity"),
        ("fuse_batchnorm_mul_add", 10, "Add Conv Add Add BatchNormalization BatchNormalization"),
        ("eliminate_nop_pool", 14, "Conv Add Add Add"),
    ],
)
def test_alone_on_the_test_cases(passes, number, left, variant):
    result = apply(test_cases.load(f"test_case_{number:02}{variant}"), passes.split())
    assert operators(result) == left.split()


def test_a_separable_convolution_is_not_multiplied_out():
    separable = next(it for it in cases_of("fuse_conv_conv") if it.name == "depthwise_separable")
    assert operators(apply(separable.model(), ["fuse_conv_conv"])) == ["Conv", "Conv"]


@pytest.mark.parametrize(
    ("x", "w", "body", "left"),
    [
        ([1, 2, 3], [2, 2, 2], "h = Conv(x, w)  m = Mul(h, s)  y = Add(m, t)", "Conv"),
        ([1, 2, 3], [2, 2, 2], "m = Mul(x, s)  a = Add(m, t)  y = Conv(a, w)", "Conv"),
        (
            [1, 2, 3],
            [2, 2, 2],
            "m = Mul(x, s)  a = Add(m, t)  y = Conv<pads=[1,1]>(a, w)",
            "BatchNormalization Conv",
        ),
        ([1, 2], [2, 2], "m = Mul(x, s)  a = Add(m, t)  y = Gemm(a, w)", "Gemm"),
    ],
)
def test_weights_take_in_what_they_can_before_a_batchnorm_is_made(x, w, body, left):
    source = model(f"(float{x} x) => (y) {{ {body} }}", w=weights(*w), s=0.5, t=1.5)
    assert operators(apply(source())) == left.split()


def test_the_scalars_of_a_hard_sigmoid_stay():
    source = model(
        "(float[1,2,3] x) => (y) { m = Mul(x, s)  a = Add(m, t)  y = Clip(a, low, high) }",
        s=0.2,
        t=0.5,
        low=0.0,
        high=1.0,
    )
    assert operators(apply(source(), ["fuse_batchnorm_mul_add"])) == ["Mul", "Add", "Clip"]
