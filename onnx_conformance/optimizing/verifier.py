"""Holds each candidate against the original."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from onnx import ModelProto

from onnx_conformance.files import WeightStash
from onnx_conformance.optimizers import Optimizer
from onnx_conformance.optimizing.job import Job
from onnx_conformance.oracle import InterfaceChange, compare
from onnx_conformance.oracle.settings import Checks
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.protos.adapters import Adapters

PINS_SHAPES, FREES_DIMS = "fix_input_shapes", "make_dims_dynamic"


class Verifier:
    def __init__(
        self, original: ModelProto, job: Job, transforms: Collection[str], stash: WeightStash
    ) -> None:
        self._original = stash.lighten(original) if job.verify else original
        self._stash = stash
        self._job = job
        self._pinned = job.options.input_shapes if PINS_SHAPES in transforms else {}
        self._verdicts: dict[bytes, Verdict] = {}

    def __call__(self, candidate: ModelProto, optimizer: Optimizer | None = None) -> Verdict:
        """The verdict under the optimizer's policies. With verification off, all pass.

        It is the model that gets written, so values come from it and never from a session.
        """
        if not self._job.verify:
            return Verdict("equal")
        candidate, checks = self._stash.lighten(candidate), self._job.checks
        if optimizer is not None:
            return self._compare(candidate, checks.with_policies(optimizer.allow, optimizer.lossy))
        checks = replace(checks, adapt=Adapters())  # The reference changes no interface that way.
        # A search for the transform at fault meets the same model many times.
        digest = hashlib.sha256(candidate.SerializeToString()).digest()
        if digest not in self._verdicts:
            self._verdicts[digest] = self._compare(candidate, checks)
        return self._verdicts[digest]

    def _compare(self, candidate: ModelProto, checks: Checks) -> Verdict:
        change = InterfaceChange(
            pinned=self._carried_out(self._pinned, candidate),
            freed=self._carried_out(self._job.dynamic, candidate),
        )
        return compare(self._original, candidate, interface=change, **vars(checks))

    def _carried_out(
        self, asked: Mapping[str, Sequence[int]], candidate: ModelProto
    ) -> dict[str, Sequence[int]]:
        """Only inputs that did change are declared: their transform may have been left out."""
        before = {value.name: value.type for value in self._original.graph.input}
        changed = {v.name for v in candidate.graph.input if v.type != before.get(v.name)}
        return {name: numbers for name, numbers in asked.items() if name in changed}
