import pytest
from onnx import numpy_helper

from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.generators import test_cases
from onnx_conformance.protos.walk import operators
from onnx_conformance.rewrite import apply


def rewritten(transform, name):
    return apply(next(it for it in cases_of(transform) if it.name == name).model(), [transform])


@pytest.mark.parametrize(
    ("variant", "left"),
    [
        ("", "Conv Reshape Gemm"),
        ("_distinct", "Conv Reshape Gemm"),
        ("_pattern", "Conv Gather Unsqueeze Concat Reshape Gemm"),
    ],
)
def test_fold_shape_alone_on_the_test_cases(variant, left):
    result = apply(test_cases.load(f"test_case_21{variant}"), ["fold_shape"])
    assert operators(result) == left.split()


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("two_are_copied", [0, 0, 2, 3]),
        ("beside_minus_1", [0, -1]),
        ("moved_size_is_inferred", [2, -1, 3]),
        ("static_size_moves", [2, -1, 3]),
        ("zero_copies_a_static_size", [0, 3, -1]),
    ],
)
def test_constant_targets(name, target):
    [stored] = rewritten("fuse_concat_reshape", name).graph.initializer
    assert numpy_helper.to_array(stored).tolist() == target


def test_two_sets_of_slices_become_two_splits():
    assert operators(rewritten("fuse_slices_into_split", "along_both_axes")).count("Split") == 2
