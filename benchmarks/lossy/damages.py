"""Copies of a converted model, each with one of the slips that converters make."""

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from random import Random
from typing import Any

import numpy as np
from onnx import ModelProto, numpy_helper

from onnx_conformance.oracle.execution.arrays import Array, limits_of

_WEIGHT, _BIAS = r"w\d", r"b\d|ConvBnFusion_BN_B_b\d"


def _shifted(values: Array) -> Array:
    by = 3 if "4" in values.dtype.name else 12
    wide = values.astype(np.int32)
    return np.where(wide + by > limits_of(values.dtype).max, wide - by, wide + by)


def _swapped_nibbles(values: Array) -> Array:
    if "4" in values.dtype.name:
        return values.reshape(-1, 2)[:, ::-1].reshape(values.shape)
    return (values << 4) | (values >> 4)


# The initializers that each damage fits, and what it does to one.
_DAMAGES: dict[str, tuple[str, Callable[[Array], Any]]] = {
    "weight scale doubled": (rf".*{_WEIGHT}\w*_scales?", lambda it: it * 2),
    "weight scale off by a quarter": (rf".*{_WEIGHT}\w*_scales?", lambda it: it * 1.25),
    "scales along the wrong axis": (rf".*{_WEIGHT}\w*_scales?", lambda it: it.ravel()[::-1]),
    "weight zero point": (rf".*{_WEIGHT}\w*_zero_points?", _shifted),
    "nibbles swapped": (rf"{_WEIGHT}\w*_Q4", _swapped_nibbles),
    "weight transposed": (rf".*{_WEIGHT}(_quantized)?", lambda it: it.T),
    "weight off by 5%": (_WEIGHT, lambda it: it * 1.05),
    "bias dropped": (rf"({_BIAS})(_quantized)?", np.zeros_like),
    "bias misscaled": (rf"({_BIAS})(_quantized)?", lambda it: it / 2),
    "activation scale halved": (r"[a-z]{1,2}_scale", lambda it: it / 2),
    "activation scale doubled": (r"[a-z]{1,2}_scale", lambda it: it * 2),
}
KINDS = list(_DAMAGES)


def damaged(model: ModelProto, seed: int) -> Iterator[tuple[str, ModelProto]]:
    for kind, (pattern, damage) in _DAMAGES.items():
        read = {name for node in model.graph.node for name in node.input}
        tensors = enumerate(model.graph.initializer)
        places = [at for at, it in tensors if it.name in read and re.fullmatch(pattern, it.name)]
        if not places:
            continue
        copy = deepcopy(model)
        tensor = copy.graph.initializer[Random(f"{seed}/{kind}").choice(places)]
        old = numpy_helper.to_array(tensor)
        new = np.asarray(damage(old)).astype(old.dtype).reshape(old.shape)
        if not np.array_equal(old, new):
            tensor.CopyFrom(numpy_helper.from_array(new, tensor.name))
            yield kind, copy
