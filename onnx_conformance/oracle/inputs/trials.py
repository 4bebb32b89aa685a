"""Finds a series of inputs that the original model accepts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from onnx_conformance import files
from onnx_conformance.errors import UsageError
from onnx_conformance.files.limits import MAX_TOTAL_INPUT_BYTES, readable_size
from onnx_conformance.oracle.execution.arrays import all_finite
from onnx_conformance.oracle.execution.crashes import RunFailed
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.roles import Kind, role_of
from onnx_conformance.oracle.inputs.sizes import SizePlanner, Sizes
from onnx_conformance.oracle.inputs.values import Caution, Draw, Style, draw_value
from onnx_conformance.oracle.settings import Feed, Settings
from onnx_conformance.protos.declarations import dimensions, fed_inputs, format_shape, innermost

_MANY_ELEMENTS = 100_000
_FEW_ELEMENTS = 4
_MANY_NODES = 200
_MOST_GUESSED_ELEMENTS = 2**22
_GUESSED_SHAPES = ((2, 3), (3,), (2, 3, 4, 5), (2, 3, 4))  # For an unknown rank, by caution.
_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16)

_rng = np.random.RandomState()  # Seeding this one costs a tenth of making another.


@dataclass(frozen=True)
class Trial:
    feed: Feed
    expected: list[Any]
    """The original's outputs."""


class Trials:
    """Iterates over accepted inputs. Where there is none, `why_none` says what to do."""

    def __init__(self, original: Runner, settings: Settings) -> None:
        self._original = original
        self._settings = settings
        graph = original.inlined.graph
        self._inputs = fed_inputs(graph)
        self._flow = original.flow
        self._roles = {value.name: role_of(value.name, self._flow) for value in self._inputs}
        self._turn = 0
        self._caution = Caution.NONE
        self.rejection = ""
        self._supplied: Feed = {}
        self._planner = self._plan({**settings.input_shapes, **settings.interface.pinned})
        has_integers = any(_element_type(value) not in _FLOATS for value in self._inputs)
        unranked = any(dimensions(value.type) is None for value in self._inputs)
        counts = any(role.kind is not Kind.DATA for role in self._roles.values())
        self._cautions = list(Caution) if has_integers or unranked or counts else [Caution.NONE]

    def _plan(self, shapes: dict[str, Sequence[int]]) -> SizePlanner:
        return SizePlanner(self._inputs, shapes, self._flow)

    def __iter__(self) -> Iterator[Trial]:
        _rng.seed(self._settings.seed % 2**32)
        if not self._settings.feeds:
            yield from self._generated()
        for feed in self._settings.feeds:
            self._supply(feed)
            yield from self._generated()

    def _supply(self, feed: Feed) -> None:
        known = [value.name for value in self._original.model.graph.input]
        if unknown := [name for name in feed if name not in known]:
            raise UsageError(f"no input is named {unknown[0]!r}; there are {', '.join(known)}")
        self._supplied = {
            name: np.asarray(value) if isinstance(value, np.generic) else value
            for name, value in feed.items()
        }
        shapes = {n: v.shape for n, v in feed.items() if n in self._roles and hasattr(v, "shape")}
        self._planner = self._plan(
            {**self._settings.input_shapes, **self._settings.interface.pinned, **shapes}
        )

    def _generated(self) -> Iterator[Trial]:
        if all(name in self._supplied for name in self._roles):
            yield from filter(None, [self._run(self._supplied)])
            return
        found = self._first_accepted(self._planner.typical(), Style.UNIT, self._cautions)
        if found is None:
            found = self._first_accepted(self._planner.typical(), Style.POSITIVE, [Caution.NONE])
        if found is None:
            return
        typical, trial, self._caution = found
        yield trial

        elements = sum(getattr(value, "size", 1) for value in trial.feed.values())
        is_deep = len(self._flow.nodes) >= _MANY_NODES
        is_costly = self._original.is_heavy or is_deep or elements >= _MANY_ELEMENTS
        accepted, varied = [typical], self._styles(trial, is_costly)
        proposals = [*self._planner.others(typical)]
        for proposal in proposals + ([] if is_costly else [*self._planner.corners(typical)]):
            fresh = (sizes for sizes in proposal if sizes not in accepted)
            if found := self._first_accepted(fresh, Style.UNIT, [self._caution]):
                accepted.append(found[0])
                yield found[1]
        for style in varied:
            yield from self._in_style(style, accepted)

    def _styles(self, first: Trial, is_costly: bool) -> list[Style]:
        styles = [Style.LARGE, Style.TIES, Style.SMALL, Style.MIXED, Style.POSITIVE]
        if self._settings.has_tolerance:  # An absolute tolerance presumes a scale.
            styles = [Style.UNIT, Style.TIES, Style.POSITIVE]
        if any(role.steers for role in self._roles.values()):
            return styles if is_costly else [*styles, Style.UNIT] * 3
        if is_costly:
            few = styles[:2] if self._original.is_heavy else styles[:3]
            return few if all_finite(first.expected) else [*few, Style.POSITIVE]
        if any(0 < getattr(value, "size", 0) <= _FEW_ELEMENTS for value in first.feed.values()):
            return [*styles, Style.TIES, styles[0], Style.TIES, Style.TIES]
        return styles

    def _in_style(self, style: Style, accepted: list[Sizes]) -> Iterator[Trial]:
        found = self._first_accepted(accepted[:1], style, self._cautions)
        if found is None and "If" in self._flow.operators:  # Another branch, other sizes.
            found = self._first_accepted(self._planner.typical(), style, [self._caution])
        if found is None:
            self._turn += 1
        else:
            yield found[1]

    def _first_accepted(
        self, candidates: Iterable[Sizes], style: Style, cautions: Sequence[Caution]
    ) -> tuple[Sizes, Trial, Caution] | None:
        tried = []
        for sizes in candidates:
            if sizes in tried:
                continue
            tried.append(sizes)
            for caution in cautions:
                feed = self._feed(sizes, style, caution)
                if feed is not None and (trial := self._run(feed)):
                    return sizes, trial, caution
        return None

    def _feed(self, sizes: Sizes, style: Style, caution: Caution) -> Feed | None:
        """None where the sizes, which are guesses, would make the inputs needlessly large."""
        shapes = self._shapes(sizes, caution)
        if sum(map(prod, shapes.values())) > _MOST_GUESSED_ELEMENTS:
            least = self._shapes(dict.fromkeys(sizes, 1), caution)
            self._enforce_limits(least)
            if shapes != least:
                return None
        longest = max((shape[1] for shape in shapes.values() if len(shape) > 1), default=1) or 1
        feed = dict(self._supplied)
        for position, value in enumerate(self._inputs):
            if value.name not in feed:
                draw = Draw(_rng, style, caution, self._turn, position, longest)
                role = self._roles[value.name]
                feed[value.name] = draw_value(value.type, shapes[value.name], role, draw)
        return feed

    def _shapes(self, sizes: Sizes, caution: Caution) -> dict[str, tuple[int, ...]]:
        shapes = {name: self._planner.shape(name, sizes) for name in self._roles}
        return {n: _GUESSED_SHAPES[caution] if s is None else s for n, s in shapes.items()}

    def _enforce_limits(self, shapes: dict[str, tuple[int, ...]]) -> None:
        total = 0
        for value in self._inputs:
            itemsize = helper.tensor_dtype_to_np_dtype(_element_type(value)).itemsize
            size = prod(shapes[value.name]) * itemsize
            total += size
            if size > files.MAX_INPUT_BYTES or total > MAX_TOTAL_INPUT_BYTES:
                one, every = map(readable_size, (files.MAX_INPUT_BYTES, MAX_TOTAL_INPUT_BYTES))
                raise UsageError(
                    f"input {value.name!r} is too large: {list(shapes[value.name])} takes "
                    f"{readable_size(size)}; the limit is {one} for one input and {every} for all"
                )

    def _run(self, feed: Feed) -> Trial | None:
        try:
            expected = self._original.run(feed)
        except RunFailed as failure:
            self.rejection = self.rejection or str(failure)
            return None
        self._turn += 1
        return Trial(feed, expected)

    def why_none(self) -> str:
        if self._settings.feeds:
            return f"the original rejects the inputs given with --inputs: {self.rejection}"
        if not self._inputs:
            return f"the original does not run: {self.rejection}"
        listed = ", ".join(f"{v.name} {format_shape(dimensions(v.type))}" for v in self._inputs)
        dynamic = [name for name in self._roles if self._planner.is_dynamic(name)]
        advice = "".join(f"--input-shape {name}=D0,D1,... or " for name in dynamic[:1])
        return (
            f"the original rejects all that was tried for input {listed}; "
            f"pass {advice}--inputs FILE.npz. onnxruntime said: {self.rejection}"
        )


def _element_type(value: ValueInfoProto) -> int:
    return innermost(value.type).tensor_type.elem_type or TensorProto.FLOAT
