"""The inputs that a model, or a part of one, can be given."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from math import prod
from typing import Any

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from onnx_conformance import files
from onnx_conformance.errors import UsageError
from onnx_conformance.files.limits import MAX_TOTAL_INPUT_BYTES, readable_size
from onnx_conformance.oracle.execution.crashes import RunFailed
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.dictionary import Dictionary
from onnx_conformance.oracle.inputs.dry_run import DryRun
from onnx_conformance.oracle.inputs.intervals import Interval
from onnx_conformance.oracle.inputs.roles import SIZING, Input, input_in
from onnx_conformance.oracle.inputs.sizes import SizePlanner, Sizes, resized
from onnx_conformance.oracle.inputs.values import Caution, Draw, Style, draw_value
from onnx_conformance.oracle.settings import Feed, Settings
from onnx_conformance.protos.declarations import fed_inputs, innermost

# While no size is past the first of these and the largest three multiply to less than the second,
# even a cube of them takes only megabytes. Other inputs are sized by a dry run first.
SHORT_AXIS, _SMALL_VOLUME = 72, 2**13
_SPARE_BYTES = 130e6  # For the tensors of one input: an attention's scores at 2,048 tokens fit.
_BYTES_FOR_GIVEN_SIZES = 2e9  # Where the user says what sizes the model is for.
_GROWTH = 500  # How many times its inputs' bytes an image model's tensors take.
_MOST_GUESSED_ELEMENTS = 2**22  # Four times as many in a heavy model, for a real decoder's cache.
_MOST_SIZES_FOR_A_BRANCH = 32


class TooLarge(Exception):
    """An input would take too much memory or time to run."""


@dataclass(frozen=True)
class Sample:
    feed: Feed
    sizes: Sizes

    def with_values(self, values: Feed) -> "Sample":
        return Sample({**self.feed, **values}, self.sizes)


@dataclass(frozen=True)
class Trial(Sample):
    """A sample that the original accepts."""

    expected: list[Any]


class Space(ABC):
    original: Runner
    planner: SizePlanner
    inputs: dict[str, Input]
    """Those whose values may be chosen."""
    caution = Caution.NONE
    first: Trial | None = None
    rejection = ""
    """What onnxruntime said to the first input that it refused."""
    plain_style = Style.UNIT
    near_one = False
    """Whether floats keep the scale that a user's absolute tolerance presumes."""
    _turn = 0

    @property
    def start(self) -> Trial:
        assert self.first is not None
        return self.first

    @abstractmethod
    def at(self, base: Sample, sizes: Sizes) -> Sample | None:
        """Like `base`, at other sizes. None where there is no such input; may raise `TooLarge`."""

    @abstractmethod
    def symbols_behind(self, names: Iterable[str], runner: Runner) -> list[str]:
        """The sizes that may be chosen, and on which these tensors depend."""

    def known_ranges(self) -> dict[str, Interval]:
        return {name: it.interval for name, it in self.inputs.items()}

    def with_size(self, base: Sample, symbol: str, size: float) -> Sample | None:
        """Beside a long axis, a batch of one saves memory."""
        sizes = resized(base.sizes, symbol, int(size))
        if size > SHORT_AXIS and self.planner.runs_unbatched:
            sizes |= {it: 1 for it in self.planner.batches if sizes[it] != size}
        return self.at(base, sizes)

    def drawn(
        self,
        shapes: Mapping[str, tuple[int, ...]],
        sizes: Sizes,
        styles: Mapping[str, Style],
        dictionary: Dictionary,
        turn: int | None = None,
    ) -> dict[str, Any]:
        """New values for the inputs that have a style."""
        self._turn += 1
        longest = max((it[1] for it in shapes.values() if len(it) > 1), default=1) or 1
        circumstances = (self._caution_now(), dictionary, self._turn - 1 if turn is None else turn)
        size_of = partial(self.planner.size, sizes=sizes)
        values = {}
        for position, (name, style) in enumerate(styles.items()):
            draw, it = Draw(style, *circumstances, position, longest, size_of), self.inputs[name]
            values[name] = draw_value(it, shapes[name], draw, it.container)
        return values

    def _caution_now(self) -> Caution:
        return self.caution

    def shapes(self, sample: Sample) -> dict[str, tuple[int, ...]]:
        """For a sequence, that of its items."""
        items = {n: it[0] if isinstance(it, list) and it else it for n, it in sample.feed.items()}
        return {name: getattr(item, "shape", ()) for name, item in items.items()}

    def _refilled(self, base: Sample, shapes: Mapping[str, tuple[int, ...]], sizes: Sizes) -> Feed:
        """An input keeps its values where it keeps its shape, or holds one value throughout."""
        old, kept = self.shapes(base), {}
        for name, it in self.inputs.items():
            value = base.feed[name]
            if old[name] == shapes[name] and not it.bounds:
                kept[name] = value
            elif getattr(value, "size", 0) > 2 and (value == value.flat[0]).all():
                kept[name] = np.full(shapes[name], value.flat[0], value.dtype)
        styles = dict.fromkeys((it for it in self.inputs if it not in kept), self.plain_style)
        return kept | self.drawn(shapes, sizes, styles, Dictionary())

    def fallbacks(self, sample: Sample) -> Iterator[Sample]:
        """The sample, then what to try if the original rejects it."""
        yield sample

    def attempt(self, sample: Sample) -> Trial | None:
        """None where the original rejects it. May raise `TooLarge`."""
        self.require_fit(sample)
        try:
            return Trial(sample.feed, sample.sizes, self.original.run(sample.feed))
        except RunFailed as failure:
            self.rejection = self.rejection or str(failure)
            return None

    def require_fit(self, sample: Sample) -> None:
        counts = [sample.feed[name] for name, it in self.inputs.items() if it.use in SIZING]
        sizes = sorted([*sample.sizes.values(), *(np.abs(it).max(initial=0) for it in counts)])
        longest = SHORT_AXIS // (2 if self.original.is_heavy else 1)
        if not sizes or (sizes[-1] <= longest and prod(map(float, sizes[-3:])) <= _SMALL_VOLUME):
            return
        if self.first is not None and sample.sizes == self.first.sizes and not counts:
            return
        fed = sum(getattr(value, "nbytes", 0) for value in sample.feed.values())
        most = _SPARE_BYTES + _GROWTH * fed if self.first is None else self.most_bytes
        if fed > most or self._dry_run(sample.feed, most).is_too_large:
            raise TooLarge

    @cached_property
    def _dry_run(self) -> DryRun:
        return DryRun(self.original)

    @cached_property
    def most_bytes(self) -> float:
        """What all the tensors of one input may take together."""
        spare = _BYTES_FOR_GIVEN_SIZES if self.planner.limits else _SPARE_BYTES
        return spare + (2 * self._dry_run(self.first.feed).footprint if self.first else 0)


class ModelSpace(Space):
    """The inputs of a whole model, within what the user has said of them."""

    def __init__(
        self,
        original: Runner,
        settings: Settings,
        supplied: Feed | None = None,
        defaults: Feed | None = None,
    ) -> None:
        """What is `supplied` never changes. `defaults` are only the first values."""
        self.original, self.defaults = original, defaults or {}
        self.near_one = settings.has_tolerance
        self.declared = fed_inputs(original.inlined.graph)
        known = [value.name for value in original.model.graph.input]
        if unknown := [name for name in supplied or () if name not in known]:
            raise UsageError(f"no input is named {unknown[0]!r}; there are {', '.join(known)}")
        self.supplied = {
            name: np.asarray(value) if isinstance(value, np.generic) else value
            for name, value in (supplied or {}).items()
        }
        free = [it for it in self.declared if it.name not in self.supplied]
        self.inputs = {it.name: _input(it, original, settings) for it in free}
        given = {**settings.input_shapes, **settings.interface.pinned}
        given |= {name: it.shape for name, it in self.defaults.items()}
        for name in (it.name for it in self.declared if it.name in self.supplied):
            if isinstance(self.supplied[name], np.ndarray):
                given[name] = self.supplied[name].shape
        self.planner = SizePlanner(self.declared, given, settings.sizes, original.flow)

    def symbols_behind(self, names: Iterable[str], runner: Runner) -> list[str]:
        if not self.planner.symbols and not self.planner.ranks:
            return []
        return self.planner.symbols_of(self.inputs.keys() & runner.flow.upstream(names))

    def fresh(self, sizes: Sizes, dictionary: Dictionary) -> Sample | None:
        sizes = self.planner.clamped(sizes)
        if (shapes := self._planned(sizes)) is None:
            return None
        given = {**self.defaults, **self.supplied}
        styles = {name: self.plain_style for name in self.inputs if name not in given}
        return Sample(given | self.drawn(shapes, sizes, styles, dictionary, turn=0), sizes)

    def at(self, base: Sample, sizes: Sizes) -> Sample | None:
        sizes = self.planner.clamped(sizes)
        if sizes == base.sizes:
            return base
        shapes = self._planned(sizes)
        return (
            None
            if shapes is None
            else Sample({**base.feed, **self._refilled(base, shapes, sizes)}, sizes)
        )

    def fallbacks(self, sample: Sample) -> Iterator[Sample]:
        """Another branch may need other sizes."""
        yield sample
        if "If" in self.original.flow.operators and self.first and sample.sizes == self.first.sizes:
            for sizes in islice(self.planner.guesses(), _MOST_SIZES_FOR_A_BRANCH):
                with suppress(TooLarge):
                    yield from filter(None, [self.at(sample, sample.sizes | sizes)])

    def _planned(self, sizes: Sizes) -> dict[str, tuple[int, ...]] | None:
        if not self.planner.allows(sizes):
            return None
        shapes = {it.name: self.planner.shape(it.name, sizes) for it in self.declared}
        most = _MOST_GUESSED_ELEMENTS * (4 if self.original.is_heavy or self.planner.limits else 1)
        if sum(map(prod, shapes.values())) > most:
            ones = self.planner.clamped(dict.fromkeys(sizes, 1))
            least = {name: self.planner.shape(name, ones) for name in shapes}
            self._enforce_limits(least)
            if shapes != least:
                raise TooLarge
        return shapes

    def _enforce_limits(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        total = 0
        for name, it in self.inputs.items():
            size = prod(shapes[name]) * it.dtype.itemsize
            total += size
            if size > files.MAX_INPUT_BYTES or total > MAX_TOTAL_INPUT_BYTES:
                one, every = map(readable_size, (files.MAX_INPUT_BYTES, MAX_TOTAL_INPUT_BYTES))
                raise UsageError(
                    f"input {name!r} is too large: {list(shapes[name])} takes "
                    f"{readable_size(size)}; the limit is {one} for one input and {every} for all"
                )

    def shapes(self, sample: Sample) -> dict[str, tuple[int, ...]]:
        return {it.name: self.planner.shape(it.name, sample.sizes) for it in self.declared}


def _input(value: ValueInfoProto, original: Runner, settings: Settings) -> Input:
    kind = innermost(value.type)
    tensor = (kind.map_type.value_type if kind.HasField("map_type") else kind).tensor_type
    dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type or TensorProto.FLOAT)
    container = None if value.type.HasField("tensor_type") else value.type
    it = input_in(original.flow, value.name, dtype, container)
    if value.name not in settings.input_ranges:
        return it
    interval = Interval(*settings.input_ranges[value.name], it.interval.carrier)
    return replace(it, interval=interval, takes_nan=False)
