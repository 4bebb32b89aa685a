"""A sample of the mutation benchmark."""

import pytest

from benchmarks.mutation.mutants import mutants_of
from benchmarks.mutation.scoring import mutants_for, score


@pytest.mark.parametrize("transforms", [["fuse_gemm_gemm"], ["fuse_transposes", "fuse_pad_conv"]])
def test_each_mutant_is_caught_or_cannot_change_a_result(transforms):
    own = [it for it in mutants_for(transforms) if "._shared." not in it.module]
    scores = list(score(own))
    assert [it.mutant.name for it in scores if it.verdict is None and it.excuse is None] == []
    assert sum(it.verdict == "values" for it in scores) >= 3


def test_all_three_kinds_of_fault_are_made():
    mutants = mutants_of("onnx_conformance.transforms.fuse_gemm._linear")
    mutants = [*mutants, *mutants_of("onnx_conformance.transforms.fuse_gemm.fuse_gemm_gemm")]
    kinds = {mutant.description.partition(":")[0] for mutant in mutants}
    assert kinds >= {"guard removed", "attribute ignored", "operands swapped"}
