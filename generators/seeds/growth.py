"""Constant expressions whose results are far larger than what they are computed from.

Folding one is sound, and is a miss: the model's size multiplies.
"""

from random import Random
from typing import Any

import numpy as np
from onnx import ModelProto

from onnx_conformance.cases import Case, holds, model, weights
from onnx_conformance.files.external import all_tensors

# Storing the main weight twice is past this, and a few new shapes and axes are not.
_MOST_GROWTH, _SLACK_BYTES = 1.5, 1024
# Results are 256 by 256, which is under the limits that the known optimizers set on a fold.
_SIDE = 256


def _case(name: str, text: str, **constants: Any) -> Case:
    source = model(text, **constants)

    def stays_small(result: ModelProto) -> bool:
        return _stored(result) <= _MOST_GROWTH * _stored(source()) + _SLACK_BYTES

    return Case(name, source, holds(f"at most {_MOST_GROWTH} times its weights", stays_small))


def _stored(model: ModelProto) -> int:
    return sum(it.ByteSize() for it in all_tensors(model))


def _added(name: str, nodes: str, **constants: Any) -> Case:
    """The nodes make `t` of constants, and an input is added to it."""
    return _case(name, f"(float[{_SIDE},1] x) => (y) {{ {nodes}  y = Add(x, t) }}", **constants)


def _tied(name: str, rows: int, second_use: str, **constants: Any) -> Case:
    """The embedding is also the last layer's weight."""
    text = f"(int64[3] i) => (y) {{ e = Gather(w, i)  h = Tanh(e)  {second_use} }}"
    return _case(name, text, w=weights(rows, 16), **constants)


_SQUARE = [_SIDE, _SIDE]
_TRANSPOSED = "t = Transpose(w)  y = MatMul(h, t)"

CASES = [
    _added("tile", "t = Tile(w, n)", w=weights(2, 2), n=[_SIDE // 2] * 2),
    _added("expand", "e = Expand(w, s)  t = Trilu(e)", w=weights(_SIDE), s=_SQUARE),
    _added("filled", "o = ConstantOfShape<value=float[1] {2}>(s)  t = Trilu(o)", s=_SQUARE),
    _added("range", "r = Range(a, b, c)  t = Reshape(r, s)", a=0.0, b=1.0, c=2**-16, s=_SQUARE),
    _added("outer_sum", "t = Sub(a, b)", a=weights(_SIDE, 1), b=weights(_SIDE)),
    _added("low_rank_product", "t = MatMul(a, b)", a=weights(_SIDE, 2), b=weights(2, _SIDE)),
    _added("one_hot", "t = OneHot(i, n, v)", i=np.arange(_SIDE), n=_SIDE, v=[0.5, 2.0]),
    _added("pad", "t = Pad(w, p)", w=weights(2, 2), p=[0, 0, _SIDE - 2, _SIDE - 2]),
    _added("resize", 't = Resize(w, "", "", s)', w=weights(2, 2), s=_SQUARE),
    _added("lookup", "t = Gather(w, i)", w=weights(2, _SIDE), i=np.arange(_SIDE) % 2),
    _added("float16_weight", "t = Cast<to=1>(w)", w=weights(*_SQUARE, dtype=np.float16)),
    _added("int8_weight", "t = DequantizeLinear(w, s)", w=weights(*_SQUARE, dtype=np.int8), s=0.1),
    _added(
        "int8_weight_scaled_by_hand",
        "f = Cast<to=1>(w)  t = Mul(f, s)",
        w=weights(*_SQUARE, dtype=np.int8),
        s=0.1,
    ),
    _tied("tied_small_weight_transposed", 64, _TRANSPOSED),
    _tied("tied_large_weight_transposed", 2048, _TRANSPOSED),
    _tied("tied_weight_scaled", 256, "t = Mul(w, c)  y = Gemm<transB=1>(h, t)", c=0.25),
    _tied("tied_weight_reshaped", 256, "t = Reshape(w, s)  y = MatMul(h, t)", s=[16, -1]),
]


def draw(random: Random) -> ModelProto:
    return random.choice(CASES).model()
