"""Runs a mutant over the default suite, with soundness checks alone. A mutant may kill it."""

from functools import cache

from onnx import ModelProto

from benchmarks.mutation.mutants import Mutant
from onnx_conformance.cases import Case
from onnx_conformance.cases.catalogue import all_cases_of
from onnx_conformance.cases.pins import Pins
from onnx_conformance.errors import UsageError
from onnx_conformance.optimizers.reference import ReferenceOptimizer
from onnx_conformance.process.serving import serve
from onnx_conformance.results.judgement import attempt, judge

_REFERENCE = ReferenceOptimizer()


def first_fault(request: tuple[Mutant, str]) -> tuple[str, str] | None:
    """The first case of the transform on which the mutant is unsound, and the verdict."""
    mutant, transform = request
    suite = _suite(transform)
    with mutant.active():
        for case, intact in suite:
            # The suite has shown that the intact result is sound.
            if _result(transform, case) != intact:
                verdict = judge(_REFERENCE, transform, case).verdict
                if verdict.is_fault:
                    return case.name, verdict.verdict
    return None


@cache
def _suite(transform: str) -> list[tuple[Case, ModelProto | None]]:
    cases = [*all_cases_of(transform), *Pins(transform)]
    cases.sort(key=lambda case: case.name.startswith("test_case_"))
    return [(case, _result(transform, case)) for case in cases]


def _result(transform: str, case: Case) -> ModelProto | None:
    try:
        return attempt(_REFERENCE, transform, case).after
    except UsageError:
        return None


if __name__ == "__main__":
    serve(first_fault)
