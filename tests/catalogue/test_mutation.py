"""A sample of the mutation benchmark."""

from benchmarks.mutation.mutants import mutants_of
from benchmarks.mutation.scoring import excuses, mutants_for, score
from onnx_conformance import registry


def test_each_mutant_is_caught_or_cannot_change_a_result():
    transforms = ("fuse_gemm_gemm", "fuse_transposes")
    scores = list(score(it for it in mutants_for(transforms) if it.module.endswith(transforms)))
    assert [it.mutant.name for it in scores if it.verdict is None and it.excuse is None] == []
    assert sum(it.verdict == "values" for it in scores) >= 2


def test_all_three_kinds_of_fault_are_made():
    mutants = mutants_of("onnx_conformance.transforms.fuse_gemm._linear")
    mutants = [*mutants, *mutants_of("onnx_conformance.transforms.fuse_gemm.fuse_gemm_gemm")]
    kinds = {mutant.description.partition(":")[0] for mutant in mutants}
    assert kinds >= {"guard removed", "attribute ignored", "operands swapped"}


def test_each_reason_is_for_one_mutant_that_exists():
    names = [it.name for it in mutants_for(registry.transform_names())]
    assert len(set(names)) == len(names)
    assert set(excuses()) - set(names) == set()
