"""An optimizer at two commits, given as what it makes of each model. COMMIT=2 picks the later."""

import os
from collections import Counter

import onnx

from onnx_conformance.cases import model

X = "(float[2,4] x) => (float[2,4] y)"
UNREAD = "(float[2,4] x, float[1] unread) => (float[2,4] y)"
LEAKY = X + " {{ y = LeakyRelu<alpha={}>(x) }}"
CAPPED = X + " <float c = {{{}}}> {{ y = Min(x, c) }}"
SCALED = X + " <float c = {{{0}}}> {{ [{1}] {2} = Mul(x, c)  y = Tanh({2}) }}"
DANGLING = X + " {{ [{0}] y = Relu({0}) }}"
RELU, SIGMOID = (X + f" {{ y = {op}(x) }}" for op in ("Relu", "Sigmoid"))

# The model, and its result at each commit. A list gives the results of calls in turn.
WORSE = {
    "other_values": (LEAKY.format(0.5), LEAKY.format(1.0), LEAKY.format(1.01)),
    "only_on_the_witness": (CAPPED.format(5e4), CAPPED.format(1e9), CAPPED.format(4e4)),
    "other_shape": (
        "(float[N] x) => (float[M] y) { y = Relu(x) }",
        "(float[N] x) => (float[M] y) { y = Concat<axis=0>(x, x) }",
        "(float[N] x) => (float[M] y) { y = Concat<axis=0>(x, x, x) }",
    ),
    "invalid_otherwise": (RELU, DANGLING.format("lost"), X + " { y = Relu(x, x) }"),
    "invalid_when_run": (
        RELU,
        DANGLING.format("lost"),
        X + " { t = Shape(x)  u = Max(t, t)  v = Add(u, t)  y = Reshape(x, v) }",
    ),
    "out_of_memory": (RELU, KeyError("w"), MemoryError()),
    "other_crash": (RELU, KeyError("w"), ValueError("no rank")),
    "values_behind_the_interface": (UNREAD + " { y = Relu(x) }", RELU, SIGMOID),
    "one_call_in_five": (RELU, RELU, [SIGMOID, *[RELU] * 4]),
    "flaky_and_now_always_broken": (RELU, [*[RELU] * 4, SIGMOID], KeyError()),
}
NO_WORSE = {
    "other_names_and_last_digits": (
        SCALED.format(2, "scale", "t"),
        SCALED.format(3, "scale", "t"),
        SCALED.format(3.0000002, "fused_7", "other"),
    ),
    "invalid_under_other_names": (RELU, DANGLING.format("lost"), DANGLING.format("input")),
    "crash_under_other_names": (RELU, KeyError("t_1"), KeyError("t_2")),
    "values_mended_behind_the_interface": (UNREAD + " { y = Relu(x) }", SIGMOID, RELU),
    "flaky": (RELU, [*[RELU] * 4, SIGMOID], [LEAKY.format(0.5), RELU]),
    "flaky_in_a_new_way": (RELU, [*[RELU] * 4, SIGMOID], [KeyError(), RELU]),
}
BUNDLE = """(float[1,3,2,2] a, float[4] b, float[4] c) => (p, q, r) {
    p = LRN<size=3, alpha=0.5>(a)  q = LeakyRelu<alpha=0.5>(b)  r = Neg(c)
}"""
_CALLS = Counter()


def named(name, text):
    built = model(text)() if text is BUNDLE else _unchecked(text)
    built.doc_string = name
    return built


def _unchecked(text):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> g {text}')


def run(original):
    commit, name = int(os.environ.get("COMMIT", 1)), original.doc_string
    if name not in WORSE | NO_WORSE:
        for node in original.graph.node:
            if node.op_type == "LeakyRelu" or (node.op_type == "LRN" and commit == 2):
                node.op_type = "Identity"
                del node.attribute[:]
        return original
    result = (WORSE | NO_WORSE)[name][commit]
    if isinstance(result, list):
        result = result[_CALLS[name] % len(result)]
        _CALLS[name] += 1
    if isinstance(result, Exception):
        raise result
    return _unchecked(result)
