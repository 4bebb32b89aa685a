"""python -m benchmarks.node_corpus: the presets on each model of onnx's own node tests.

Each model is tried as it is, and again with its inputs as constants, which puts the operator
through constant folding.
"""

import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import ModelProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases

from onnx_conformance import compare, rewrite
from onnx_conformance.oracle import why_unrunnable


def main() -> int:
    counts: Counter[str] = Counter()
    for name, model, feed in runnable_models():
        counts["models"] += 1
        for form, before, inputs in (("as is", model, feed), ("constant", *_frozen(model, feed))):
            for preset in rewrite.PRESETS:
                verdict = _verdict(before, inputs, preset)
                counts[f"{form}, {preset}: {verdict.partition(':')[0]}"] += 1
                if verdict not in ("equal", "unchanged"):
                    print(f"{name} ({form}, {preset}): {verdict}", flush=True)
    print(*(f"{count:6} {what}" for what, count in sorted(counts.items())), sep="\n")
    sound = ("models", "equal", "unchanged", "undecided")
    return 0 if all(what.endswith(sound) for what in counts) else 1


def runnable_models() -> Iterator[tuple[str, ModelProto, dict[str, Any]]]:
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases()
    for case in cases:
        if case.model is None or not case.data_sets:
            continue
        names = [declared.name for declared in case.model.graph.input]
        feed = dict(zip(names, map(_as_input, case.data_sets[0][0]), strict=False))
        if why_unrunnable(case.model, inputs=feed) is None:
            yield case.name, case.model, feed


def _as_input(value: Any) -> Any:
    if hasattr(value, "data_type"):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.generic) else value


def _frozen(model: ModelProto, feed: dict[str, Any]) -> tuple[ModelProto, dict[str, Any]]:
    frozen = ModelProto.FromString(model.SerializeToString())
    frozen.ir_version = max(frozen.ir_version, 4)
    tensors = {it.name for it in model.graph.input if it.type.HasField("tensor_type")}
    del frozen.graph.input[:]
    frozen.graph.input.extend(it for it in model.graph.input if it.name not in tensors)
    frozen.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(feed[name]), name) for name in feed if name in tensors
    )
    return frozen, {name: value for name, value in feed.items() if name not in tensors}


def _verdict(before: ModelProto, inputs: dict[str, Any], preset: str) -> str:
    try:
        after = rewrite.apply(before, preset=preset)
    except rewrite.TransformFailed as failure:
        return f"crash: {failure}"
    if after == before:
        return "unchanged"
    verdict = compare(before, after, inputs=inputs or None)
    return "equal" if verdict else verdict.message


if __name__ == "__main__":
    sys.exit(main())
