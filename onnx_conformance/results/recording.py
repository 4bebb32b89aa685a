"""Takes a judged case to the records of its faults."""

import dataclasses
import hashlib
from collections.abc import Sequence
from functools import partial

import msgspec
from msgspec.structs import replace

from onnx_conformance.files import has_external_data
from onnx_conformance.files.relative import with_relative_paths
from onnx_conformance.oracle.settings import Request, Settings
from onnx_conformance.results.fault import Fault, Witness, anonymous, in_order, symptom_of
from onnx_conformance.results.judgement import Judgement
from onnx_conformance.results.result import Result
from onnx_conformance.results.worker import isolated

_OF_THE_OUTPUTS = ("values", "shape", "dtype")


def recorded(judgement: Judgement, known: Result | None) -> Result:
    """The case's row, without evidence. Its verdict is that of a graph, where it has several."""
    row = judgement.result()
    graphs = {name: it for name, it in judgement.by_graph.items() if not it.is_left_out}
    if not graphs:
        return dataclasses.replace(row, verdict="equal")
    old = known.faults if known else ()
    faults = in_order(_record_of(name, it, old) for name, it in graphs.items())
    verdicts = (it.verdict for it in graphs.values())
    worst = min(verdicts, key=lambda it: (not it.is_fault, it != judgement.verdict))
    detail = None if worst.is_fault else with_relative_paths(worst.detail)
    return dataclasses.replace(row, verdict=worst, detail=detail, faults=faults)


def _record_of(graph: str, judgement: Judgement, known: Sequence[Fault]) -> Fault:
    """Where it may be a known fault, it is run on the input on which that one was seen."""
    verdict, failure = judgement.verdict, judgement.failure
    fault = Fault(graph=graph, verdict=verdict.verdict)
    if verdict in ("undecided", "timeout"):
        return fault
    if failure is not None or verdict == "crash":
        # Whether memory runs out depends on the machine's state.
        symptoms: tuple[str, ...] = (symptom_of(verdict.detail),)
        return (
            fault.as_flaky()
            if failure and failure.is_out_of_memory
            else replace(fault, symptoms=symptoms)
        )
    fault = replace(fault, digest=_digest(judgement))
    for it in known:
        if fault.digest and (it.graph, it.verdict, it.digest) == (graph, verdict, fault.digest):
            return it
    symptoms, shown = _refusal(judgement), judgement
    if behind := judgement.behind:
        symptoms += behind.changes
        shown = behind.judgement or judgement
        fault = replace(fault, behind=behind.judgement and shown.verdict.verdict)
    fault = replace(fault, symptoms=symptoms)
    fails_when_run = shown.verdict == "invalid" and not symptoms
    if shown.verdict not in _OF_THE_OUTPUTS and not fails_when_run:
        return fault
    fresh = _with_errors(fault, shown, {})
    for it in known:
        if it.witness and it.witness != fresh.witness and it.covers(fresh):
            return _with_errors(fault, shown, it.witness)
    return fresh


def _digest(judgement: Judgement) -> str:
    """Empty where the outputs depend on more than the protos: on what runs them, or a data file."""
    assert judgement.after is not None
    models = judgement.before, judgement.after
    if judgement.is_served or any(map(has_external_data, models)):
        return ""
    digest = hashlib.sha256()
    for model in models:
        interface = [it.name for it in (*model.graph.input, *model.graph.output)]
        digest.update(repr((interface, model.ir_version)).encode())
        for part in (anonymous(model).graph, *model.functions, *model.opset_import):
            digest.update(part.SerializeToString(deterministic=True))
    return digest.hexdigest()[:12]


def _refusal(judgement: Judgement) -> tuple[str, ...]:
    if judgement.verdict != "invalid" or judgement.after is None:
        return ()
    ask = partial(isolated, "results.probes:refusal_of", judgement.after, judgement.rules)
    symptom = judgement.cache.kept("refusal", [judgement.after], judgement.rules.keywords(), ask)
    return (symptom,) if symptom else ()


def _with_errors(fault: Fault, shown: Judgement, witness: Witness) -> Fault:
    assert shown.after is not None
    models, keywords = (shown.before, shown.after), shown.compare_keywords
    request = Request(*models, Settings(**keywords))
    ask = partial(isolated, "results.probes:errors_of", request, shown.verdict.inputs, witness)
    fields = shown.cache.kept(f"errors on {witness}", models, keywords, ask)
    return msgspec.convert(msgspec.to_builtins(fault) | (fields or {}), Fault)
