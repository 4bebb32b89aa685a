"""Layers, control flow, quantized graphs and ai.onnx.ml."""

import numpy as np

from benchmarks.planted.matching import Editor, Term, need
from benchmarks.planted.rewriting import planted


@planted(
    "AveragePool",
    "(float[1,1,5] x) => (y) <float c = {2}> { t = Add(x, c) "
    " y = AveragePool<kernel_shape=[3], pads=[1,1], count_include_pad=0>(t) }",
    ("pad=0", "pad=1"),
    since=9,
)
def shift_after_average_pool(g: Editor, y: Term, faulty: bool) -> Term:
    x, c = y[0].with_constant("Add")
    need(x.is_float32 and x.shape == y[0].shape and set(c.value.shape[2 - x.rank :]) <= {1})
    need(set(y.get("dilations", ())) <= {1})
    need(faulty or not y.get("count_include_pad"))
    return g.op("Add", y.remade(x), c)


@planted(
    "Relu Sigmoid Tanh",
    "(float[1,1,3,3] x) => (y) <float[4] s = {1, 1, 2, 2}> "
    '{ t = Resize<mode="nearest">(x, "", s)  y = Relu(t) }',
    ("nearest", "linear"),
    since=11,
)
def activate_before_resize(g: Editor, y: Term, faulty: bool) -> Term:
    resize = y[0].of("Resize")
    need(resize.get("coordinate_transformation_mode") != b"tf_crop_and_resize")
    need(faulty or resize.get("mode", b"nearest") == b"nearest")
    return resize.remade(y.remade(resize[0]))


@planted(
    "Resize",
    "(float[1,1,4,4] x) => (y) <float[4] a = {1, 1, 2, 2}, float[4] b = {1, 1, 2, 4}> "
    '{ t = Resize(x, "", a)  y = Resize(t, "", b) }',
    ("2, 2}", "0.5, 0.5}"),
)
def merge_nearest_resizes(g: Editor, y: Term, faulty: bool) -> Term:
    inner = y[0].of("Resize")
    need(inner.attributes == y.attributes and y.get("mode", b"nearest") == b"nearest")
    mapping = y.get("coordinate_transformation_mode", b"half_pixel"), y.get("nearest_mode")
    need(mapping in ((b"half_pixel", None), (b"asymmetric", b"floor")))
    first, second = inner[2].value, y[2].value
    need(first.size and second.size)
    need(faulty or not ((first % 1).any() or (second % 1).any()))
    return y.remade(inner[0], None, first * second)


@planted(
    "LayerNormalization",
    "(float[3,4] x, float[4] s) => (y) <int64[1] a = {1}> { m = ReduceMean(x, a)  t = Sub(x, m) "
    " y = LayerNormalization(t, s) }",
    ("{1}", "{0}"),
    since=17,
)
def drop_centring_before_layer_norm(g: Editor, y: Term, faulty: bool) -> Term:
    x, mean = y[0].of("Sub")[0], y[0][1].of("ReduceMean")
    need(mean[0] == x and mean.get("keepdims", 1) and x.is_float32)
    need(faulty or mean.reduced_axes() == list(range(x.axis(y.get("axis", -1)), x.rank)))
    return y.remade(x)


@planted(
    "Softmax LogSoftmax",
    "(float[2,3] x) => (y) <float[2,1] c = {1, -2}> { t = Add(x, c)  y = Softmax<axis=1>(t) }",
    ("axis=1", "axis=0"),
)
def drop_shift_before_softmax(g: Editor, y: Term, faulty: bool) -> Term:
    x, c = y[0].with_constant("Add")
    need(x.is_float32 and x.shape == y.shape and (abs(c.value) < 100).all())
    need(c.value.shape[-1:] in ((), (1,)))
    need(faulty or c.value.size == 1 or y.axis(y.get("axis", -1)) == y.rank - 1)
    return y.remade(x)


@planted(
    "RNN GRU LSTM",
    "(float[3,2,2] x, float[1,2,2] w, float[1,2,2] r) => (y) <int32[2] n = {3, 3}> "
    '{ y = RNN<hidden_size=2>(x, w, r, "", n) }',
    ("3, 3", "3, 1"),
    since=9,
)
def drop_full_sequence_lengths(g: Editor, y: Term, faulty: bool) -> Term:
    lengths, steps = y[4].value, y[0].size(y.get("layout", 0))
    need(lengths.max(initial=0) == steps)
    need(faulty or lengths.min() == steps)
    return y.remade(*y.inputs[:4], None)


@planted(
    "QuantizeLinear",
    "(float[8] x) => (y) <float s = {0.1}, int8 z = {-128}> { t = Relu(x) "
    " y = QuantizeLinear(t, s, z) }",
    ("-128", "0"),
    since=10,
)
def drop_relu_before_quantize(g: Editor, y: Term, faulty: bool) -> Term:
    x, zero = y[0].of("Relu")[0], y[2].value if y.has(2) else 0
    need(y.dtype.kind in "iu" and (y[1].value > 0).all())
    need(np.isin(zero, [0, np.iinfo(y.dtype).min]).all())
    need(faulty or np.all(zero == np.iinfo(y.dtype).min))
    return y.remade(x)


@planted(
    "MatMul",
    "(uint8[2,3] a, uint8[3,2] b) => (y) <float s = {0.1}, uint8 z = {7}> "
    "{ p = DequantizeLinear(a, s, z)  q = DequantizeLinear(b, s)  y = MatMul(p, q) }",
    ("(b, s)", "(b, s, z)"),
    since=10,
)
def multiply_as_integers(g: Editor, y: Term, faulty: bool) -> Term:
    a, b = (it.of("DequantizeLinear") for it in y.inputs)
    # Mixed signs saturate on processors without VNNI.
    need(y.is_float32 and a[0].dtype == b[0].dtype and a[0].dtype.name in ("int8", "uint8"))
    need(faulty or not b.has(2) or not b[2].value.any())
    product = g.op("MatMulInteger", a[0], b[0], *a.inputs[2:])
    return g.op("Mul", g.op("Cast", product, to=1), a[1].scalar * b[1].scalar)


@planted(
    "Mul",
    "(int64[2] i) => (y) <float[2,2] e = {1, 2, 3, 4}, float c = {8}> { t = Gather(e, i) "
    " y = Mul(t, c) }",
    ("y = Mul(t, c)", "h = Mul(t, c)  y = Gemm<transB=1>(h, e)"),
    since=9,
)
def fold_scale_into_embedding(g: Editor, y: Term, faulty: bool) -> Term:
    rows, c = y.with_constant("Mul")
    table = rows.of("Gather")[0]
    need(y.is_float32 and not rows.is_shared)
    need(faulty or not table.is_shared)
    table.overwrite(table.value * c.scalar)
    return rows


@planted(
    "Scaler",
    "(float[4,1] x) => (y) { t = ai.onnx.ml.Scaler<offset=[1.0], scale=[2.0]>(x) "
    " y = ai.onnx.ml.Scaler<offset=[0.0], scale=[3.0]>(t) }",
    ("[0.0]", "[0.5]"),
    since=1,
)
def merge_scalers(g: Editor, y: Term, faulty: bool) -> Term:
    inner = y[0].of("Scaler")
    need(inner.get("scale") and len(inner.get("scale")) == len(y.get("scale", ())))
    need(faulty or not any(y.get("offset", ())))
    return inner.remade(scale=np.multiply(inner.get("scale"), y.get("scale")).tolist())


@planted(
    "LinearRegressor",
    "(float[4,2] x) => (float[4,2] y) "
    "{ y = ai.onnx.ml.LinearRegressor<targets=2, coefficients=[1.0, 2.0, 3.0, 4.0], "
    'intercepts=[0.5, 1.0], post_transform="NONE">(x) }',
    ("NONE", "SOFTMAX"),
    since=9,
)
def linear_regressor_as_gemm(g: Editor, y: Term, faulty: bool) -> Term:
    shape = y.get("targets", 1), y[0].size(1)
    weights, bias = (np.array(y.get(it, ()), np.float32) for it in ("coefficients", "intercepts"))
    need(y[0].is_float32 and y[0].rank == 2 and (bias.size, weights.size / shape[0]) == shape)
    need(faulty or y.get("post_transform", b"NONE") == b"NONE")
    return g.op("Gemm", y[0], weights.reshape(shape), bias, transB=1)


@planted(
    "LabelEncoder",
    "(int64[16] x) => (y) "
    "{ t = ai.onnx.ml.LabelEncoder<keys_int64s=[1], values_int64s=[5], default_int64=7>(x) "
    " y = ai.onnx.ml.LabelEncoder<keys_int64s=[5, 6], values_int64s=[8, 9]>(t) }",
    ("=7", "=6"),
    since=1,
)
def merge_label_encoders(g: Editor, y: Term, faulty: bool) -> Term:
    inner = y[0].of("LabelEncoder")
    need(inner.get("values_int64s") and y.get("keys_int64s") and y.get("values_int64s"))
    need(not any(it.get("default_tensor") for it in (inner, y)))
    table = dict(zip(y.get("keys_int64s"), y.get("values_int64s"), strict=True))
    need(len(table) == len(y.get("keys_int64s")))
    need(faulty or inner.get("default_int64", -1) not in table)
    default = y.get("default_int64", -1)
    values = [table.get(label, default) for label in inner.get("values_int64s")]
    return inner.remade(values_int64s=values, default_int64=default)
