"""All that the tests of a run have found, as the controller gathers it."""

from collections import Counter
from dataclasses import dataclass, field

from onnx_conformance.results import Result
from onnx_conformance.suite.notes import Notes


@dataclass
class Ledger:
    """The sums of the tests' `Notes`, and of each process's totals."""

    results: list[Result] = field(default_factory=list)
    known: list[Result] = field(default_factory=list)
    unsteady: set[tuple[str, str]] = field(default_factory=set)
    drawn: set[str] = field(default_factory=set)
    goldens: dict[str, str] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)
    reach: Counter[str] = field(default_factory=Counter)
    optimizers: set[tuple[str, str, str]] = field(default_factory=set)
    warnings: set[str] = field(default_factory=set)
    uncollected: Counter[str] = field(default_factory=Counter)
    cache_hits: int = 0
    cache_misses: int = 0

    def add_totals(self, left_out: dict[str, int], hits: int, misses: int) -> None:
        # Every worker collects all tests, and so leaves out the same.
        self.left_out += Counter(left_out) - self.uncollected
        self.uncollected |= Counter(left_out)
        self.cache_hits += hits
        self.cache_misses += misses

    def add(self, notes: Notes) -> None:
        self.results += map(Result.from_json, notes.results)
        self.known += map(Result.from_json, notes.known)
        self.unsteady.update(notes.unsteady)
        self.drawn.update(notes.drawn)
        self.goldens.update(notes.goldens)
        self.left_out.update(notes.left_out)
        self.reach.update(dict.fromkeys(notes.passes, 0))
        self.reach.update(notes.fired)
        self.optimizers.update([notes.optimizer] if notes.optimizer else [])
        self.warnings.update(notes.warnings)
