"""The exact operators that `simplify` leaves of a spelled-out one."""

import pytest

from tests.transforms.test_matmul import result_of


@pytest.mark.parametrize(
    ("transform", "case", "expected"),
    [
        ("fuse_log_softmax", "default_axis_in_opset_11", ["LogSoftmax"]),
        ("eliminate_monotone_before_argmax", "exp", ["Exp", "ArgMax"]),
        ("eliminate_monotone_before_argmax", "argmin_of_softmax", ["Softmax", "ArgMin"]),
        (
            "eliminate_monotone_before_argmax",
            "old_softmax_covers_later_axes",
            ["Softmax", "ArgMax"],
        ),
        ("fuse_not_where", "negated_twice", ["Where"]),
        ("fuse_hard_swish", "gate_is_divided", ["HardSwish"]),
        ("fuse_hard_swish", "opset_13_has_no_hard_swish", ["HardSigmoid", "Mul"]),
        ("fuse_gelu", "cube_as_a_product", ["Gelu"]),
        ("fuse_layer_normalization", "scale_spans_fewer_axes", ["LayerNormalization"]),
        ("fuse_layer_normalization", "bias_raises_the_rank", ["LayerNormalization", "Add"]),
        ("fuse_rms_normalization", "times_one_over_the_root", ["RMSNormalization"]),
        (
            "fuse_rms_normalization",
            "float16_is_normalized_in_float32",
            ["Cast", "RMSNormalization", "Cast", "Mul"],
        ),
    ],
)
def test_simplify(transform, case, expected):
    assert result_of(transform, case) == expected
