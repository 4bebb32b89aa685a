"""Tells faults apart: by their message, by their minimal model and by the guilty pass."""

import re
from collections.abc import Sequence

from onnx import ModelProto

from onnx_conformance.judging import Judgement, Subject
from onnx_conformance.optimizers import OptimizerFailed
from onnx_conformance.oracle import compare
from onnx_conformance.walk import operator_counts

_SELF_EXPLAINING = ("crash", "invalid", "interface")
_PARTICULARS = re.compile(
    r"""'[^']*'|"[^"]*"|\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|[\w./-]*[\d_/][\w./-]*"""
)
# What depends on the nodes around a fault, and not on the fault.
_NOISE = (
    (r" ==> Context: .*", ""),
    (r"\[(ShapeInferenceError|ONNXRuntimeError)\]( : \d+ : \w+ :)? |Inference error\(s\): ", ""),
    (r"\(op_type:(If|Loop|Scan|Pattern)\b[^)]*\): ", ""),
    (r"(\(op_type:.*?) \(op_type:.*", r"\1"),
    (
        r"\(op_type:[^)]*\): .*(has inconsistent|has unsupported) type.*",
        "an input has a wrong type",
    ),
    (r"\(op_type:(\w+)[^)]*\)", r"\1"),
    (r"with schema\(::(\w+):\d+\)", r"\1"),
    (r" of node: name: .*", " has no producer"),
    (r"Non-zero status code returned while running .*Status Message: ", ""),
)
_LONGEST_SYMPTOM = 200


def symptom(judgement: Judgement) -> str:
    """The verdict, and its message without names and numbers where that points to the cause."""
    verdict = judgement.verdict
    if verdict not in _SELF_EXPLAINING:
        return verdict.verdict
    text = verdict.detail.partition("\n")[0]
    for noise, replacement in _NOISE:
        text = re.sub(noise, replacement, text)
    for declared in (*judgement.before.graph.input, *judgement.before.graph.output):
        text = re.sub(rf"\b{re.escape(declared.name)}\b", "''", text)
    words = re.sub(r"…[…,\s]*", "… ", _PARTICULARS.sub("…", text)).split()
    return f"{verdict}: {' '.join(words)}"[:_LONGEST_SYMPTOM]


def needs_its_model(judgement: Judgement) -> bool:
    """Whether the symptom alone says too little: wrong values, or a death without a message."""
    return judgement.verdict not in _SELF_EXPLAINING or "killed by" in judgement.verdict.detail


def cause_of(minimal: Judgement, guilty: str | None) -> str:
    """Faults with equal causes are reported once."""
    if not needs_its_model(minimal):
        return symptom(minimal)
    if guilty is not None:
        return f"{symptom(minimal)} from {guilty}"
    before = operator_counts(minimal.before)
    gone = before - operator_counts(minimal.after) if minimal.after is not None else before
    return f"{symptom(minimal)} after rewriting {', '.join(sorted(gone or before))}"


def guilty_pass(subject: Subject, model: ModelProto) -> str | None:
    """The pass that breaks the model alone, or else the fewest that do so together."""
    passes = subject.passes()
    for name in passes:
        if _breaks(subject, model, [name]):
            return name
    if not passes or not _breaks(subject, model, passes):
        return None
    for name in list(passes):
        others = [it for it in passes if it != name]
        if others and _breaks(subject, model, others):
            passes = others
    return " + ".join(passes)


def _breaks(subject: Subject, model: ModelProto, passes: Sequence[str]) -> bool:
    try:
        result = subject(model, passes)
    except OptimizerFailed:
        return True
    return result != model and compare(model, result, locate=False).is_fault
