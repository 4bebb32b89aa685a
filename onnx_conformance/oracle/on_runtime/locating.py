"""Adds to a verdict where the runtime goes wrong, and gives that as evidence too."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from onnx import ModelProto

from onnx_conformance.bisection import PassResult, passes_at_fault
from onnx_conformance.oracle.execution.crashes import RunFailed
from onnx_conformance.oracle.inputs.spaces import Trial
from onnx_conformance.oracle.on_runtime.comparison import RuntimeComparison
from onnx_conformance.oracle.settings import Feed
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.protos.walk import opset_of, result_of
from onnx_conformance.runtimes.origin import KERNEL, TRANSFORMATION, Locator, Place
from onnx_conformance.runtimes.session import RuntimeFailed, facts_of

# Of the time limit. Bisection meets a hang several times, and its verdict no longer depends on it.
_SHARE_FOR_A_PART = 0.25


def locate_refusal(comparison: RuntimeComparison, verdict: Verdict) -> dict[str, Any]:
    operator, types, opset = "the model as a whole", "", opset_of(comparison.original.model)
    refusals = [verdict]  # Of several operators, the runtime may have named a later one.
    if (place := _place(comparison, verdict, refusals)) is not None:
        operator = place.node.op_type + ("" if place.origin == KERNEL else " after other nodes")
        types = " to ".join(place.types)
    what = f"{operator} on {types}" if types else operator
    verdict.detail = f"the runtime refuses {what} at opset {opset}: {refusals[-1].detail}"
    _name_the_input(comparison, verdict)
    return {"unsupported": {"operator": operator, "types": types, "opset": opset}}


def _name_the_input(comparison: RuntimeComparison, verdict: Verdict) -> None:
    """Where it gave no outputs, and the message would seem to hold for every input."""
    if comparison.agreed and verdict.inputs is not None:
        shapes = (f"{n} {list(getattr(it, 'shape', ()))}" for n, it in verdict.inputs.items())
        verdict.detail += (
            f"\nit agreed on other inputs than this one, of the sizes {', '.join(shapes)};"
            " if the model is not meant for it, say so with --size or --input-range"
        )


def locate_fault(comparison: RuntimeComparison, fault: Verdict) -> dict[str, Any]:
    evidence, where = {"origin": TRANSFORMATION}, "a transformation"
    if fault in ("crash", "timeout"):
        _name_the_input(comparison, fault)
    if (place := _place(comparison, fault, [])) is not None:
        op, fault.first_difference = place.node.op_type, result_of(place.node)
        evidence = {"origin": place.origin, "operator": op, "types": " to ".join(place.types)}
        fault.detail += f"\nfirst difference: tensor {fault.first_difference}, from {op}"
        where = f"the kernel or importer of {op}, since that node goes wrong alone too"
        if place.origin == TRANSFORMATION:
            where = "a transformation, since that node is right alone"
        elif place.amplifier is not None:
            where = f"the kernel of {op}, whose error shows only after {place.amplifier.op_type}"
    if comparison.settings.locate and (passes := _passes_at_fault(comparison, fault)):
        evidence["guilty_pass"] = " + ".join(passes)
        where += f"; the pass at fault is {evidence['guilty_pass']}"
    fault.detail += f"\nit lies in {where}"
    return evidence


def _shown(comparison: RuntimeComparison, feed: Feed, verdict: Verdict) -> Verdict | None:
    """The nodes behind a wrong shape may turn it into wrong values."""
    with suppress(RunFailed):
        found = comparison.fault_on(Trial(feed, {}, comparison.original.run(feed)))
        return found if found == verdict or {found, verdict} == {"values", "shape"} else None
    return None


def _place(comparison: RuntimeComparison, verdict: Verdict, shown: list[Verdict]) -> Place | None:
    """`shown` gets the verdict of each part that has it too, the smallest last."""
    assert verdict.inputs is not None
    model, runtime, values = comparison.original, comparison.runtime, dict[str, Any]()
    if verdict == "timeout":
        runtime = replace(runtime, timeout=comparison.served.seconds * _SHARE_FOR_A_PART)
    try:
        with model.analysis(verdict.inputs):
            model.interpreter.watch(verdict.inputs, values.setdefault)
    except RunFailed:
        return None

    is_refused_at_a_size = (
        verdict == "undecided" and comparison.agreed and not comparison.served.form.is_pinned
    )

    def shows(part: ModelProto, feed: Feed) -> bool:
        alone = RuntimeComparison(model.with_model(part), runtime, comparison.settings)
        if is_refused_at_a_size:  # The part would pass with that size pinned.
            alone.served.never_pin()
        if (found := _shown(alone, feed, verdict)) is not None:
            shown.append(found)
        return found is not None

    def run(is_served: bool, part: ModelProto, feed: Feed) -> list[Any]:
        runner = model.with_model(part)
        with suppress(RunFailed, RuntimeFailed):
            if verdict == "values":  # Only then can a small error be to blame.
                return (runner.served_by(runner, runtime) if is_served else runner).run(feed)
        return []

    runs = partial(run, True), partial(run, False)
    graph = model.inlined.graph
    locator = Locator(model.inlined, values, model.flow.steady, shows, *runs)
    wrong = verdict.first_difference and locator.place(graph, [verdict.first_difference])
    return wrong or locator.place(graph, [it.name for it in graph.output])


def _passes_at_fault(comparison: RuntimeComparison, fault: Verdict) -> tuple[str, ...]:
    runtime, model = comparison.runtime, comparison.original

    def run(_: ModelProto, passes: Sequence[str]) -> PassResult:
        assert fault.inputs is not None
        under = RuntimeComparison(model, replace(runtime, passes=(*passes,)), comparison.settings)
        return PassResult(None if _shown(under, fault.inputs, fault) is None else fault, None)

    passes = facts_of(runtime).passes if runtime.passes is None else runtime.passes
    blame = passes_at_fault(model.model, passes, fault, run) if passes else None
    return blame.passes if blame else ()
