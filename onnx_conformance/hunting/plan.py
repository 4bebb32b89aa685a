"""What a hunt was asked to do, and the messages between its scheduler and its workers."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from onnx_conformance.files.relative import with_relative_paths
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.results.judgement import HUNT
from onnx_conformance.results.target import Target

UNCHANGED = "unchanged"
"""In the place of a verdict, for a graph that the optimizer left alone. It is never run."""


@dataclass(frozen=True)
class Hunt:
    optimizer: str
    python: str | None = None
    timeout: float | None = None
    seed: int = 0
    seconds: float | None = None
    first: int = 0
    graphs: int | None = None
    replay: str | None = None
    models: str | None = None
    target: Target = field(default_factory=Target)
    rules: Rules = field(default_factory=Rules)

    def command_for(self, recipe: str) -> str:
        options = {
            "optimizer": self.optimizer,
            "optimizer-python": self.python,
            "optimizer-timeout": self.timeout,
            "models": self.models,
            "seed": self.seed,
            "replay": recipe,
        }
        flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
        flags += [*self.target.flags(), *self.rules.flags()]
        return shlex.join(["onnx-conformance", HUNT, *map(with_relative_paths, flags)])


@dataclass(frozen=True)
class Sighting:
    """A rewrite that the optimizer made in one part of a graph."""

    operators: tuple[str, ...]
    nodes: tuple[int, ...]
    features: frozenset[int]
    """Checksums of what a guard might ask about these nodes."""


@dataclass(frozen=True)
class Parent:
    """A graph whose neighbours are to be tried."""

    recipe: str
    operators: tuple[str, ...]
    nodes: tuple[int, ...] = ()
    """Where its rewrite lies, until it has been cut down to that part."""


@dataclass(frozen=True)
class Task:
    number: int
    recipes: list[str]
    """With a parent, each goes on from the parent's."""
    parent: Parent | None = None
    asks_for_passes: bool = False


@dataclass(frozen=True)
class Outcome:
    """Of one graph, which was either judged or left out."""

    recipe: str
    verdict: str | None = None
    left_out: str | None = None
    cause: str | None = None
    sightings: Sequence[Sighting] = ()
    parts: Sequence[set[int]] = ()
    """The independent parts of a graph that was not `equal`, since one hides the others."""


@dataclass(frozen=True)
class TaskReport:
    task: Task
    outcomes: Sequence[Outcome]
    parent_recipe: str | None = None
    """Cut down."""
    fired: Sequence[str] | None = None


@dataclass(frozen=True)
class Catch:
    """The first fault of a cause that a worker has met."""

    order: tuple[int, int]
    row: dict[str, Any]
    files: dict[str, bytes]


@dataclass(frozen=True)
class Greeting:
    """What a worker has learnt of the optimizer by starting it."""

    spec: str
    version: str
    label: str
    passes: Sequence[str]
