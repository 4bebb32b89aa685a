"""Takes a judged case to the records of its faults."""

import dataclasses
from collections.abc import Iterable
from functools import partial

import msgspec
from msgspec.structs import replace

from onnx_conformance.files.relative import with_relative_paths
from onnx_conformance.oracle.settings import Request, Settings
from onnx_conformance.results.fault import Fault, Witness, in_order, symptom_of
from onnx_conformance.results.judgement import Judgement
from onnx_conformance.results.result import Result
from onnx_conformance.results.worker import isolated

_OF_THE_OUTPUTS = ("values", "shape", "dtype")


def recorded(judgement: Judgement, known: Result | None, in_detail: bool = True) -> Result:
    """The case's row, without evidence. Its verdict is that of a graph, where it has several."""
    graphs = {name: it for name, it in judgement.by_graph.items() if not it.is_left_out}
    old = known.faults if known else ()
    faults = in_order(
        _record_of(name, it, old) if in_detail else Fault(graph=name, verdict=it.verdict.verdict)
        for name, it in graphs.items()
    )
    verdicts = [it.verdict for it in graphs.values()]
    worst = min(verdicts, key=lambda it: (not it.is_fault, it != judgement.verdict), default=None)
    detail = (
        with_relative_paths(worst.detail) if worst is not None and worst == "undecided" else None
    )
    verdict = "equal" if worst is None else worst
    return dataclasses.replace(judgement.result(), verdict=verdict, detail=detail, faults=faults)


def _record_of(graph: str, judgement: Judgement, known: Iterable[Fault]) -> Fault:
    """Where it may be a known fault, it is run on the input on which that one was seen."""
    fault = Fault(graph=graph, verdict=judgement.verdict.verdict)
    if judgement.failure is not None and fault.verdict != "undecided":
        if judgement.failure.is_out_of_memory:  # That depends on the machine's state.
            return fault.as_flaky()
        is_mute = fault.verdict == "timeout"
        return (
            fault if is_mute else replace(fault, symptoms=(symptom_of(judgement.verdict.detail),))
        )
    if not judgement.verdict.is_fault:
        return fault
    symptoms, shown = _refusal(judgement), judgement
    if behind := judgement.behind:
        symptoms += behind.changes
        shown = behind.judgement or judgement
        fault = replace(fault, behind=behind.judgement and behind.judgement.verdict.verdict)
    fault = replace(fault, symptoms=symptoms)
    # An invalid result of which nothing is said so far loads, and fails when it is run.
    if shown.verdict not in _OF_THE_OUTPUTS and (shown.verdict != "invalid" or symptoms):
        return fault
    fresh = _with_errors(fault, shown, {})
    for it in known:
        if it.witness and it.witness != fresh.witness and it.covers(fresh):
            return _with_errors(fault, shown, it.witness)
    return fresh


def _refusal(judgement: Judgement) -> tuple[str, ...]:
    if judgement.verdict != "invalid" or judgement.after is None:
        return ()
    ask = partial(isolated, "probes:refusal_of", judgement.after, judgement.rules)
    symptom = judgement.cache.kept("refusal", [judgement.after], judgement.rules.keywords(), ask)
    return (symptom,) if symptom else ()


def _with_errors(fault: Fault, shown: Judgement, witness: Witness) -> Fault:
    assert shown.after is not None
    models, keywords = (shown.before, shown.after), shown.compare_keywords
    request = Request(*models, Settings(**keywords))
    ask = partial(isolated, "probes:errors_of", request, shown.verdict.inputs, witness)
    fields = shown.cache.kept(f"errors on {witness}", models, keywords, ask)
    return msgspec.convert(msgspec.to_builtins(fault) | (fields or {}), Fault)
