"""What an argument means where it is left out, for those whose schema says so only in prose."""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto

from onnx_conformance.cases import Rejected
from onnx_conformance.cases.arguments import Arguments

Implied = Callable[[Arguments], Any]


def implied_value(arguments: Arguments, name: str) -> Any:
    """None where nothing is implied, or where the shape that would tell is not known."""
    implied = _IMPLIED.get(f"{arguments.node.op_type}.{name}") or _IMPLIED.get(name)
    try:
        return implied(arguments) if implied else None
    except (Rejected, IndexError):
        return None


def _per_spatial_axis(value: int, times: int = 1) -> Implied:
    return lambda a: [value] * times * (len(a.shape) - 2) or None


def _static_shape(a: Arguments, name: str) -> tuple[int, ...]:
    if not a.draft.is_static(name):
        raise Rejected(f"{name} has a size that is not fixed")
    return a.draft.shape_of(name)


def _weight(a: Arguments) -> tuple[int, ...]:
    return _static_shape(a, a.node.input[a.position("w") or 1])


def _for_each_start(a: Arguments, values: Callable[[int], Any]) -> Any:
    if a.is_attribute("starts"):
        return values(len(a["starts"]))
    starts = a.node.input[1]
    return np.array(values(_static_shape(a, starts)[0]), a.draft.dtype(starts))


def _every_axis(a: Arguments) -> list[int] | None:
    return None if a["noop_with_empty_axes"] else list(range(len(a.shape))) or None


def _axes_of_one(a: Arguments) -> list[int] | None:
    return [at for at, size in enumerate(_static_shape(a, a.node.input[0])) if size == 1] or None


def _parts(a: Arguments) -> list[int] | None:
    sizes = [_static_shape(a, it)[a["axis"] or 0] for it in a.node.output]
    return None if a["num_outputs"] else sizes


def _zeros(shape: Callable[[Arguments], Any]) -> Implied:
    return lambda a: np.zeros(shape(a), a.draft.dtype(a.node.output[0]))


def _end_of_type(end: int) -> Implied:
    def implied(a: Arguments) -> Any:
        dtype: Any = a.draft.dtype(a.node.input[0])
        limits: Any = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
        return np.array((limits.min, limits.max)[end], dtype)

    return implied


def _zero_point(of: Callable[[Arguments], str]) -> Implied:
    return lambda a: np.zeros(_static_shape(a, a.node.input[1]), a.draft.dtype(of(a)))


def _zero_like_input(position: int) -> Implied:
    return lambda a: np.zeros((), a.draft.dtype(a.node.input[position]))


def _result_type(a: Arguments) -> int | None:
    return a.draft.element(a.node.output[0]) or None


_IMPLIED: dict[str, Implied] = {
    "strides": _per_spatial_axis(1),
    "dilations": _per_spatial_axis(1),
    "output_padding": _per_spatial_axis(0),
    "pads": lambda a: None if a["auto_pad"] not in (None, "NOTSET") else [0] * 2 * len(a.shape[2:]),
    "kernel_shape": lambda a: list(_weight(a)[2:]),
    "perm": lambda a: list(range(len(a.shape)))[::-1] or None,
    "axes": _every_axis,
    "Squeeze.axes": _axes_of_one,
    "Slice.axes": lambda a: _for_each_start(a, lambda count: list(range(count))),
    "Slice.steps": lambda a: _for_each_start(a, lambda count: [1] * count),
    "Shape.end": lambda a: len(a.shape),
    "Split.split": _parts,
    "Trilu.k": lambda a: np.array(0, np.int64),
    "Pad.constant_value": _zero_like_input(0),
    "Resize.roi": lambda a: np.zeros(0, np.float32),
    "Clip.min": _end_of_type(0),
    "Clip.max": _end_of_type(1),
    "Dropout.ratio": lambda a: np.array(0.5, np.float32),
    "Dropout.training_mode": lambda a: np.array(False),
    "ConstantOfShape.value": _zeros(lambda a: 1),
    "Conv.B": _zeros(lambda a: _weight(a)[0]),
    "ConvTranspose.B": _zeros(lambda a: _weight(a)[1] * (a["group"] or 1)),
    "Gemm.C": _zeros(lambda a: 1),
    "LayerNormalization.B": _zeros(_weight),
    "QuantizeLinear.y_zero_point": _zero_point(lambda a: a.node.output[0]),
    "DequantizeLinear.x_zero_point": _zero_point(lambda a: a.node.input[0]),
    "x_zero_point": _zero_like_input(0),
    "a_zero_point": _zero_like_input(0),
    "w_zero_point": _zero_like_input(1),
    "b_zero_point": _zero_like_input(1),
    # These repeat what a type says already.
    "output_dtype": _result_type,
    "dtype": _result_type,
    "precision": lambda a: a.draft.element(a.node.input[1]) or None,
    "softmax_precision": lambda a: TensorProto.FLOAT,
    "Attention.scale": lambda a: _static_shape(a, a.node.input[0])[3] ** -0.5,
    "RotaryEmbedding.rotary_embedding_dim": lambda a: _static_shape(a, a.node.input[0])[3],
}
