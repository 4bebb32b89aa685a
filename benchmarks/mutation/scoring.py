"""Which mutants the suite catches, and why the others cannot change a result."""

import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks.mutation.mutants import Mutant, modules_of, mutants_of
from onnx_conformance import registry
from onnx_conformance.process.child import Child, ChildDied, ChildTimedOut

_HERE = Path(__file__).parent
_SECONDS_A_TRANSFORM = 120


@dataclass(frozen=True)
class Score:
    mutant: Mutant
    verdict: str | None
    """How the suite caught it, or None where it survived."""
    case: str = ""

    @property
    def excuse(self) -> str | None:
        return excuses().get(self.mutant.name)


def mutants_for(transforms: Iterable[str]) -> list[Mutant]:
    modules = dict.fromkeys(module for name in transforms for module in modules_of(name))
    return [mutant for module in modules for mutant in mutants_of(module)]


def score(mutants: Iterable[Mutant]) -> Iterator[Score]:
    worker = Child(_HERE / "worker.py", env={"PYTHONPATH": str(_HERE.parent.parent)})
    try:
        yield from (_score(worker, mutant) for mutant in mutants)
    finally:
        worker.close()


def _score(worker: Child, mutant: Mutant) -> Score:
    """A mutant in a helper is caught where any transform that uses the helper shows it."""
    for transform in registry.transform_names():
        if mutant.module not in modules_of(transform):
            continue
        try:
            fault = worker.call((mutant, transform), _SECONDS_A_TRANSFORM)
        except ChildTimedOut:
            return Score(mutant, "timeout", transform)
        except ChildDied as death:
            if death.returncode > 0:  # An error in the worker itself must not count as a catch.
                raise RuntimeError(f"{mutant.name}: {death.output}") from None
            return Score(mutant, "crash", transform)
        if fault is not None:
            return Score(mutant, fault[1], f"{transform} / {fault[0]}")
    return Score(mutant, None)


@cache
def excuses() -> dict[str, str]:
    """From survivors/*.toml: a mutant's whole name, and why that one cannot change a result."""
    return {
        name: reason
        for file in sorted((_HERE / "survivors").glob("*.toml"))
        for name, reason in tomllib.loads(file.read_text(encoding="utf-8")).items()
    }
