"""The inputs of a region: any values that may arrive, at the sizes that the model gives."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import is_float
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.coverage import behaviour_of
from onnx_conformance.oracle.inputs.dictionary import Dictionary
from onnx_conformance.oracle.inputs.dry_run import DryRun, filled
from onnx_conformance.oracle.inputs.intervals import Interval, Intervals
from onnx_conformance.oracle.inputs.probes import usual_sizes
from onnx_conformance.oracle.inputs.roles import Input, input_in
from onnx_conformance.oracle.inputs.sizes import Sizes
from onnx_conformance.oracle.inputs.spaces import (
    ModelSpace,
    Sample,
    Space,
    TooLarge,
    Trial,
)
from onnx_conformance.oracle.inputs.values import Caution
from onnx_conformance.oracle.operators import Behaviour, Use, reads_values
from onnx_conformance.oracle.regions.cutting import Region
from onnx_conformance.oracle.regions.examples import Examples
from onnx_conformance.oracle.regions.extraction import runners_of

_MOST_KEPT_BYTES = 30e6  # Computed for each of about twenty sizes, and a fraction of it kept.


class Surroundings:
    """What the original passes to the regions' inputs."""

    def __init__(self, model: ModelSpace, examples: Examples) -> None:
        self.model, self.examples = model, examples
        self.names: set[str] = set()
        """The inputs of all regions. One dry run serves them all, unless it is large."""
        self._known: dict[Any, tuple[set[str], Sample]] = {}
        self._too_large: set[Hashable] = set()

    @cached_property
    def intervals(self) -> Intervals:
        original = self.model.original
        return Intervals(
            original.flow, self.model.known_ranges(), partial(self.examples.value, original)
        )

    def space_of(self, region: Region) -> "RegionSpace | None":
        """None where no input runs it. It starts before a sequence, whose items are not free."""
        original = self.model.original
        while (place := self._place_of(region)) is not None:
            values = {it: self.examples.value(original, it, place) for it in region.inputs}
            wider = region.opening(n for n, it in values.items() if not isinstance(it, np.ndarray))
            if wider is region:
                return RegionSpace(region, self, place)
            region = wider
        return None

    def _place_of(self, region: Region) -> int | None:
        """An example that takes the region's branch if there is one, or else has its inputs."""
        original = self.model.original
        inner = [it.ours for it in region.cuts if it.ours in original.flow.owners]
        places = (self.examples.place_with(original, [*region.inputs, *it]) for it in (inner, []))
        return next((it for it in places if it is not None), None)

    def values_at(self, place: int, sizes: Sizes, names: Sequence[str]) -> Sample | None:
        """Only what follows from shapes is truly computed."""
        key = (place, *sorted(sizes.items()))
        if key not in self._known or not self._known[key][0].issuperset(names):
            if (sample := self.model.at(self.examples.samples[place], sizes)) is None:
                return None
            if sample.feed.keys() >= set(names):
                return Sample({name: sample.feed[name] for name in names}, sample.sizes)
            wanted = {*self.names, *names}
            if key in self._too_large or not self._keep(key, sample, wanted):
                self._too_large.add(key)
                found = self._arriving(sample, set(names), self.model.most_bytes)
                return found if found.feed.keys() >= set(names) else None
        found = self._known[key][1]
        is_reached = found.feed.keys() >= set(names)
        return (
            Sample({name: found.feed[name] for name in names}, found.sizes) if is_reached else None
        )

    def _keep(self, key: Hashable, sample: Sample, names: set[str]) -> bool:
        with suppress(TooLarge):
            self._known[key] = names, self._arriving(sample, names, _MOST_KEPT_BYTES)
            return True
        return False

    def _arriving(self, sample: Sample, names: set[str], most_bytes: float) -> Sample:
        steady = self.model.original.flow.steady
        found = DryRun(self.model.original, names & steady, names - steady)(sample.feed, most_bytes)
        if found.is_too_large:
            raise TooLarge
        values = {**sample.feed, **{name: it[0] for name, it in found.seen.items() if it}}
        return Sample({name: values[name] for name in sorted(names & values.keys())}, sample.sizes)


class RegionSpace(Space):
    def __init__(
        self, region: Region, around: Surroundings, place: int, frees_shapes: bool = False
    ) -> None:
        """With `frees_shapes`, even the numbers that follow from sizes take any value."""
        model, whole = around.model, around.model.original
        self.region, self._around, self.place = region, around, place
        self.planner, self.caution, self.near_one = model.planner, model.caution, model.near_one
        self.frees_shapes = frees_shapes
        values = {name: around.examples.value(whole, name, place) for name in region.inputs}
        self.example = Sample(values, around.examples.samples[place].sizes)
        self.runners = runners_of(region, values)
        self.original, self.candidate = self.runners
        inputs = (self._input(name, value, frees_shapes) for name, value in values.items())
        self.inputs = {it.name: it for it in inputs if it is not None}
        for runner in self.runners if self.original is not whole else ():
            runner.flow.steady_inputs = (whole.flow.steady & values.keys()) - self.inputs.keys()
            runner.flow.inputs_sized_by_values = whole.flow.sized_by_values & values.keys()

    def _input(self, name: str, value: Any, frees_shapes: bool) -> Input | None:
        """None for one that only has a shape, or that follows from shapes."""
        around = self._around
        flows = [it.flow for it in self.runners]
        readers = (it for it in flows if any(reads_values(it.nodes[at]) for at in it.readers[name]))
        flow = next(readers, flows[0] if self.original is around.model.original else None)
        if flow is None:
            return None
        if name in around.model.inputs:
            return around.model.inputs[name]
        is_steady = name in around.model.original.flow.steady
        if not isinstance(value, np.ndarray) or (is_steady and not frees_shapes):
            return None
        it, interval = input_in(flow, name, value.dtype), around.intervals.of(name)
        if is_steady and it.use is not Use.DATA:
            return None
        takes_nan = it.takes_nan and (interval.carrier is None or is_float(interval.carrier))
        bounds = (
            input_in(around.model.original.flow, name, value.dtype).bounds
            if it.use in (Use.INDEX, Use.PARTS)
            else ()
        )
        return replace(
            it,
            interval=it.interval if interval == Interval() else interval,
            takes_nan=takes_nan,
            bounds=bounds,
        )

    def _caution_now(self) -> Caution:
        """Only by turns, since what made the whole model reject an input may lie elsewhere."""
        is_whole = self.original is self._around.model.original
        return self.caution if is_whole or self._turn % 2 else Caution.NONE

    def begin(self) -> None:
        """Runs the values that really arrive. Where the region is the whole, that has been done."""
        model, example = self._around.model, self.example
        self.candidate.load()
        if self.original is model.original and not self.place:
            self.first = model.first
        else:
            self.first = Trial(example.feed, example.sizes, self.original.run(example.feed))

    @property
    def form(self) -> Hashable:
        """The same for repeated layers: the nodes, and what is known of the inputs at two sizes."""
        others = islice(chain.from_iterable(usual_sizes(self, self.example)), 1)
        steady = self._around.model.original.flow.steady
        values = (
            (it.shape, it.dtype, name in steady and it.tobytes())
            if isinstance(it, np.ndarray)
            else id(it)
            for sample in (self.example, *others)
            for name, it in sample.feed.items()
        )
        limits = ((it.interval, it.use, *it.bounds) for it in self.inputs.values())
        return self.region.form, self.place, *values, *limits

    @property
    def numbers_behind(self) -> list[float]:
        """Those with which the model computes, from sizes alone, the inputs that are not free."""
        flow = self._around.model.original.flow
        nodes = flow.ancestors(flow.steady.intersection(self.example.feed), through=reads_values)
        steps = (
            flow.nodes[at] for at in nodes if behaviour_of(flow.nodes[at], flow) > Behaviour.SMOOTH
        )
        return Dictionary.of((flow, it) for it in steps).numbers

    @property
    def has_free_settings(self) -> bool:
        return any(it.is_setting and it.dtype.kind != "b" for it in self.inputs.values())

    @property
    def is_confined(self) -> bool:
        """Whether a known range kept some values from an input."""
        return any(
            it.interval.within(it.dtype) != Interval().within(it.dtype) and it.use is not Use.MASK
            for it in self.inputs.values()
        )

    def known_ranges(self) -> dict[str, Interval]:
        steady = self.original.flow.steady_inputs
        return super().known_ranges() | {name: self._around.intervals.of(name) for name in steady}

    def symbols_behind(self, names: Iterable[str], runner: Runner) -> list[str]:
        model = self._around.model
        if not model.planner.symbols and not model.planner.ranks:
            return []
        return model.symbols_behind(
            self.example.feed.keys() & runner.flow.upstream(names), model.original
        )

    def at(self, base: Sample, sizes: Sizes) -> Sample | None:
        if sizes == base.sizes:
            return base
        if (found := self._around.values_at(self.place, sizes, list(base.feed))) is None:
            return None
        sizes, values = found.sizes, found.feed
        if sum(getattr(it, "nbytes", 0) for it in values.values()) > self._around.model.most_bytes:
            raise TooLarge
        arriving = Sample({name: filled(it) for name, it in values.items()}, sizes)
        refilled = self._refilled(base, self.shapes(arriving), sizes)
        # A setting that the model computes is more likely to fit than a drawn one.
        computed = (
            it
            for it in refilled
            if self.inputs[it].is_setting and it not in self._around.model.inputs
        )
        return Sample(
            {**arriving.feed, **refilled, **{it: arriving.feed[it] for it in computed}}, sizes
        )
