"""Times two models in alternation, so that a change in the machine's load meets both."""

from collections.abc import Mapping, Sequence
from statistics import median, quantiles
from time import monotonic
from typing import Any

from onnx import ModelProto

from onnx_conformance.runtimes.session import RuntimeFailed, Served
from onnx_conformance.runtimes.spec import Runtime

# By chance alone, nine rounds all favour one model once in 256 times.
_FEWEST_ROUNDS, _MOST_ROUNDS, _SECONDS = 9, 31, 10
_MOST_RUNS, _SECONDS_OF_RUNS = 25, 0.1

Side = tuple[Runtime, ModelProto]


def time_both(sides: tuple[Side, Side], feed: Mapping[str, Any]) -> dict[str, Any]:
    """Each round loads both anew, so that the luck of one load is part of the spread."""
    rounds: tuple[list[tuple[float, float]], ...] = ([], [])
    deadline = monotonic() + _SECONDS
    for number in range(-1, _MOST_ROUNDS):  # The first only warms the runtime up.
        if number >= _FEWEST_ROUNDS and monotonic() > deadline:
            break
        for side in (0, 1) if number % 2 else (1, 0):
            try:
                rounds[side].append(_round(Served(*sides[side]), feed))
            except RuntimeFailed as failure:
                return {"not_timed": f"the {('first', 'second')[side]} does not run: {failure}"}
    loads, runs = ([[it[part] for it in side[1:]] for side in rounds] for part in (0, 1))
    return {"rounds": len(loads[0]), "load": _compared(*loads), "run": _compared(*runs)}


def _round(served: Served, feed: Mapping[str, Any]) -> tuple[float, float]:
    """The seconds of the load, and those of a typical run after the first."""
    served.run(feed)
    runs: list[float] = []
    while len(runs) < _MOST_RUNS and sum(runs) < _SECONDS_OF_RUNS:
        served.run(feed)
        runs.append(served.run_seconds)
    return served.load_seconds, median(runs)


def _compared(before: Sequence[float], after: Sequence[float]) -> dict[str, Any]:
    ratios = [new / old for old, new in zip(before, after, strict=True)]
    low, *_, high = quantiles(ratios, n=20, method="inclusive")
    return {
        "seconds": [median(before), median(after)],
        "ratio": median(ratios),
        "spread": [low, high],
        "difference": "faster" if high < 1 else "slower" if low > 1 else "none",
    }
