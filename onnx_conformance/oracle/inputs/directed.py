"""Inputs that are directed at one goal: one number of an input is varied until it gets there."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from math import copysign, isfinite, prod
from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import is_float
from onnx_conformance.oracle.inputs.dictionary import NEARNESS
from onnx_conformance.oracle.inputs.dry_run import Seen
from onnx_conformance.oracle.inputs.goals import LARGEST_SIZE, Crossing, Entries, Goal
from onnx_conformance.oracle.inputs.intervals import Interval
from onnx_conformance.oracle.inputs.roles import SIZING, Input
from onnx_conformance.oracle.inputs.roots import RootFinder
from onnx_conformance.oracle.inputs.spaces import Sample, Space, TooLarge
from onnx_conformance.oracle.inputs.values import LARGEST_FLOAT, confined, largest_float
from onnx_conformance.oracle.operators import Use
from onnx_conformance.oracle.settings import Feed

Watch = Callable[[Feed], Seen]

# The other uses have rules that onnxruntime does not enforce, such as axes that may not repeat.
_SEARCHED = (Use.DATA, Use.INDEX, Use.LENGTH, Use.COUNT, Use.PADS, Use.DIVISOR)
_MOST_PARAMETERS = 4  # Of each kind. More inputs than that seldom each decide one tensor alone.
_UNEVEN = (1, -1, 0.5, -0.25, 0.75)


@dataclass
class Parameter:
    """A way to vary an input by one number."""

    sample_at: Callable[[Any], Sample | None]
    span: Interval
    is_whole: bool = True
    start: float = 1
    symbol: str = ""

    def searches(self) -> list[tuple[float, float, float]]:
        """Where to start, the first stride, and where to end."""
        low, high = self.span.low, self.span.high
        start, mirror = (min(max(it, low), high) for it in (self.start, -self.start))
        both_ways: list[tuple[float, float, float]] = [
            (start, 8 if self.symbol else 1, high),
            (start, -1, low),
        ]
        return [*both_ways, (mirror, -1, low)] if mirror < 0 else both_ways

    def around(self, root: float) -> list[float]:
        """Just beside a level, at it, and well past it."""
        root = round(root) if self.is_whole else root
        step = 1 if self.is_whole else (abs(root) or 1) * NEARNESS
        beyond = int(copysign(abs(root) // 8 + 2, root)) if self.is_whole else root or 1.0
        settings = (root + step, root, root - step, root + beyond, root - beyond)
        return [it for it in settings if self.span.low <= it <= self.span.high]


def inputs_behind(goal: Goal, space: Space) -> list[Input]:
    flow = goal.runner.flow
    upstream = flow.upstream(goal.tensors, by_value=flow.sized_by_values.isdisjoint(goal.tensors))
    return [it for name, it in space.inputs.items() if name in upstream and not it.container]


def directed_samples(goal: Goal, space: Space, watch: Watch) -> Iterator[Iterable[Sample]]:
    """In groups, after each of which the goal may be met."""
    base = goal.base
    inputs = [] if goal.is_steady else inputs_behind(goal, space)[:_MOST_PARAMETERS]
    if isinstance(goal, Entries):
        yield from _missing_entries(goal, inputs, watch)
    if not isinstance(goal, Crossing):
        return
    if not abs(goal.level) <= LARGEST_FLOAT:  # NaN, infinity or a sentinel is fed as it is.
        beside = (goal.level * 2, goal.level / 2) if isfinite(goal.level) else (0,)
        for it in inputs:
            yield filter(None, (_sprinkled(base, it, value) for value in (goal.level, *beside)))
        return
    if space.near_one and goal.node.op_type != "Equal":  # A tolerance lets a level move a little.
        inputs = [it for it in inputs if not is_float(it.dtype)]
    for parameter in (*_value_parameters(base, inputs), *_size_parameters(goal, space)):
        margins = cache(partial(_margins, goal, parameter, watch))
        for end in (1, 0):  # Where the highest element meets the level, and where the lowest does.
            finder = RootFinder(partial(_one_end, margins, end), parameter.is_whole)
            roots = (finder.root(*search) for search in parameter.searches())
            yield from (_around(it, goal, parameter, space) for it in roots if it is not None)


def _margins(goal: Crossing, parameter: Parameter, watch: Watch, setting: float) -> list[float]:
    with suppress(TooLarge):
        if sample := parameter.sample_at(setting):
            values = goal.offsets(watch(sample.feed)) - goal.level
            if (values := values[values == values]).size:
                return [float(values.min()), float(values.max())]
    return []


def _one_end(margins: Callable[[float], list[float]], end: int, setting: float) -> float | None:
    return found[end] if (found := margins(setting)) else None


def _around(root: float, goal: Crossing, parameter: Parameter, space: Space) -> Iterator[Sample]:
    try:
        for sample in filter(None, map(parameter.sample_at, parameter.around(root))):
            space.require_fit(sample)
            yield sample
    except TooLarge:
        if parameter.symbol and abs(goal.level) < LARGEST_SIZE:
            goal.size_needed = goal.size_needed or (parameter.symbol, round(root) + 1)


def _value_parameters(base: Sample, inputs: list[Input]) -> Iterator[Parameter]:
    for it in (it for it in inputs if not it.dtype.hasobject):
        size, is_whole = base.feed[it.name].size, not is_float(it.dtype)
        if it.dtype.kind == "b" or it.use is Use.MASK:
            yield Parameter(partial(_leading, base, it), Interval(0, size))
        elif it.use in _SEARCHED or (it.use is Use.AXES and size == 1):
            most = LARGEST_SIZE if it.use in SIZING else 2**62 if is_whole else largest_float(it)
            span = it.interval.within(it.dtype)
            low, high = (min(max(end, -most), most) for end in (span.low, span.high))
            span = Interval(low, high)
            yield Parameter(partial(_scaled, base, it, 1), span, is_whole)
            if not is_whole and size > 1:  # An input of one value throughout has no variance.
                yield Parameter(partial(_scaled, base, it, _UNEVEN), Interval(0, span.high), False)


def _size_parameters(goal: Goal, space: Space) -> Iterator[Parameter]:
    """A cache is the cheapest to make long, and a batch the least likely to matter."""
    planner = space.planner
    symbols = [
        it for it in space.symbols_behind(goal.tensors, goal.runner) if it in planner.symbols
    ]
    symbols.sort(key=lambda it: (it not in planner.caches, it in planner.batches))
    for symbol in symbols[:_MOST_PARAMETERS]:
        # A result that newly tests a size answers for an empty axis too.
        least = int(goal.runner.is_original and symbol not in planner.caches)
        span = Interval(*planner.limits.get(symbol, (least, LARGEST_SIZE)))
        sample_at = partial(space.with_size, goal.base, symbol)
        yield Parameter(sample_at, span, True, goal.base.sizes[symbol], symbol)


def _missing_entries(goal: Entries, inputs: list[Input], watch: Watch) -> Iterator[list[Sample]]:
    """What is looked up is taken for a linear function of an input, which two runs then tell."""
    for it in inputs:
        shape = goal.base.feed[it.name].shape
        keys = goal.operand_for(sorted(goal.missing), prod(shape))
        if it.dtype.hasobject != (keys.dtype.kind == "U") or not prod(shape):
            continue
        if not it.dtype.hasobject:
            seen = (watch(_scaled(goal.base, it, 1, at).feed)[goal.tensor] for at in (1, 2))
            points = [float(values[0].flat[0]) for values in seen if values and values[0].size]
            if len(set(points)) == 2:
                keys = 1 + (keys - points[0]) / (points[1] - points[0])
        for some in np.split(keys.astype(it.dtype), range(prod(shape), len(keys), prod(shape))):
            yield [goal.base.with_values({it.name: confined(it, np.resize(some, shape))})]


def _scaled(base: Sample, it: Input, pattern: Any, factor: float) -> Sample:
    values = np.multiply(pattern, factor if is_float(it.dtype) else int(factor))
    return base.with_values({it.name: confined(it, np.resize(values, base.feed[it.name].shape))})


def _sprinkled(base: Sample, it: Input, value: float) -> Sample | None:
    """The value in every second place. 0 goes everywhere, since that is what makes a NaN."""
    span, values = it.interval.within(it.dtype), base.feed[it.name].copy()
    is_taken = span.low <= value <= span.high if isfinite(value) else it.takes_nan
    if not is_float(it.dtype) or it.use is not Use.DATA or not is_taken:
        return None
    values.flat[:: 2 if value else 1] = value
    return base.with_values({it.name: values})


def _leading(base: Sample, it: Input, count: float) -> Sample:
    """So many of the elements are true, from the start of each row or else of the whole."""
    value = base.feed[it.name]
    places, width = np.arange(value.size).reshape(value.shape), [1, *value.shape][-1]
    places = places % width if 0 < count <= width else places
    return base.with_values({it.name: np.asarray(places < count, it.dtype)})
