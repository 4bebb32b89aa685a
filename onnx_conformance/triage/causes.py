"""Tells faults apart: by their message, by their minimal model and by the guilty pass."""

import re
from collections.abc import Sequence

from onnx import ModelProto

from onnx_conformance.optimizers import OptimizerFailed
from onnx_conformance.optimizers.reference import Subject
from onnx_conformance.oracle import compare
from onnx_conformance.protos.walk import operator_counts
from onnx_conformance.results.judgement import Judgement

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
# A wrong shape gets its message from whichever later node trips over it.
_ABOUT_SHAPES = re.compile(r"ShapeInferenceError|does not run the result")
_ABOUT_TYPES = re.compile(r"elem type|has (inconsistent|unsupported) type|[Tt]ype mismatch")
# Optimizers remove these on their way, whatever the fault.
_BYSTANDERS = {"Identity"}
_MOST_GUILTY_PASSES = 4


def kind_of(judgement: Judgement) -> str:
    """The verdict, except that a result which is invalid through a wrong shape is a `shape`."""
    verdict = judgement.verdict
    first_line = verdict.detail.partition("\n")[0]
    is_about_shapes = _ABOUT_SHAPES.search(first_line) and not _ABOUT_TYPES.search(first_line)
    return "shape" if verdict == "invalid" and is_about_shapes else verdict.verdict


def symptom(judgement: Judgement) -> str:
    """The kind, and the message without names and numbers where that points to the cause."""
    verdict = judgement.verdict
    if (kind := kind_of(judgement)) not in _SELF_EXPLAINING:
        return kind
    text = verdict.detail.partition("\n")[0]
    for noise, replacement in _NOISE:
        text = re.sub(noise, replacement, text)
    graph = judgement.before.graph
    # Other messages quote their names, and an input may be named like one of their words.
    for declared in (*graph.input, *graph.output) if kind == "interface" else ():
        text = re.sub(rf"\b{re.escape(declared.name)}\b", "''", text)
    words = re.sub(r"…[…,\s]*", "… ", _PARTICULARS.sub("…", text)).split()
    return f"{verdict}: {' '.join(words)}"[:_LONGEST_SYMPTOM]


def needs_its_model(judgement: Judgement) -> bool:
    """Whether the symptom alone says too little: wrong outputs, or a death without a message."""
    return kind_of(judgement) not in _SELF_EXPLAINING or "killed by" in judgement.verdict.detail


def cause_of(minimal: Judgement, guilty: str | None) -> str:
    """Faults with equal causes are reported once."""
    if not needs_its_model(minimal):
        return symptom(minimal)
    before = operator_counts(minimal.before)
    gone = before - operator_counts(minimal.after) if minimal.after is not None else before
    rewritten = sorted(gone.keys() - _BYSTANDERS or gone or before)
    culprit = "" if guilty is None else f" in {guilty}"
    return f"{symptom(minimal)} after rewriting {', '.join(rewritten)}{culprit}"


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
    # A fault that comes and goes, as a read past an array does, leaves a random many.
    return " + ".join(passes) if len(passes) <= _MOST_GUILTY_PASSES else None


def _breaks(subject: Subject, model: ModelProto, passes: Sequence[str]) -> bool:
    try:
        result = subject(model, passes)
    except OptimizerFailed:
        return True
    return result != model and compare(model, result, locate=False).is_fault
