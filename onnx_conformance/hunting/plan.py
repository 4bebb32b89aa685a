"""What a hunt was asked to do, and the messages between its scheduler and its workers."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any, Self

from onnx import ModelProto

from onnx_conformance import registry
from onnx_conformance.cases import Case
from onnx_conformance.errors import UsageError
from onnx_conformance.files.relative import with_relative_paths
from onnx_conformance.files.shell import command_line
from onnx_conformance.optimizers import Optimizer
from onnx_conformance.options.flags import words_for
from onnx_conformance.options.groups import HuntOptions, OptimizerOptions, SourceOptions
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.registry.seeds import seed_families
from onnx_conformance.results.judgement import HUNT
from onnx_conformance.results.target import NotSelected, Target
from onnx_conformance.runtimes.spec import Runtime

UNCHANGED = "unchanged"
"""In the place of a verdict, for a graph that the optimizer left alone. It is never run."""
NOT_FIRED = "not fired"
"""Likewise for a graph that none of the chosen passes changes."""


@dataclass(frozen=True, kw_only=True)
class Hunt(OptimizerOptions, SourceOptions, HuntOptions):
    """`passes` are globs as the user gave them, until `with_passes_of` has named them."""

    target: Target = field(default_factory=Target)
    rules: Rules = field(default_factory=Rules)
    runtime: Runtime | None = None

    def groups(self) -> list[str]:
        names = [*registry.transform_names(), *seed_families()]
        return _matching("transform", self.transforms, names) if self.transforms else names

    def with_passes_of(self, optimizer: "OptimizerFacts") -> "Hunt":
        if self.passes and not optimizer.passes:
            raise UsageError(
                f"--pass needs an optimizer that lists its passes, unlike {optimizer.spec}"
            )
        return replace(self, passes=_matching("pass", self.passes, optimizer.passes))

    def admits(self, model: ModelProto) -> bool:
        """Whether it holds the operators of `--op`."""
        try:
            Target(ops=self.target.ops).fit(Case(HUNT, model), self.rules)
        except NotSelected:
            return False
        return True

    def command_for(self, recipe: str) -> str:
        options = {
            **vars(OptimizerOptions.among(vars(self))),
            **(self.runtime.options if self.runtime else {}),
            "models": self.models,
            "seed": self.seed,
            "replay": recipe,
            "transforms": self.transforms,
            "passes": [*map(glob.escape, self.passes)],
        }
        flags = [*words_for(HUNT, options), *self.target.flags(), *self.rules.flags()]
        return command_line(["onnx-conformance", HUNT, *map(with_relative_paths, flags)])


def _matching(flag: str, globs: Sequence[str], names: Sequence[str]) -> list[str]:
    """In their order. A rule such as `no_op.add_0_rule` also goes without its module's name."""
    spellings = {it for name in names for it in (name, name.rpartition(".")[2])}
    found = set()
    for text in globs:
        if not (matches := [it for it in spellings if it == text or fnmatchcase(it, text)]):
            near = "".join(f"; did you mean {it}?" for it in get_close_matches(text, spellings, 1))
            raise UsageError(f"--{flag}={text} matches no {flag}{near}")
        found.update(matches)
    return [name for name in names if {name, name.rpartition(".")[2]} & found]


@dataclass(frozen=True)
class SeenRewrite:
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
    watched: Sequence[str] = ()
    """The passes of which each graph's outcome says whether they fired."""


@dataclass(frozen=True)
class Outcome:
    """Of one graph, which was either judged or left out."""

    recipe: str
    verdict: str | None = None
    left_out: str | None = None
    cause: str | None = None
    rewrites: Sequence[SeenRewrite] = ()
    fired: Sequence[str] = ()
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
class NewFinding:
    """The first fault of a cause that a worker has met."""

    order: tuple[int, int]
    row: dict[str, Any]
    files: dict[str, bytes]


@dataclass(frozen=True)
class OptimizerFacts:
    """What a worker has learnt of the optimizer by starting it."""

    spec: str
    version: str
    label: str
    passes: Sequence[str]

    @classmethod
    def of(cls, optimizer: Optimizer) -> Self:
        return cls(
            optimizer.spec,
            optimizer.version,
            optimizer.label,
            optimizer.passes() if optimizer.tells_what_fired else (),
        )


Message = OptimizerFacts | NewFinding | TaskReport
"""What a worker sends."""
