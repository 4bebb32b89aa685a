"""What a fault's message says once its names and numbers are taken out."""

import re

from onnx_conformance.results.judgement import Judgement

WRONG_OUTPUTS = "wrong outputs"
"""One symptom, since the nodes behind a wrong shape may turn it into wrong values."""
_OF_OUTPUTS = ("values", "shape", "dtype")
_SELF_EXPLAINING = ("crash", "invalid", "interface")
_PARTICULARS = re.compile(
    r"""'[^']*'|"[^"]*"|\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|[\w./-]*[\d_/][\w./-]*"""
)
_DANGLING = "a tensor is used where no node has made it"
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
    (r"Nodes in a graph must be topologically.*|Graph output .* is not an output.*", _DANGLING),
    (r"\S+ (in initializer but not)", r"'' \1"),
    (r"(for tensor:) \w+\.", r"\1 ''"),
    (r"Node \(.*Graph attribute inferencing failed: ", ""),
    (r"\S+ (is not a registered function/op).*", r"'' \1"),
    (r"(RecursionError).*", r"\1"),
    (r"Non-zero status code returned while running .*Status Message: ", ""),
)
_LONGEST_SYMPTOM = 200
# A wrong shape gets its message from whichever later node trips over it.
_ABOUT_SHAPES = re.compile(r"ShapeInferenceError|does not run the result")
_ABOUT_TYPES = re.compile(r"elem type|has (inconsistent|unsupported) type|[Tt]ype mismatch")


def kind_of(judgement: Judgement) -> str:
    """The verdict, except that a result which is invalid through a wrong shape is a `shape`."""
    verdict = judgement.verdict
    first_line = verdict.detail.partition("\n")[0]
    is_about_shapes = _ABOUT_SHAPES.search(first_line) and not _ABOUT_TYPES.search(first_line)
    return "shape" if verdict == "invalid" and is_about_shapes else verdict.verdict


def symptom(judgement: Judgement) -> str:
    """What stays the same while a fault is cut down to its pass and its smallest model."""
    if (kind := kind_of(judgement)) not in _SELF_EXPLAINING:
        return WRONG_OUTPUTS if kind in _OF_OUTPUTS else kind
    text = judgement.verdict.detail.partition("\n")[0]
    for noise, replacement in _NOISE:
        text = re.sub(noise, replacement, text)
    graph = judgement.before.graph
    # Other messages quote their names, and an input may be named like one of their words.
    for declared in (*graph.input, *graph.output) if kind == "interface" else ():
        text = re.sub(rf"\b{re.escape(declared.name)}\b(?! dynamic size)", "''", text)
    words = re.sub(r"…[…,\s]*", "… ", _PARTICULARS.sub("…", text)).split()
    return " ".join(words)[:_LONGEST_SYMPTOM]
