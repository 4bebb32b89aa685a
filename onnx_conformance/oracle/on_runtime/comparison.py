"""What a runtime may do otherwise than onnxruntime. Two models that both run there never can."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from math import prod
from statistics import median
from typing import Any

import numpy as np
from onnx import TensorProto

from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.execution.arrays import Array, all_finite
from onnx_conformance.oracle.execution.crashes import RunFailed
from onnx_conformance.oracle.execution.interpreter import Interpreter
from onnx_conformance.oracle.execution.readings import by_definitions
from onnx_conformance.oracle.execution.runner import CannotFollow, Runner
from onnx_conformance.oracle.inputs.dictionary import FEW_ELEMENTS
from onnx_conformance.oracle.on_runtime.unspecified import unspecified_outputs
from onnx_conformance.oracle.settings import Feed, Settings
from onnx_conformance.oracle.tolerance.differences import Difference
from onnx_conformance.oracle.tolerance.explanations import Inconclusive, Obstacle, unexplained
from onnx_conformance.oracle.tolerance.runs import Runs
from onnx_conformance.oracle.tolerance.second_opinion import is_disputed
from onnx_conformance.oracle.tolerance.undefined import undefined_outputs
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.protos.index import GraphIndex, cut_to
from onnx_conformance.runtimes.forms import in_float32
from onnx_conformance.runtimes.session import RuntimeFailed, Served
from onnx_conformance.runtimes.spec import NARROW_FLOATS, NARROW_INTEGERS, Runtime

# Weighing takes about a second for each hundred nodes. Past this many, inputs may be left out.
_MOST_WEIGHED_NODES, _FEWEST_WEIGHED = 2000, 3
_SMALL_SHARE = 0.01  # Of the largest value. A float32 model's rounding stays far below it.
# On the quantized MiniLM, rounding explained all but 10 of 12,672 elements.
_BROAD, _TAIL = 1000, 0.01


class _Lenient(Comparison):
    """Passes over each output that depends on something open."""

    def __init__(self, original: Runner, candidate: Runner, settings: Settings) -> None:
        super().__init__(original, candidate, settings)
        self._last: tuple[Feed | None, set[int]] = None, set()
        self._explained: dict[int, list[float]] = defaultdict(list)
        """For each output, the relative size of each difference that was rounding."""

    def _undefined(self, feed: Feed) -> tuple[set[int], set[int]]:
        if self._last[0] is not feed:
            self._last = feed, self._open_outputs(feed)
        return self._last[1], self._last[1]

    def _weigh(self, found: list[Difference], feed: Feed) -> list[Difference]:
        """That takes dozens of runs, so the cheaper answers come first."""
        for it in found:  # One graph stands for both sides, so a run in float64 would pass these.
            it.allow(it.harmless_error / 2)
        found = [it for it in found if it.places.size]
        if found and all(map(self._is_not_worth_weighing, found)):
            raise Inconclusive(Obstacle.UNWEIGHED)
        undefined = [it for it in found if it.output in self._undefined(feed)[1]]
        gaps = {it: it.gap for it in found if it not in undefined}
        left = [
            it for it in gaps and self._unexplained([*gaps], feed) if not _is_tail(it, gaps[it])
        ]
        for it in gaps.keys() - left:
            self._explained[it.output].append(gaps[it].max() / it.scale if it.scale else 0)
        return undefined + left

    def _unexplained(self, found: list[Difference], feed: Feed) -> list[Difference]:
        try:
            with self._analysis(feed):
                runs = Runs(self._interpreter_for(frozenset(it.name for it in found)), feed)
                return unexplained(found, runs, runs, use_float64=self.original.fits_in_memory)
        except RunFailed as failure:
            return self._weigh_without_trace(found, feed, str(failure))

    def _interpreter_for(self, outputs: frozenset[str]) -> Interpreter:
        """In a bundle of graphs, most nodes have no part in these outputs."""
        whole = self.original.inlined
        if 2 * len(GraphIndex(whole.graph).ancestors(outputs)) > len(whole.graph.node):
            return self.original.interpreter
        return Interpreter(cut_to(whole, outputs), self.original.libraries)

    def _is_not_worth_weighing(self, difference: Difference) -> bool:
        """Noise like that on earlier inputs. The input then does not count.

        A few large errors are always weighed, since a flipped step is as large as any fault.
        """
        sizes = self._explained[difference.output]
        is_spent = len(sizes) * len(self.original.flow.nodes) > _MOST_WEIGHED_NODES
        if self.settings.feeds or not is_spent or len(sizes) < _FEWEST_WEIGHED:
            return False
        is_broad = 2 * difference.places.size > prod(difference.shape) > FEW_ELEMENTS
        most = 2 * median(sizes) if is_broad else min(2 * median(sizes), _SMALL_SHARE)
        return bool(difference.gap.max() <= most * difference.scale)

    def _open_outputs(self, feed: Feed) -> set[int]:
        with suppress(RunFailed), self._analysis(feed):
            trace = self.original.interpreter.run(feed)
            may_narrow = self.settings.allows(NARROW_INTEGERS)
            return unspecified_outputs(trace, may_narrow) | undefined_outputs(trace)[0]
        return set()


def _is_tail(left: Difference, gaps: Array) -> bool:
    """Where steps spread rounding over a whole tensor, a few runs miss its largest moves."""
    explained = gaps.size - left.gap.size
    is_few = explained >= _BROAD and left.gap.size <= _TAIL * explained
    return is_few and bool(left.gap.max() <= 4 * np.quantile(gaps, 1 - 2 * _TAIL))


class RuntimeComparison(_Lenient):
    def __init__(self, model: Runner, runtime: Runtime, settings: Settings) -> None:
        super().__init__(model, model.served_by(model, runtime), settings)
        self.runtime = runtime
        self.refusal: Verdict | None = None
        """The first, which stands unless another input shows a fault."""
        self._passed_over: list[bool] = []
        """For each input that was passed over, whether it came before any agreed."""

    @property
    def is_mostly_open(self) -> bool:
        """Then it agreed only on inputs such as zeros, which show little."""
        return any(self._passed_over) and len(self._passed_over) > len(self.agreed)

    @property
    def served(self) -> Served:
        session = self.candidate.load()
        assert isinstance(session, Served)
        return session

    def _fault_on(self, feed: Feed, expected: list[Any], may_rewind: bool) -> Verdict | None:
        try:
            return super()._fault_on(feed, expected, False)  # Its noise is steady.
        except Inconclusive as reason:
            if is_open := reason.obstacle is Obstacle.UNDEFINED:
                self._passed_over.append(not self.agreed)
            raise Inconclusive(Obstacle.OPEN if is_open else reason.obstacle) from None
        except RuntimeFailed as failure:
            fault = Verdict(failure.verdict, str(failure), inputs=feed)
        if self.agreed and self._undefined(feed)[0]:
            raise Inconclusive(Obstacle.UNDEFINED)
        if fault == "undecided" and self.refusal is None:
            self.doubt = self.refusal = fault
        if fault == "undecided" and self.agreed:
            raise Inconclusive(Obstacle.UNDEFINED)
        return fault

    def _difference_on(self, feed: Feed, expected: list[Any], actual: list[Any]) -> Verdict | None:
        if any(
            b is None and getattr(a, "size", 1) == 0 for a, b in zip(expected, actual, strict=True)
        ):
            raise RuntimeFailed("undecided", "it cannot hand over an empty tensor")
        wrong, faults = set(self._names), []
        for fault in self._by_each_reading(feed, expected, actual):
            if fault is None:
                return None
            faults.append(fault)
            if not (wrong := wrong & ({it.output for it in fault.wrong_elements} or wrong)):
                return None
        if self._rounds_as_defined(feed, actual, wrong):
            return None
        fault = faults[0]
        fault.inputs = feed
        if self._is_disputed(fault, feed, actual):
            if self.refusal is None:
                detail = f"onnx.reference does not confirm onnxruntime's result: {fault.detail}"
                self.doubt = Verdict("undecided", detail, inputs=feed)
            raise Inconclusive(Obstacle.UNDEFINED)
        return fault

    def _is_disputed(self, fault: Verdict, feed: Feed, actual: list[Any]) -> bool:
        with suppress(RunFailed), self._analysis(feed):
            return is_disputed(fault, self.original.model, actual)
        return False

    def _by_each_reading(
        self, feed: Feed, expected: list[Any], actual: list[Any]
    ) -> Iterator[Verdict | None]:
        """float16 may be kept in float32, rounded after each node, or anything between."""
        if self._narrowed is not None:
            yield self._against(self._narrowed, feed, actual, "float64")
        yield super()._difference_on(feed, expected, actual)
        if self._narrowed is not None:  # Constants may be folded in float64, and then narrowed.
            yield self._against(self._narrowed, feed, actual, "float64", expected)
        if self.original.flow.computes_in_half:
            with suppress(CannotFollow):
                yield self._against(self.original.with_model(self.original.model), feed, actual)
            yield self._against(self._retyped(TensorProto.FLOAT16), feed, actual, "float16")

    def _rounds_as_defined(self, feed: Feed, actual: list[Any], wrong: set[str]) -> bool:
        """An output may round as badly as an operator's definition does, but not overflow."""
        judged = {at: actual[at] for at, name in enumerate(self._names) if name in wrong}
        if all_finite([*judged.values()]) and self._defined is not None:
            with suppress(CannotFollow, Inconclusive, RunFailed):
                expected = self._defined.run(feed)
                mixed = [judged.get(at, it) for at, it in enumerate(expected)]
                return self._against(self._defined, feed, mixed, expected=expected) is None
        return False

    @cached_property
    def _defined(self) -> Runner | None:
        return by_definitions(self.original)

    @cached_property
    def _narrowed(self) -> Runner | None:
        if not self.settings.allows(NARROW_FLOATS):
            return None
        narrow = self._retyped(TensorProto.DOUBLE)
        return None if narrow.model == self.original.inlined else narrow

    def _retyped(self, element: int) -> Runner:
        return self.original.with_model(in_float32(self.original.inlined, element))

    def _against(
        self,
        model: Runner,
        feed: Feed,
        actual: list[Any],
        retyped: str = "",
        expected: Sequence[Any] = (),
    ) -> Verdict | None:
        def cast(values: Iterable[Any]) -> list[Any]:
            return [
                it.astype("f4") if str(getattr(it, "dtype", 0)) == retyped else it for it in values
            ]

        feed = dict(zip(feed, cast(feed.values()), strict=True))
        try:
            expected = cast(expected) or model.run(feed)
        except RunFailed:
            raise Inconclusive(Obstacle.UNDEFINED) from None
        return _Lenient(model, model, self.settings)._difference_on(feed, expected, cast(actual))
