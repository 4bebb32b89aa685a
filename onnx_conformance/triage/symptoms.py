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
_REFUSED = "an operator is given a type that it does not take"
_WITHOUT_KERNEL = "an operator is given a type that onnxruntime has no kernel for"
_MISMATCH = "a tensor has another type than its place calls for"
ABOUT_ANY_OPERATOR = (_REFUSED, _WITHOUT_KERNEL)
"""One missing check of types gives these for each operator that it meets."""
ABOUT_TYPES = (*ABOUT_ANY_OPERATOR, _MISMATCH)
# The checker and onnxruntime have many messages for each of these, by where they notice it.
_MEANINGS = {
    r"has unsupported type|of input parameter .* is invalid": _REFUSED,
    r"Could not find an implementation": _WITHOUT_KERNEL,
    r"inconsistent type|bound to different types|match expected type|elem type differs": _MISMATCH,
    r"Mismatched tensor element type|(element|ParseData) type mismatch": _MISMATCH,
    r"has element type .* but usage": _MISMATCH,
    r"must be topologically|is not an output of any node|does not exist in the graph"
    r"|is not a graph input, initializer, or output": "a tensor is used where no node has made it",
}
# What depends on the nodes around a fault, and not on the fault.
_NOISE = (
    (r" ==> Context: .*", ""),
    (r"\[(ShapeInferenceError|ONNXRuntimeError)\]( : \d+ : \w+ :)? |Inference error\(s\): ", ""),
    (r"\(op_type:(If|Loop|Scan|Pattern)\b[^)]*\): ", ""),
    (r"(\(op_type:.*?) \(op_type:.*", r"\1"),
    (r"\(op_type:(\w+)[^)]*\)", r"\1"),
    (r"with schema\(::(\w+):\d+\)", r"\1"),
    (r"\S+ (in initializer but not)", r"'' \1"),
    (r"(for tensor:) \w+\.", r"\1 ''"),
    (r"Node \(.*Graph attribute inferencing failed: ", ""),
    (r"\S+ (is not a registered function/op).*", r"'' \1"),
    (r"(RecursionError).*", r"\1"),
    (r"; and so it .*", ""),
    (r"Non-zero status code returned while running .*Status Message: ", ""),
)
_LONGEST_SYMPTOM = 200
_WORDS_AFTER_A_PLACE = 5
# A wrong shape gets its message from whichever later node trips over it.
_NAMES_SHAPES = re.compile(r"ShapeInferenceError|does not run the result")
_NAMES_TYPES = re.compile(
    r"elem type|has (inconsistent|unsupported) type|[Tt]ype mismatch|data type"
)


def kind_of(judgement: Judgement) -> str:
    """The verdict, except that a result which is invalid through a wrong shape is a `shape`."""
    verdict = judgement.verdict
    first_line = verdict.detail.partition("\n")[0]
    is_about_shapes = _NAMES_SHAPES.search(first_line) and not _NAMES_TYPES.search(first_line)
    return "shape" if verdict == "invalid" and is_about_shapes else verdict.verdict


def symptom(judgement: Judgement) -> str:
    """What stays the same while a fault is cut down to its pass and its smallest model."""
    if (kind := kind_of(judgement)) not in _SELF_EXPLAINING:
        return WRONG_OUTPUTS if kind in _OF_OUTPUTS else kind
    text = judgement.verdict.detail.partition("\n")[0]
    for noise, replacement in _NOISE:
        text = re.sub(noise, replacement, text)
    for wording, meaning in _MEANINGS.items() if kind == "invalid" else ():
        if re.search(wording, text):
            return meaning
    graph = judgement.before.graph
    # Other messages quote their names, and an input may be named like one of their words.
    for declared in (*graph.input, *graph.output) if kind == "interface" else ():
        text = re.sub(rf"\b{re.escape(declared.name)}\b(?! dynamic size)", "''", text)
    # Where an exception was raised says more than the end of its message, which varies.
    raised = re.match(r"(.*? in \S+ \([^()]+\)):?(.*)", text) if kind == "crash" else None
    place, text = raised.groups() if raised else ("", text)
    words = re.sub(r"…[…,\s]*", "… ", _PARTICULARS.sub("…", text)).split()
    return " ".join([place, *words[:_WORDS_AFTER_A_PLACE]] if place else words)[:_LONGEST_SYMPTOM]
