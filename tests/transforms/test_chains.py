from itertools import product

import numpy as np
import pytest
from onnx import numpy_helper

from onnx_conformance.cases import model, weights
from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.generators import test_cases
from onnx_conformance.protos.walk import operators
from onnx_conformance.rewrite import Refused, apply
from onnx_conformance.transforms._shared.reshaping import kept_indices, reshape_target
from onnx_conformance.transforms.chains.fuse_slices import _compose

RESHAPES_LEFT = "Conv Add Add Add Add Reshape Add Reshape"


def case(transform, name):
    return next(it for it in cases_of(transform) if it.name == name).model()


@pytest.mark.parametrize("variant", ["", "_distinct"])
@pytest.mark.parametrize(
    ("transform", "number", "left"),
    [
        ("fuse_transposes", 11, "Conv Transpose"),
        ("fuse_casts", 12, "Conv Add Cast Cast Cast Add"),
        ("fuse_reshapes", 13, RESHAPES_LEFT),
        ("fuse_reduce_means", 17, "Conv ReduceMean ReduceMean Add ReduceMean Add"),
    ],
)
def test_alone_on_the_test_cases(transform, number, left, variant):
    result = apply(test_cases.load(f"test_case_{number}{variant}"), [transform])
    assert operators(result) == left.split()


@pytest.mark.parametrize(
    ("transform", "number", "left"),
    [("fuse_transposes", 11, "Conv Transpose"), ("fuse_reshapes", 13, RESHAPES_LEFT)],
)
def test_alone_on_the_variants_that_hold_the_pattern(transform, number, left):
    result = apply(test_cases.load(f"test_case_{number}_pattern"), [transform])
    assert operators(result) == left.split()


def test_the_lossy_pair_of_casts_stays():
    result = apply(test_cases.load("test_case_12"), ["fuse_casts"])
    casts = [node for node in result.graph.node if node.op_type == "Cast"]
    assert casts[2].input == casts[1].output


@pytest.mark.parametrize("name", ["two_reshapes", "two_flattens", "zero_after_unsqueeze"])
def test_npu_merges_reshapes_once_and_for_all(name):
    once = apply(case("fuse_reshapes", name), preset="npu")
    assert len(operators(once)) == 1
    assert apply(once, preset="npu") == once


@pytest.mark.parametrize(
    ("a", "b"),
    [(12582912.0, -12582912.0), (-1.0, 1e-9), (weights(3), weights(3, 1))],
    ids=["constants_that_round_x", "epsilon_would_be_lost", "merged_constant_would_grow"],
)
def test_sums_that_stay(a, b):
    before = model("(float[3,3] x) => (y) { t = Add(x, a)  y = Add(t, b) }", a=a, b=b)()
    assert apply(before, ["fuse_constant_arithmetic"]) == before


def test_bounds_of_one_operator_are_merged():
    result = apply(case("fuse_min_max", "two_mins"), ["fuse_min_max"])
    assert [numpy_helper.to_array(it) for it in result.graph.initializer] == [np.float32(-0.5)]


def test_a_long_chain_of_concats_keeps_short_lists_of_inputs():
    body = " ".join(f"t{index + 1} = Concat<axis=0>(t{index}, t0)" for index in range(300))
    result = apply(model(f"(float[1] t0) => (t300) {{ {body} }}")(), ["fuse_concats"])
    assert [len(node.input) for node in result.graph.node] == [128, 128, 47]


@pytest.mark.parametrize("size", [4, "N"])
def test_two_cuts_compose_for_all_bounds(size):
    bounds, steps = ((-6, -3, -1, 0, 2, 6), (1, 2, -1)) if size == 4 else ((0, 1, 3, 9), (1, 2))
    cuts = [slice(*it) for it in product(bounds, bounds, steps)]
    for inner, outer, length in product(cuts, cuts, [4] if size == 4 else range(6)):
        middle = kept_indices(inner, length)
        expected = [middle[index] for index in kept_indices(outer, len(middle))]
        assert list(kept_indices(_compose(inner, outer, size), length)) == expected


def test_a_backward_start_below_the_axis_is_clamped_to_its_first_index():
    assert list(kept_indices(slice(-9, -9, -1), 4)) == [0]


@pytest.mark.parametrize(
    ("source", "shape", "target"),
    [
        (None, (2, 3), [2, 3]),
        (("N", 1, "M"), ("N", 1, "M", 1), [0, 1, 0, 1]),
        (("N", 4), (2, "N", 2), [2, -1, 2]),
        ((2, 0), (0, 5), [-1, 5]),
    ],
)
def test_reshape_target(source, shape, target):
    assert reshape_target(source, shape) == target


@pytest.mark.parametrize("shape", [(1, "N", "K"), ("N", 1, "M")])
def test_reshape_target_refuses_what_it_cannot_spell(shape):
    with pytest.raises(Refused):
        reshape_target(("N", "M"), shape)


@pytest.mark.parametrize(
    ("transform", "body", "constants"),
    [
        ("fuse_clips", "t = Relu(x)  y = Clip(t, a)", {"a": float("nan")}),
        ("fuse_clips", "t = Relu(x)  y = Clip(t, a)", {"a": [0.5]}),
        ("fuse_squeeze_unsqueeze", "t = Squeeze(x, a)  y = Unsqueeze(t, b)", {"a": [], "b": [0]}),
        (
            "fuse_slices",
            "t = Slice(x, a, b, a, back)  y = Slice(t, a, b)",
            {"a": [0], "b": [2**63 - 1], "back": [-1]},
        ),
    ],
)
def test_what_runtimes_may_disagree_on_is_left_alone(transform, body, constants):
    before = model(f"(float[1,3] x) => (y) {{ {body} }}", **constants)()
    assert apply(before, [transform]) == before
