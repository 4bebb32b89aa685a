"""A small language model with a key-value cache, written as exporters write them.

It has rotary positions, grouped heads and a sliding window, and takes a few planted changes.
"""

import re
from collections.abc import Mapping

import numpy as np
from onnx import ModelProto, numpy_helper, parser

_WORDS, _HEADS, _GROUPS, _HEAD = 500, 4, 2, 16
_WIDTH = _HEADS * _HEAD

_START = """
    ids_shape = Shape(input_ids)  length = Gather(ids_shape, one)
    past_shape = Shape(past_key0)  cached = Gather(past_shape, two)
    total = Add(cached, length)
    positions = Range(cached, total, one)
    column = Unsqueeze(positions, axis1)  real = Cast<to = 1>(column)
    angles = Mul(real, frequencies)  cos = Cos(angles)  sin = Sin(angles)
    queries = Range(cached, total, one)  rows = Unsqueeze(queries, axis1)
    columns = Range(zero, total, one)  distance = Sub(rows, columns)
    causal = GreaterOrEqual(distance, zero)  near = Less(distance, window)
    visible = And(causal, near)
    kept = Cast<to = 9>(attention_mask)  keys_kept = Unsqueeze(kept, axes12)
    allowed = And(visible, keys_kept)
    bias = Where(allowed, nothing, lowest)
    h0 = Gather(embedding, input_ids)
"""
_NORM = """
    {o}_squares = Mul({i}, {i})  {o}_mean = ReduceMean({o}_squares, last)
    {o}_padded = Add({o}_mean, epsilon)  {o}_root = Sqrt({o}_padded)  {o} = Div({i}, {o}_root)
"""
_PROJECTION = """
    {o}_flat = MatMul(n#, w{o})  {o}_split = Reshape({o}_flat, heads)
    {o} = Transpose<perm = [0, 2, 1, 3]>({o}_split)
"""
_ROTATION = """
    {o}_low, {o}_high = Split<axis = -1, num_outputs = 2>({o})  {o}_minus = Neg({o}_high)
    {o}_turned = Concat<axis = -1>({o}_minus, {o}_low)
    {o}_cos = Mul({o}, cos)  {o}_sin = Mul({o}_turned, sin)  {o}_rotated = Add({o}_cos, {o}_sin)
"""
_ATTENTION = """
    key# = Concat<axis = 2>(past_key#, k#_rotated)  value# = Concat<axis = 2>(past_value#, v#)
    keys# = Gather<axis = 1>(key#, groups)  values# = Gather<axis = 1>(value#, groups)
    across# = Transpose<perm = [0, 1, 3, 2]>(keys#)
    products# = MatMul(q#_rotated, across#)  scores# = Mul(products#, scale)
    masked# = Add(scores#, bias)  shares# = Softmax(masked#)  mixed# = MatMul(shares#, values#)
    tokens# = Transpose<perm = [0, 2, 1, 3]>(mixed#)  joined# = Reshape(tokens#, flat)
    attended# = MatMul(joined#, wo#)  r# = Add(h#, attended#)
"""
_FEED_FORWARD = """
    up# = MatMul(m#, wu#)  gate# = Sigmoid(up#)  gated# = Mul(up#, gate#)
    down# = MatMul(gated#, wd#)  h@ = Add(r#, down#)
"""

Edits = Mapping[str, str]
"""Regular expressions for parts of the model's text, and what replaces them."""

FAULTS: dict[str, Edits] = {
    "dropped mask": {r"And\(visible, keys_kept\)": "Identity(visible)"},
    "mask dropped in one layer": {
        r"masked1 = Add\(scores1, bias\)": "masked1 = Where(visible, scores1, lowest)"
    },
    "clamped positions": {r"positions = (Range.*)": r"free = \1 positions = Min(free, limit)"},
    "wrong empty past": {r"queries = Range\(cached, total, one\)": "start = Max(cached, one) "
        "end = Add(start, length) queries = Range(start, end, one)"},
    "dropped window": {r"And\(causal, near\)": "Identity(causal)", r"near = Less.*": ""},
    "window off by one": {r"near = Less": "near = LessOrEqual"},
}  # fmt: skip
SOUND: Edits = {
    r"products(\d) = MatMul\((\w+), (\w+)\)  scores\d = Mul\(\w+, scale\)": (
        r"scaled\1 = Mul(\2, third) early\1 = MatMul(scaled\1, \3) scores\1 = Mul(early\1, rest)"
    ),
    r"(\w+) = Div\((\w+), (\w+)\)": r"\1_inverse = Reciprocal(\3) \1 = Mul(\2, \1_inverse)",
    r"near = Less\(distance, window\)": "far = GreaterOrEqual(distance, window) near = Not(far)",
}


def decoder(
    edits: Edits | None = None,
    layers: int = 2,
    window: int = 256,
    symbols: tuple[str, str, str, str] = ("batch", "sequence", "past", "total"),
) -> ModelProto:
    body = _START + "".join(map(_layer, range(layers))) + f"logits = MatMul(h{layers}, head)"
    for pattern, replacement in (edits or {}).items():
        body, count = re.subn(pattern, replacement, body)
        if not count:
            raise ValueError(f"the decoder has no {pattern}")
    batch, sequence, past, total = (it if it == "?" else f'"{it}"' for it in symbols)
    caches = [f"{kind}{layer}" for layer in range(layers) for kind in ("key", "value")]
    inputs = [f"int64[{batch},{sequence}] input_ids", f"int64[{batch},{total}] attention_mask"]
    inputs += [f"float[{batch},{_GROUPS},{past},{_HEAD}] past_{name}" for name in caches]
    outputs = ["float[?,?,?] logits", *(f"float[?,?,?,?] {name}" for name in caches)]
    header = '<ir_version: 10, opset_import: ["": 18]>'
    signature = f"({', '.join(inputs)}) => ({', '.join(outputs)})"
    model = parser.parse_model(f"{header} decoder {signature} {{ {body} }}")
    read = {name for node in model.graph.node for name in node.input}
    for name, value in _constants(layers, window).items():
        if name in read:
            array = np.asarray(value)
            narrow = array.astype(np.float32) if array.dtype == np.float64 else array
            model.graph.initializer.append(numpy_helper.from_array(narrow, name))
    return model


def _layer(number: int) -> str:
    parts = [
        _NORM.format(i="h#", o="n#"),
        *(_PROJECTION.format(o=f"{name}#") for name in "qkv"),
        *(_ROTATION.format(o=f"{name}#") for name in "qk"),
        _ATTENTION,
        _NORM.format(i="r#", o="m#"),
        _FEED_FORWARD,
    ]
    return "".join(parts).replace("#", str(number)).replace("@", str(number + 1))


def _constants(layers: int, window: int) -> dict[str, object]:
    rng = np.random.RandomState(0)
    shapes = {"embedding": (_WORDS, _WIDTH), "head": (_WIDTH, _WORDS)}
    for layer in range(layers):
        shapes |= {f"w{name}{layer}": (_WIDTH, _WIDTH) for name in "qoud"}
        shapes |= {f"w{name}{layer}": (_WIDTH, _GROUPS * _HEAD) for name in "kv"}
    return {
        **{name: rng.standard_normal(shape) / _WIDTH**0.5 for name, shape in shapes.items()},
        "zero": 0,
        "one": 1,
        "two": 2,
        "window": window,
        "limit": 511,
        "axis1": [1],
        "axes12": [1, 2],
        "last": [-1],
        "heads": [0, 0, -1, _HEAD],
        "flat": [0, 0, _WIDTH],
        "nothing": 0.0,
        "lowest": float(np.finfo(np.float32).min),
        "epsilon": 1e-6,
        "scale": _HEAD**-0.5,
        "third": 1 / 3,
        "rest": 3 * _HEAD**-0.5,
        "groups": np.arange(_HEADS) // (_HEADS // _GROUPS),
        "frequencies": np.tile(1e4 ** -np.linspace(0, 1, _HEAD // 2, endpoint=False), 2),
    }
