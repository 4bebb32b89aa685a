"""Finds the cases whose outcome differs between calls, as it does after a read past an array.

What such a read finds depends on all that the process has done. So the repeats are shuffled, and
some have a new worker.
"""

import hashlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from random import Random

from onnx_conformance.gate.decision import new_faults
from onnx_conformance.optimizers import Optimizer
from onnx_conformance.optimizers.worker import pack
from onnx_conformance.results import Result
from onnx_conformance.results.cache import VerdictCache
from onnx_conformance.results.fault import Fault, in_order
from onnx_conformance.results.judgement import Attempt, attempt
from onnx_conformance.results.recording import recorded
from onnx_conformance.results.result import one_per_case

_ROUNDS = 30  # A fault that shows in one call of five escapes these once in 800 times.
_ROUNDS_A_WORKER = 6
_ROUNDS_FOR_A_FAULT = 3
# The search adds a twentieth to a run, and may double it where something is flaky.
_SHARE, _LEAST_SECONDS, _LEAST_SECONDS_IF_FLAKY = 0.05, 3, 120


def repeats(optimizer: Optimizer) -> Iterator[int]:
    """Counts the rounds, and restarts the worker between some of them."""
    for number in range(_ROUNDS):
        if number and number % _ROUNDS_A_WORKER == 0:
            optimizer.close()
        yield number


def merged(first: Result, second: Result) -> Result:
    """One entry for two outcomes of a case. Where a graph's faults differ, they are flaky."""
    pairs = (first, second), (second, first)
    varying = {it.graph for pair in pairs for it in new_faults(*pair)}
    faults: list[Fault] = []
    for fault in (*first.faults, *second.faults):
        if not any(it.covers(fault) for it in faults):
            faults.append(fault.as_flaky() if fault.graph in varying else fault)
    structure = "missed" if "missed" in (first.structure, second.structure) else first.structure
    worse = first if first.is_fault else one_per_case([first, second])[0]
    return replace(worse, structure=structure, faults=in_order(faults))


@dataclass
class _Recorded:
    row: Result
    optimizer: Optimizer
    call: Callable[[], Attempt]
    digests: set[bytes]
    """Of what the optimizer has given, so that only a new result is judged."""


class FlakySearch:
    """For `--update-baseline`: calls the optimizer again on the cases that one process has run."""

    def __init__(self, cache: VerdictCache) -> None:
        self._cache = cache
        self._cases: list[_Recorded] = []
        self._flaky_transforms: set[str] = set()
        self._started = time.monotonic()

    def add(self, row: Result, tried: Attempt, optimizer: Optimizer, known: Result | None) -> None:
        call = partial(attempt, optimizer, tried.transform, tried.case, tried.rules)
        self._cases.append(_Recorded(row, optimizer, call, {_digest(tried)}))
        if row.is_flaky or (known and known.is_flaky):
            self._flaky_transforms.add(row.transform)

    def run(self) -> list[Result]:
        """The entries of the cases that varied."""
        start, random = time.monotonic(), Random(0)
        seconds = start - self._started
        first_rows = {id(it): it.row for it in self._cases}
        for number in range(_ROUNDS):
            has_faults = number == 0 and any(it.row.is_fault for it in self._cases)
            if has_faults or (self._flaky_transforms and number % _ROUNDS_A_WORKER == 0):
                for optimizer in {id(it.optimizer): it.optimizer for it in self._cases}.values():
                    optimizer.close()
            for case in random.sample(self._cases, len(self._cases)):
                is_suspect = case.row.transform in self._flaky_transforms
                spent = time.monotonic() - start
                if (
                    spent < max(_SHARE * seconds, _LEAST_SECONDS)
                    or (case.row.is_fault and (is_suspect or number < _ROUNDS_FOR_A_FAULT))
                    or (is_suspect and spent < max(seconds, _LEAST_SECONDS_IF_FLAKY))
                ):
                    self._repeat(case)
        return [it.row for it in self._cases if it.row != first_rows[id(it)]]

    def _repeat(self, case: _Recorded) -> None:
        if any(it.verdict == "timeout" for it in case.row.faults):  # It would wait as long again.
            return
        tried = case.call()
        if (digest := _digest(tried)) not in case.digests or tried.optimizer.runtime():
            case.digests.add(digest)
            case.row = merged(case.row, recorded(tried.judged(self._cache), case.row))
            if case.row.is_flaky:
                self._flaky_transforms.add(case.row.transform)


def _digest(tried: Attempt) -> bytes:
    parts = [str(tried.failure).encode()] if tried.after is None else pack(tried.after)
    return hashlib.sha256(b"".join(parts)).digest()
