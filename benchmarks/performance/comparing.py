"""`compare` on real optimizers' right results for suite cases, beside two bare sessions.

python -m benchmarks.performance.comparing [--cases N]
"""

import argparse
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from statistics import mean
from typing import Any

import numpy as np
from onnx import ModelProto

from benchmarks.performance.measuring import Ratio
from onnx_conformance import compare, registry
from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.optimizers import OptimizerFailed, open_optimizer
from onnx_conformance.oracle import sample_inputs
from onnx_conformance.oracle.execution.arrays import identical
from onnx_conformance.oracle.settings import Feed

_OPTIMIZERS = ("onnxslim", "onnxsim", "onnxoptimizer")
_ROUNDS = 5
_TARGET = 4


@dataclass(frozen=True)
class Pair:
    before: ModelProto
    after: ModelProto
    feed: Feed
    is_identical: bool
    """Whether the outputs have the same bytes on that input."""


def ratios(cases: int = 300) -> Iterator[Ratio]:
    pairs = list(right_results(cases))
    timed = [(pair.is_identical, _timings(pair)) for pair in pairs]
    everything = sorted((it for _, it in timed), key=_ratio)
    yield _median(f"`compare` / two bare sessions, median of {len(pairs)} pairs", everything)
    for wanted, kind in ((True, "identical"), (False, "differently rounded")):
        if group := [it for is_identical, it in timed if is_identical == wanted]:
            yield _median(f"the {len(group)} with {kind} outputs", group, limit=None)
    ours, bare = map(mean, zip(*everything[len(everything) * 9 // 10 :], strict=True))
    yield Ratio("the slowest tenth, on average", ours, bare, "ms", None)


def right_results(cases: int) -> Iterator[Pair]:
    """A seeded sample of the cases, shared among the optimizers. Unchanged models are left out."""
    catalogue = [case for name in registry.transform_names() for case in cases_of(name)]
    sample = random.Random(0).sample(catalogue, cases)
    for turn, spec in enumerate(_OPTIMIZERS):
        with open_optimizer(spec) as optimizer:
            for case in sample[turn :: len(_OPTIMIZERS)]:
                with suppress(OptimizerFailed):
                    before = case.model()
                    yield from _if_right(before, optimizer(before))


def _if_right(before: ModelProto, after: ModelProto) -> Iterator[Pair]:
    if before.graph.node == after.graph.node or not compare(before, after):
        return
    feed = sample_inputs(before) or {}
    with suppress(Exception):  # A bare session takes no types that numpy lacks.
        yield Pair(before, after, feed, all(map(identical, *_bare_outputs([before, after], feed))))


def _ratio(timings: tuple[float, float]) -> float:
    return timings[0] / timings[1]


def _median(work: str, timings: list[tuple[float, float]], limit: int | None = _TARGET) -> Ratio:
    return Ratio(work, *sorted(timings, key=_ratio)[len(timings) // 2], "ms", limit)


def _timings(pair: Pair) -> tuple[float, float]:
    """The best of some interleaved rounds, so that each side meets a quiet moment."""
    ways = (lambda: compare(pair.before, pair.after), lambda: _bare_check(pair))
    rounds = [[_milliseconds(way) for way in ways] for _ in range(_ROUNDS)]
    ours, bare = map(min, zip(*rounds, strict=True))
    return ours, bare


def _milliseconds(way: Callable[[], object]) -> float:
    started = time.perf_counter()
    way()
    return (time.perf_counter() - started) * 1000


def _bare_check(pair: Pair) -> bool:
    outputs = zip(*_bare_outputs([pair.before, pair.after], pair.feed), strict=True)
    return all(
        np.allclose(old, new, atol=1e-4, equal_nan=True)
        for old, new in outputs
        if isinstance(old, np.ndarray) and not old.dtype.hasobject
    )


def _bare_outputs(models: Sequence[ModelProto], feed: Feed) -> list[list[Any]]:
    runtime = import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    sessions = (runtime.InferenceSession(it.SerializeToString(), options) for it in models)
    return [session.run(None, dict(feed)) for session in sessions]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=300)
    print(*ratios(parser.parse_args().cases), sep="\n")
