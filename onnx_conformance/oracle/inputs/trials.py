"""Finds a series of inputs that the original model accepts."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from math import prod
from typing import Any

from onnx_conformance.oracle.execution.arrays import Array, all_finite
from onnx_conformance.oracle.execution.crashes import RunFailed
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.feeds import Feeds, rng
from onnx_conformance.oracle.inputs.rehearsal import Rehearser
from onnx_conformance.oracle.inputs.roles import SIZING, Kind
from onnx_conformance.oracle.inputs.sizes import Sizes
from onnx_conformance.oracle.inputs.values import Caution, Style
from onnx_conformance.oracle.settings import Feed, Settings
from onnx_conformance.protos.declarations import dimensions, format_shape

_MANY_ELEMENTS = 100_000
_FEW_ELEMENTS = 4
_MANY_NODES = 200
_HARMLESS_SIZE = 72
_HARMLESS_VOLUME = 2**13
_SPARE_BYTES = 130e6  # What the tensors of a trial may take, beyond twice those of the first.
_GROWTH = 500  # Until there is a first: how many times its inputs' bytes, as in an image model.
_MOST_LARGE_TRIALS = 8  # Counted in the most that one may take, since they take time too.


@dataclass(frozen=True)
class Trial:
    feed: Feed
    expected: list[Any]
    """The original's outputs."""


@dataclass(frozen=True)
class TrialPlan:
    """An input to try: its sizes, and what to make of the values that are drawn."""

    sizes: Sizes
    edits: Mapping[str, Callable[[Array], Array]] = field(default_factory=dict)
    style: Style = Style.UNIT


class Trials:
    """Iterates over accepted inputs. Where there is none, `why_none` says what to do."""

    def __init__(self, original: Runner, settings: Settings) -> None:
        self._original = original
        self._settings = settings
        self._flow = original.flow
        self.feeds = Feeds(original, settings)
        self.rejection = ""
        self.typical: TrialPlan | None = None
        """The first that was accepted."""
        self.first: Feed | None = None
        self.is_costly = False
        self.dispensable: list[str] = []
        """The batch sizes, if the original ran with them all at 1."""
        self.too_large = 0
        """How many inputs were not run for the memory or time that they would take."""
        self._caution = Caution.NONE
        self._large_trials = 0.0

    def __iter__(self) -> Iterator[Trial]:
        rng.seed(self._settings.seed % 2**32)
        if not self._settings.feeds:
            yield from self._generated()
        for feed in self._settings.feeds:
            self.feeds.supply(feed)
            yield from self._generated()

    def _generated(self) -> Iterator[Trial]:
        feeds, planner = self.feeds, self.feeds.planner
        self.typical = None
        if all(name in feeds.supplied for name in feeds.roles):
            yield from filter(None, [self._run(feeds.supplied)])
            return
        if (found := self._search()) is None:
            return
        self.typical, trial, self._caution = found
        self.first, typical = trial.feed, self.typical.sizes
        yield trial

        elements = sum(getattr(value, "size", 1) for value in trial.feed.values())
        is_deep = len(self._flow.nodes) >= _MANY_NODES
        self.is_costly = self._original.is_heavy or is_deep or elements >= _MANY_ELEMENTS
        accepted = [typical]
        corners = () if self.is_costly else planner.corners(typical)
        for proposal in chain(planner.others(typical), corners):
            fresh = (TrialPlan(sizes) for sizes in proposal if sizes not in accepted)
            if found := self._first_accepted(fresh, [self._caution]):
                accepted.append(found[0].sizes)
                yield found[1]
        batches = planner.batches
        self.dispensable = batches * any(all(it[b] == 1 for b in batches) for it in accepted)
        for style in self._styles(trial):
            if styled := self.attempt(TrialPlan(typical, style=style)):
                yield styled[1]

    def _search(self) -> tuple[TrialPlan, Trial, Caution] | None:
        planner = self.feeds.planner
        masks = [name for name, role in self.feeds.roles.items() if role.kind is Kind.MASK]
        for style in (Style.UNIT, Style.POSITIVE, Style.TIES):
            cautions = self.feeds.cautions if style is Style.UNIT else [Caution.NONE]
            sizes = chain(planner.related(masks), () if style is Style.TIES else planner.guesses())
            if found := self._first_accepted(
                (TrialPlan(it, style=style) for it in sizes), cautions
            ):
                return found
        return None

    def _styles(self, first: Trial) -> list[Style]:
        styles = [Style.LARGE, Style.TIES, Style.SMALL, Style.MIXED, Style.POSITIVE]
        if self._settings.has_tolerance:  # An absolute tolerance presumes a scale.
            styles = [Style.UNIT, Style.TIES, Style.POSITIVE]
        if self.is_costly:
            few = styles[:2] if self._original.is_heavy else styles[:3]
            return few if all_finite(first.expected) else [*few, Style.POSITIVE]
        if any(0 < getattr(value, "size", 0) <= _FEW_ELEMENTS for value in first.feed.values()):
            return [*styles, Style.TIES, styles[0], Style.TIES, Style.TIES]
        return styles

    def attempt(self, target: TrialPlan) -> tuple[TrialPlan, Trial] | None:
        """What ran in the end; None where the original rejects it, or it is too large."""
        found = self._first_accepted([target], self.feeds.cautions)
        is_typical = self.typical is not None and target.sizes == self.typical.sizes
        if found is None and is_typical and "If" in self._flow.operators:
            guesses = self.feeds.planner.guesses()  # Another branch may need other sizes.
            others = (TrialPlan(sizes, target.edits, target.style) for sizes in guesses)
            found = self._first_accepted(others, [self._caution])
        if found is None:
            self.feeds.turn += 1
        return found and found[:2]

    def feed(self, target: TrialPlan, caution: Caution | None = None) -> Feed | None:
        caution = self._caution if caution is None else caution
        if (feed := self.feeds.make(target.sizes, target.style, caution)) is None:
            return None
        return {**feed, **{name: edit(feed[name]) for name, edit in target.edits.items()}}

    def _first_accepted(
        self, targets: Iterable[TrialPlan], cautions: Sequence[Caution]
    ) -> tuple[TrialPlan, Trial, Caution] | None:
        tried = []
        for target in targets:
            outline = [self.feeds.planner.shape(name, target.sizes) for name in self.feeds.roles]
            if outline in tried:
                continue
            tried.append(outline)
            for caution in cautions:
                feed = self.feed(target, caution)
                if feed is None or not self._fits(target, feed):
                    self.too_large += 1
                    break
                if trial := self._run(feed):
                    return target, trial, caution
        return None

    def _fits(self, target: TrialPlan, feed: Feed) -> bool:
        counts = [feed[name] for name in target.edits if self.feeds.roles[name].kind in SIZING]
        sizes = sorted([*target.sizes.values(), *(abs(it).max(initial=0) for it in counts)])
        largest = _HARMLESS_SIZE // (2 if self._original.is_heavy else 1)
        if not sizes or (sizes[-1] <= largest and prod(map(float, sizes[-3:])) <= _HARMLESS_VOLUME):
            return True
        if self.typical is not None and target.sizes == self.typical.sizes and not counts:
            return True
        if self._large_trials > _MOST_LARGE_TRIALS:
            return False
        fed = sum(getattr(value, "nbytes", 0) for value in feed.values())
        most = _SPARE_BYTES + _GROWTH * fed if self.first is None else self.most_bytes
        rehearsal = self._rehearser.run(feed, most)
        self._large_trials += 0 if rehearsal.is_too_large else rehearsal.footprint / most
        return not rehearsal.is_too_large

    @cached_property
    def _rehearser(self) -> Rehearser:
        return Rehearser(self._original)

    @cached_property
    def most_bytes(self) -> float:
        """What all the tensors of one trial may take together."""
        if not self.is_costly or self.first is None:
            return _SPARE_BYTES
        return _SPARE_BYTES + 2 * self._rehearser.run(self.first).footprint

    def _run(self, feed: Feed) -> Trial | None:
        try:
            expected = self._original.run(feed)
        except RunFailed as failure:
            self.rejection = self.rejection or str(failure)
            return None
        self.feeds.turn += 1
        return Trial(feed, expected)

    def why_none(self) -> str:
        inputs = self.feeds.inputs
        if self._settings.feeds:
            return f"the original rejects the inputs given with --inputs: {self.rejection}"
        if not inputs:
            return f"the original does not run: {self.rejection}"
        listed = ", ".join(f"{v.name} {format_shape(dimensions(v.type))}" for v in inputs)
        dynamic = [name for name in self.feeds.roles if self.feeds.planner.is_dynamic(name)]
        advice = "".join(f"--input-shape {name}=D0,D1,... or " for name in dynamic[:1])
        return (
            f"the original rejects all that was tried for input {listed}; "
            f"pass {advice}--inputs FILE.npz. onnxruntime said: {self.rejection}"
        )
