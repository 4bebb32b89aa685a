"""Turns a strategy into a list of named cases that depends on the seed alone.

hypothesis only generates here. A test that failed inside it would end at the first fault, and a
known fault would then hide every new one. Triage shrinks a draw as it does any model.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import replace

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st
from onnx import ModelProto

from onnx_conformance.cases.case import Case
from onnx_conformance.cases.choices import Choices, Choose, chooser
from onnx_conformance.cases.context import contexts
from onnx_conformance.registry import DRAW_PREFIX

Strategy = st.SearchStrategy[Case | ModelProto]
DRAWS = {"quick": 160, "thorough": 1200}
"""For each strategy, by hypothesis profile."""
# hypothesis follows a fresh example with near copies of it. Short runs keep those few.
_DRAWS_A_RUN = 10


def strategy_seed(strategy: str, seed: str | None = None) -> str:
    """Each strategy gets a stream of its own from the run's seed."""
    return f"{seed or 0}/{strategy}"


def put_in_contexts(case: Case, choose: Choose) -> Case:
    """Half of the draws stay as they are; the rest go into one context or two."""
    choices = Choices(choose)
    for _ in range(choices.pick((0, 0, 0, 1, 1, 2))):
        case = choices.pick(contexts()).wrap(case) or case
    return case


def in_some_contexts(strategy: Strategy) -> st.SearchStrategy[Case]:
    @st.composite
    def cases(draw: st.DrawFn) -> Case:
        return put_in_contexts(_as_case(draw(strategy)), chooser(draw))

    return cases()


class Draws:
    """Up to `count` distinct draws. Each is named after its model, so that a name never lies."""

    def __init__(
        self, strategy: Strategy, count: int, seed: int | str, batch: int = _DRAWS_A_RUN
    ) -> None:
        self._batch = batch
        self._strategy = strategy
        self._count = count
        self._seed = seed

    def __iter__(self) -> Iterator[Case]:
        names: set[str] = set()
        for run in range(self._count):
            for case in _examples(self._strategy, f"{self._seed}/{run}", self._batch):
                if case.name not in names:
                    names.add(case.name)
                    yield case
                if len(names) == self._count:
                    return


def named(case: Case) -> Case:
    # Baselines hold these names, so the text stays as it is whatever becomes of `Options`.
    options = (
        f"Options(input_shapes={case.options.input_shapes!r}, dynamic={case.options.dynamic!r},"
        " strict_initializers=False)"
    )
    content = case.model().SerializeToString(deterministic=True) + options.encode()
    return replace(case, name=DRAW_PREFIX + hashlib.sha256(content).hexdigest()[:10])


def _examples(strategy: Strategy, seed: str, examples: int) -> list[Case]:
    cases: list[Case] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=examples,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
    )
    @hypothesis.given(strategy)
    def run(drawn: Case | ModelProto) -> None:
        cases.append(named(_as_case(drawn)))

    run()
    return cases


def _as_case(drawn: Case | ModelProto) -> Case:
    return drawn if isinstance(drawn, Case) else Case("draw", drawn)
