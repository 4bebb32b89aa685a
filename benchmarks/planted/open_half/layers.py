"""Layers, control flow, quantized graphs and ai.onnx.ml."""

import numpy as np

from benchmarks.planted.matching import Editor, Term, need
from benchmarks.planted.rewriting import planted


@planted(
    "MaxPool",
    "(float[1,1,11] x) => (y) { t = MaxPool<kernel_shape=[2], strides=[2], ceil_mode=0>(x) "
    " y = MaxPool<kernel_shape=[2], strides=[2]>(t) }",
    ("=0", "=1"),
    since=9,
)
def merge_max_pools(g: Editor, y: Term, faulty: bool) -> Term:
    pools = y[0].of("MaxPool"), y
    for pool in pools:
        need(pool.get("kernel_shape") == pool.get("strides") and not any(pool.get("pads", ())))
        need(set(pool.get("dilations", ())) <= {1} and b"SAME" not in pool.get("auto_pad", b""))
    need(faulty or not any(pool.get("ceil_mode") for pool in pools))
    kernel = np.multiply(*(pool.get("strides") for pool in pools)).tolist()
    return g.op("MaxPool", y[0][0], kernel_shape=kernel, strides=kernel)


@planted(
    "InstanceNormalization",
    "(float[1,2,2] x, float[2] s, float[2] b) => (y) <float[2,1] c = {1, -2}> { t = Add(x, c) "
    " y = InstanceNormalization(t, s, b) }",
    ("[2,1]", "[2]"),
    since=9,
)
def drop_shift_before_instance_norm(g: Editor, y: Term, faulty: bool) -> Term:
    x, c = y[0].with_constant("Add")
    need(x.is_float32 and x.shape == y[0].shape and c.value.size in (1, x.size(1)))
    need(faulty or set(c.value.shape[2 - x.rank :]) <= {1})
    return y.remade(x)


@planted(
    "Mul",
    "(float[2,4] x, float[4] s, float[4] b) => (y) <float c = {3}> "
    "{ t = LayerNormalization(x, s)  y = Mul(t, c) }",
    ("(x, s)", "(x, s, b)"),
    since=17,
)
def fold_scale_into_layer_norm(g: Editor, y: Term, faulty: bool) -> Term:
    norm, c = y.with_constant("Mul")
    need(norm.of("LayerNormalization").is_float32 and c.value.shape in ((), (norm.size(-1),)))
    need(faulty or not norm.has(2))
    return norm.remade(norm[0], g.op("Mul", norm[1], c))


@planted(
    "GRU",
    "(float[3,1,2] x, float[1,3,2] w, float[1,3,1] r, float[1,6] b) => (y) "
    "{ y = GRU<hidden_size=1, linear_before_reset=0>(x, w, r, b) }",
    ("reset=0", "reset=1"),
    since=11,
)
def merge_recurrent_biases(g: Editor, y: Term, faulty: bool) -> Term:
    half = y[3].size(1) // 2
    need(faulty or not y.get("linear_before_reset"))
    total = g.op("Add", *(g.op("Slice", y[3], [at], [at + half], [1]) for at in (0, half)))
    return y.remade(*y.inputs[:3], g.op("Pad", total, [0, 0, 0, half]))


@planted(
    "If",
    "(bool c, float[8] x) => (y) { y = If(c) <then_branch = a () => (float[8] p) "
    "{ p = Elu<alpha=2.0>(x) }, else_branch = b () => (float[8] q) { q = Elu<alpha=2.0>(x) }> }",
    ("q = Elu<alpha=2.0>", "q = Elu"),
    since=9,
)
def hoist_equal_branches(g: Editor, y: Term, faulty: bool) -> Term:
    branches = y.get("then_branch"), y.get("else_branch")
    need(all(len(it.node) == len(it.output) == 1 and not it.initializer for it in branches))
    need(all(it.node[0].output == [it.output[0].name] for it in branches))
    first, second = (it.node[0] for it in branches)
    need(
        (first.op_type, first.input, first.domain) == (second.op_type, second.input, second.domain)
    )
    need(faulty or first.attribute == second.attribute)
    first.output[0] = g.fresh_name()
    g.made.append(first)
    return Term(g, first.output[0])


@planted(
    "Scan",
    "(float[3] s, float[3,3] x) => (float[3] y) { y = Scan(s, x) "
    "<num_scan_inputs=1, scan_input_axes=[0], body = b (float[3] a, float[3] e) => (float[3] t) "
    "{ t = Add(a, e) }> }",
    ("[0]", "[1]"),
)
def summing_scan_as_reduction(g: Editor, y: Term, faulty: bool) -> Term:
    body = y.get("body")
    need(len(y.inputs) == 2 and y.get("num_scan_inputs") == 1 and y.is_float32)
    sums = [
        sorted(it.input)
        for it in body.node
        if it.op_type == "Add" and body.output[0].name in it.output
    ]
    need(sums == [sorted(it.name for it in body.input)])
    need(faulty or y.get("scan_input_axes", [0]) == [0])
    return g.op("Add", y[0], g.op("ReduceSum", y[1], [0], keepdims=0))


@planted(
    "GlobalAveragePool",
    "(float[1,2,4,4] x, float[3,2,1,1] w) => (y) { t = Conv<strides=[1,1]>(x, w) "
    " y = GlobalAveragePool(t) }",
    ("=[1,1]", "=[2,2]"),
    since=9,
)
def pool_before_pointwise_conv(g: Editor, y: Term, faulty: bool) -> Term:
    conv = y[0].of("Conv")
    need(y.is_float32 and set(conv[1].shape[2:]) == {1} and not any(conv.get("pads", ())))
    need(faulty or set(conv.get("strides", ())) <= {1})
    return conv.remade(y.remade(conv[0]))


@planted(
    "QuantizeLinear",
    "(uint8[8] x) => (y) <float s = {0.1}, uint8 a = {100}, uint8 b = { 100 }> "
    "{ t = DequantizeLinear(x, s, a)  y = QuantizeLinear(t, s, b) }",
    ("{100}", "{128}"),
    since=10,
)
def drop_requantization(g: Editor, y: Term, faulty: bool) -> Term:
    source = y[0].of("DequantizeLinear")
    need(source[0].dtype == y.dtype and y.dtype.kind in "iu" and source.is_float32)
    need(source[1].scalar == y[1].scalar > 0)
    need(faulty or len({it[2].scalar if it.has(2) else 0 for it in (source, y)}) == 1)
    return source[0]


@planted(
    "Transpose",
    "(int8[2,2] x) => (y) <float s = {0.1}> { t = DequantizeLinear(x, s)  y = Transpose(t) }",
    ("float s = {0.1", "float[2] s = {0.1, 0.5"),
    since=10,
)
def transpose_before_dequantize(g: Editor, y: Term, faulty: bool) -> Term:
    source = y[0].of("DequantizeLinear")
    need(source[0].dtype.name in ("int8", "uint8"))
    need(faulty or source[1].rank == 0)
    return source.remade(y.remade(source[0]))


@planted(
    "MatMul",
    "(float[3,2] q, float[2,2] k) => (y) <float[1] c = {0.5}> { t = Mul(q, c)  y = MatMul(t, k) }",
    ("[1] c = {", "[2] c = {2, "),
    since=9,
)
def scale_scores_instead_of_queries(g: Editor, y: Term, faulty: bool) -> Term:
    queries, c = y[0].with_constant("Mul")
    need(y.is_float32 and c.value.ndim <= 1 and min(queries.rank, y[1].rank) >= 2)
    need(c.value.size == 1 or c.value.size == y.size(-1) == queries.size(-1))
    need(faulty or c.value.size == 1)
    return g.op("Mul", y.remade(queries), c)


@planted(
    "Attention",
    "(float[1,2,3,4] q, float[1,2,3,4] k, float[1,2,3,4] v) => (y) { y = Attention(q, k, v) }",
    ("Attention", "Attention<is_causal=1>"),
    since=23,
)
def lower_attention(g: Editor, y: Term, faulty: bool) -> Term:
    q, k, v = y[0], y[1], y[2]
    need(y.is_float32 and q.rank == 4 and q.size(1) == k.size(1) and not any(y.node.input[3:]))
    need(set(y.attributes) <= {"is_causal", "scale"})
    need(faulty or not y.get("is_causal"))
    scores = g.op("MatMul", q, g.op("Transpose", k, perm=[0, 1, 3, 2]))
    scaled = g.op("Mul", scores, np.float32(y.get("scale", q.size(3) ** -0.5)))
    return g.op("MatMul", g.op("Softmax", scaled), v)


@planted(
    "Normalizer",
    "(float[2,2] x) => (float[2,2] y) <float[2] c = {2, 2}> { t = Mul(x, c) "
    ' y = ai.onnx.ml.Normalizer<norm="L2">(t) }',
    ("2}", "5}"),
    since=9,
)
def drop_scale_before_normalizer(g: Editor, y: Term, faulty: bool) -> Term:
    x, c = y[0].with_constant("Mul")
    need(x.is_float32 and x.shape == y[0].shape and y.get("norm") in (b"L1", b"L2"))
    need(((c.value > 1e-3) & (c.value < 1e3)).all())
    need(faulty or np.ptp(c.value) == 0)
    return y.remade(x)
