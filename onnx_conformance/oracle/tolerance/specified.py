"""Operators that onnx.reference gets wrong, written from the specification."""

from collections.abc import Callable
from functools import cache
from math import prod
from typing import Any

import numpy as np
from onnx.reference.op_run import OpRun
from onnx.reference.ops import load_op, op_conv_transpose

from onnx_conformance.oracle.execution.arrays import Array


def corrections(opset: int) -> list[type[OpRun]]:
    operators: list[type[OpRun]] = [ConvTranspose, LRN]
    if opset >= 10:
        operators.append(_saturating_quantizer(opset))
    if opset < 14:
        operators.append(BatchNormalization)
    if opset < 13:
        operators += [Softmax, LogSoftmax, Hardmax]
    return operators


@cache
def _saturating_quantizer(opset: int) -> type[OpRun]:
    """The reference's own wraps around, since it passes through int32 before it saturates."""

    class QuantizeLinear(load_op("", "QuantizeLinear", opset)):  # type: ignore[misc]
        def _run(self, x: Array, scale: Array, *others: Any, **attributes: Any) -> Any:
            most = 2**30 * np.abs(scale.astype(float)).min()
            return super()._run(x.clip(-most, most).astype(x.dtype), scale, *others, **attributes)

    return QuantizeLinear


class _OnFlattenedRows(OpRun):
    """Before opset 13, these work on all axes from `axis` on."""

    def _run(self, *inputs: Array, **_: Any) -> tuple[Array]:
        x = inputs[0]
        axis = next((it.i for it in self.onnx_node.attribute if it.name == "axis"), 1)
        rows = x.reshape(prod(x.shape[:axis]), -1)
        return (self.on_rows(rows).reshape(x.shape).astype(x.dtype),)

    def on_rows(self, rows: Array) -> Array:
        raise NotImplementedError


class LogSoftmax(_OnFlattenedRows):
    def on_rows(self, rows: Array) -> Array:
        return np.asarray(rows - np.logaddexp.reduce(rows, axis=1, keepdims=True))


class Softmax(LogSoftmax):
    def on_rows(self, rows: Array) -> Array:
        return np.asarray(np.exp(super().on_rows(rows)))


class Hardmax(_OnFlattenedRows):
    def on_rows(self, rows: Array) -> Array:
        return np.asarray(np.eye(rows.shape[1])[rows.argmax(axis=1)])


class BatchNormalization(OpRun):
    """Before opset 14, a node trains only if it has several outputs. Only the first is computed."""

    def _run(self, *inputs: Array, **attributes: Any) -> tuple[Array, ...]:
        x, *channels = inputs
        scale, bias, mean, variance = (it.reshape(-1, *[1] * (x.ndim - 2)) for it in channels)
        statistics = len(self.onnx_node.output) - 1
        if statistics:
            others = (0, *range(2, x.ndim))
            mean, variance = x.mean(others, keepdims=True), x.var(others, keepdims=True)
        y = scale * (x - mean) / np.sqrt(variance + attributes["epsilon"]) + bias
        return (y.astype(x.dtype), *[channels[2]] * statistics)


class LRN(OpRun):
    def _run(self, *inputs: Array, **attributes: Any) -> tuple[Array]:
        x, size = inputs[0].astype(np.float64), attributes["size"]
        windows = (
            x[:, max(at - (size - 1) // 2, 0) : at + size // 2 + 1] for at in range(x.shape[1])
        )
        squares = np.stack([np.square(it).sum(1) for it in windows], 1)
        scale = (attributes["bias"] + attributes["alpha"] / size * squares) ** attributes["beta"]
        return ((x / scale).astype(inputs[0].dtype),)


class ConvTranspose(op_conv_transpose.ConvTranspose):
    """Each group is a ConvTranspose of its own."""

    def _run(self, *inputs: Any, **attributes: Any) -> tuple[Array]:
        x, *weights = (it for it in inputs if it is not None)
        groups = attributes["group"]
        one_group: Callable[..., tuple[Array]] = super()._run
        parts = zip(np.split(x, groups, 1), *(np.split(it, groups) for it in weights), strict=True)
        results = [one_group(*part, **attributes | {"group": 1})[0] for part in parts]
        return (np.concatenate(results, 1),)
