from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np
import onnx

from onnx_conformance.reproducer.parts.files import stored, stored_values
from onnx_conformance.reproducer.parts.interface import check_declared_sizes, check_interface
from onnx_conformance.reproducer.parts.outcomes import FaultFound, NotChecked
from onnx_conformance.reproducer.parts.outputs import (
    check_all_elements,
    check_known_elements,
    paired,
)
from onnx_conformance.reproducer.parts.run import run, run_result, start

FLOATS = (np.float16, np.float32, np.float64)
VARIATIONS = 4


def check(before: onnx.ModelProto, after: onnx.ModelProto, rules: dict[str, Any]) -> None:
    """Returns only for a sound result. What is plainly wrong is told without onnx-conformance."""
    try:
        has_oracle = bool(import_module("onnx_conformance"))
    except ImportError:
        has_oracle = False
    try:
        if rules["needs_oracle"]:
            raise NotChecked("this script cannot judge such a result")
        check_validity(before, after, rules)
        check_interface(before, after, rules)
        for tensors in outputs_on(
            stored_values("inputs.npz", before.graph.input), before, after, rules
        ):
            check_known_elements(*tensors, rules)
        if not has_oracle:
            check_values(before, after, rules)
    except NotChecked as doubt:
        if not has_oracle:
            raise NotChecked(f"{doubt}; install onnx-conformance, and run this again") from None
    if has_oracle:
        ask_oracle(before, after, rules["compare"])


def check_validity(before: onnx.ModelProto, after: onnx.ModelProto, rules: dict[str, Any]) -> None:
    steps: dict[str, Callable[[onnx.ModelProto], object]] = {}
    if "runtime-only" not in rules["allow"]:
        steps["pass the full checker"] = lambda it: onnx.checker.check_model(it, full_check=True)
    if "session" not in rules:
        steps["load in onnxruntime"] = lambda it: start(it, rules)
    for name, step in steps.items():
        for model in (before, after):
            try:
                step(model)
            except Exception as error:
                if model is before:
                    raise NotChecked(f"the original does not {name}: {error}") from None
                raise FaultFound(f"the optimized model does not {name}: {error}") from None


def outputs_on(
    feed: dict[str, Any], before: onnx.ModelProto, after: onnx.ModelProto, rules: dict[str, Any]
) -> list[tuple[str, Any, Any]]:
    try:
        expected = run(before, feed, rules)
    except Exception as error:
        raise NotChecked(f"the original does not run in onnxruntime: {error}") from None
    try:
        got = run_result(before, after, feed, rules)
    except Exception as error:
        raise FaultFound(f"the optimized model does not run in onnxruntime: {error}") from None
    check_declared_sizes(before, after, expected)
    names = enumerate(output.name for output in before.graph.output)
    return [it for place, name in names for it in paired(name, expected[place], got[place], rules)]


def check_values(before: onnx.ModelProto, after: onnx.ModelProto, rules: dict[str, Any]) -> None:
    """On the stored inputs, and on other floats, since the original may give 0 on the first."""
    draw = np.random.RandomState(0)

    def nudge(array: Any) -> Any:
        return array * (1 + np.finfo(array.dtype).eps * draw.randint(-2, 3, array.shape))

    def accepted(feed: dict[str, Any], change: Callable[[Any], Any]) -> Iterator[tuple[Any, Any]]:
        """Variations on which the original runs, with its outputs."""
        floats = [name for name, it in feed.items() if getattr(it, "dtype", bool) in FLOATS]
        for _ in range(VARIATIONS):
            other = {**feed, **{it: np.asarray(change(feed[it]), feed[it].dtype) for it in floats}}
            with suppress(NotChecked, FaultFound):
                yield other, outputs_on(other, before, before, rules)

    names = [it for it in ("inputs.npz", "other_inputs.npz") if stored(it).exists()]
    feeds = [stored_values(name, before.graph.input) for name in names]
    feeds += [it for it, _ in accepted(feeds[-1], lambda it: draw.normal(0, 2, it.shape))]
    for feed in feeds:
        nudged = [it for _, outputs in accepted(feed, nudge) for it in outputs]
        for name, expected, got in outputs_on(feed, before, after, rules):
            nearby = [it[1] for it in nudged if it[0] == name]
            check_all_elements(name, expected, got, nearby, rules)


def ask_oracle(before: onnx.ModelProto, after: onnx.ModelProto, keywords: dict[str, Any]) -> None:
    from onnx_conformance import Adapters, UsageError, compare
    from onnx_conformance.oracle.settings import InterfaceChange, OptimizedSession

    kinds = {"interface": InterfaceChange, "session": OptimizedSession, "adapt": Adapters}
    keywords = {name: kinds[name](**it) if name in kinds else it for name, it in keywords.items()}

    def verdict_on(inputs: Any) -> Any:
        verdict = compare(before, after, **keywords, inputs=inputs)
        if not verdict and "adapt" in keywords:  # To keep the interface breaks nothing.
            plain = {name: it for name, it in keywords.items() if name != "adapt"}
            return compare(before, after, **plain, inputs=inputs) or verdict
        return verdict

    verdict = verdict_on(None)
    with suppress(UsageError):  # An archive cannot hold every type.
        if not verdict.is_fault and (on_stored := verdict_on(stored("inputs.npz"))).is_fault:
            verdict = on_stored
    if not verdict:
        raise FaultFound(verdict.message) if verdict.is_fault else NotChecked(verdict.message)
