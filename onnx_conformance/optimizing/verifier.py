"""Holds each candidate against the original."""

import hashlib
from collections.abc import Collection, Mapping, Sequence

from onnx import ModelProto

from onnx_conformance.optimizing.job import Job
from onnx_conformance.oracle.verdict import Verdict

PINS_SHAPES, FREES_DIMS = "fix_input_shapes", "make_dims_dynamic"


class Verifier:
    def __init__(self, original: ModelProto, job: Job, transforms: Collection[str]) -> None:
        self._original = original
        self._job = job
        self._pinned = job.options.input_shapes if PINS_SHAPES in transforms else {}
        self._verdicts: dict[bytes, Verdict] = {}

    def __call__(self, candidate: ModelProto) -> Verdict:
        """The oracle's verdict; with verification off, every candidate passes."""
        if not self._job.verify:
            return Verdict("equal")
        # A search for a guilty transform meets the same model many times.
        digest = hashlib.sha256(candidate.SerializeToString()).digest()
        if digest not in self._verdicts:
            self._verdicts[digest] = self._compare(candidate)
        return self._verdicts[digest]

    def _compare(self, candidate: ModelProto) -> Verdict:
        from onnx_conformance import oracle  # An unverified run does without its imports.

        change = oracle.InterfaceChange(
            pinned=self._carried_out(self._pinned, candidate),
            freed=self._carried_out(self._job.dynamic, candidate),
        )
        return oracle.compare(self._original, candidate, interface=change, **self._job.checks)

    def _carried_out(
        self, asked: Mapping[str, Sequence[int]], candidate: ModelProto
    ) -> dict[str, Sequence[int]]:
        """Only inputs that did change are declared: their transform may have been left out."""
        before = {value.name: value.type for value in self._original.graph.input}
        changed = {v.name for v in candidate.graph.input if v.type != before.get(v.name)}
        return {name: numbers for name, numbers in asked.items() if name in changed}
