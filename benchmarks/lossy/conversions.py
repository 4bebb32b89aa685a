"""Small random models, and their conversions by onnxruntime's own tools."""

import tempfile
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import ModelProto, numpy_helper
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16

Feeds = list[dict[str, Any]]

_MODELS = {
    "mlp": (
        """(float[8,64] x) => (float[8,10] y) {
        a = Gemm<transB=1>(x, w1, b1)  r = Relu(a)  m = MatMul(r, w2)  s = Add(m, b2)  t = Tanh(s)
        o = MatMul(t, w3)  y = Add(o, b3) }""",
        {"w1": (96, 64), "b1": (96,), "w2": (96, 64), "b2": (64,), "w3": (64, 10), "b3": (10,)},
    ),
    "cnn": (
        """(float[2,3,16,16] x) => (float[2,10] y) {
        c = Conv<pads=[1,1,1,1]>(x, w1, b1)  n = BatchNormalization(c, gain, b2, b3, variance)
        r = Relu(n)  p = MaxPool<kernel_shape=[2,2], strides=[2,2]>(r)
        d = Conv<pads=[1,1,1,1]>(p, w2, b4)  e = Add(d, p)  s = Relu(e)  g = GlobalAveragePool(s)
        f = Flatten(g)  m = MatMul(f, w3)  y = Add(m, b5) }""",
        {"w1": (32, 3, 3, 3), "w2": (32, 32, 3, 3), "w3": (32, 10), "b5": (10,)}
        | dict.fromkeys(("b1", "b2", "b3", "b4", "gain", "variance"), (32,)),
    ),
    "transformer": (
        """(float[2,12,64] x) => (float[2,12,64] y) <float scale = {0.125}> {
        n = LayerNormalization(x, gain, b1)  q = MatMul(n, w1)  k = MatMul(n, w2)  v = MatMul(n, w3)
        kt = Transpose<perm=[0,2,1]>(k)  s = MatMul(q, kt)  z = Mul(s, scale)  p = Softmax(z)
        a = MatMul(p, v)  h = Add(a, x)  u = MatMul(h, w4)  ub = Add(u, b2)  g = Gelu(ub)
        d = MatMul(g, w5)  db = Add(d, b3)  y = Add(db, h) }""",
        {"w4": (64, 128), "w5": (128, 64), "b2": (128,)}
        | dict.fromkeys(("w1", "w2", "w3"), (64, 64))
        | dict.fromkeys(("gain", "b1", "b3"), (64,)),
    ),
}
MODELS = list(_MODELS)


def small_model(name: str, seed: int) -> ModelProto:
    text, shapes = _MODELS[name]
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> g {text}')
    random = np.random.RandomState(seed)
    for key, shape in shapes.items():
        fan_in = np.prod(shape[1:]) if len(shape) > 2 else max(shape)
        values = random.normal(0, 0.3 if len(shape) == 1 else 1.2 / np.sqrt(fan_in), shape)
        values = random.uniform(0.5, 1.5, shape) if key in ("gain", "variance") else values
        model.graph.initializer.append(numpy_helper.from_array(values.astype(np.float32), key))
    for node in model.graph.node:
        node.name = f"node_{node.output[0]}"
    return model


def data_for(model: ModelProto, seed: int, count: int) -> Feeds:
    random = np.random.RandomState(seed)
    shape = [dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim]
    return [{"x": random.standard_normal(shape).astype(np.float32)} for _ in range(count)]


def _through_files(convert: Callable[..., object], model: ModelProto, **options: Any) -> ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        source, target = str(Path(folder, "in.onnx")), str(Path(folder, "out.onnx"))
        onnx.save(model, source)
        convert(source, target, **options)
        return onnx.load(target)


def float16(model: ModelProto, _: Feeds) -> ModelProto:
    converted: ModelProto = convert_float_to_float16(deepcopy(model))
    return converted


def dynamic(model: ModelProto, _: Feeds, **options: Any) -> ModelProto:
    return _through_files(quantization.quantize_dynamic, model, **options)


def static(model: ModelProto, data: Feeds, fold: bool = False, **options: Any) -> ModelProto:
    class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
        feeds = iter(data)

        def get_next(self) -> Any:
            return next(self.feeds, None)

    if fold:
        model = _through_files(quantization.quant_pre_process, model, skip_symbolic_shape=True)
    quantize = partial(quantization.quantize_static, calibration_data_reader=Reader())
    return _through_files(quantize, model, **options)


def four_bits(model: ModelProto, _: Feeds, **options: Any) -> ModelProto:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(deepcopy(model), block_size=32, **options)
    quantizer.process()
    converted: ModelProto = quantizer.model.model
    return converted


_FORMAT, _UINT8 = quantization.QuantFormat, quantization.QuantType.QUInt8
CONVERSIONS: dict[str, Callable[[ModelProto, Feeds], ModelProto]] = {
    "float16": float16,
    "dynamic": partial(dynamic, weight_type=_UINT8),
    "dynamic_per_channel": partial(dynamic, per_channel=True, op_types_to_quantize=["MatMul"]),
    "static": static,
    "static_per_channel_folded": partial(static, fold=True, per_channel=True),
    "static_operators": partial(
        static, fold=True, quant_format=_FORMAT.QOperator, activation_type=_UINT8
    ),
    "four_bits": four_bits,
    "four_bits_symmetric": partial(four_bits, is_symmetric=True, accuracy_level=4),
    "four_bits_dequantized": partial(four_bits, is_symmetric=True, quant_format=_FORMAT.QDQ),
}
