"""torch layers whose weights come from numpy's frozen random stream, not from torch's."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from onnx_conformance.goldens import Seeded

_DRAWS_A_MODULE = 100


class Layers:
    def __init__(self, seed: int, distinct: bool) -> None:
        self._first_seed = seed * _DRAWS_A_MODULE
        self._distinct = distinct
        self.draws: list[tuple[Seeded, NDArray[np.float32]]] = []

    def filled(self, value: float, *shape: int) -> Tensor:
        """All `value`, or where weights are distinct, 0.5 to 1.5 times it with either sign."""
        if not self._distinct:
            return torch.full(shape, float(value))
        spread = self._uniform(-1.0, 1.0, *shape)
        return value * (spread + 0.5 * spread.sign())

    def linear(self, inputs: int, outputs: int, *, as_matmul: bool = False) -> nn.Linear:
        """`as_matmul` draws the weight in the layout that the export of a MatMul gives it."""
        layer = nn.Linear(inputs, outputs, device="meta")
        low = -1.0 if self._distinct else 0.0
        if as_matmul:
            layer.weight = nn.Parameter(self._uniform(low, 1.0, inputs, outputs).T)
        else:
            layer.weight = nn.Parameter(self._uniform(low, 1.0, outputs, inputs))
        layer.bias = self._by_fan_in(inputs, outputs)
        return layer

    def conv(self, inputs: int, outputs: int, kernel: int = 1, **options: Any) -> nn.Conv2d:
        layer = nn.Conv2d(inputs, outputs, kernel, device="meta", **options)
        fan_in = layer.weight[0].numel()
        layer.weight = self._by_fan_in(fan_in, *layer.weight.shape)
        layer.bias = self._by_fan_in(fan_in, outputs)
        return layer

    def depthwise(self, channels: int, weight: float, bias: float) -> nn.Conv2d:
        layer = nn.Conv2d(channels, channels, 1, groups=channels, device="meta")
        layer.weight = nn.Parameter(self.filled(weight, channels, 1, 1, 1))
        layer.bias = nn.Parameter(self.filled(bias, channels))
        return layer

    def batchnorm(self, width: int, statistics: tuple[float, ...]) -> nn.BatchNorm1d:
        """`statistics` are the scale, bias, mean and variance."""
        scale, bias, mean, variance = (self.filled(value, width) for value in statistics)
        if self._distinct:  # small variances, or a wrong epsilon would stay hidden
            variance *= torch.tensor([10.0 ** -(channel % 5) for channel in range(width)])
        layer = nn.BatchNorm1d(width)
        layer.weight, layer.bias = nn.Parameter(scale), nn.Parameter(bias)
        layer.running_mean, layer.running_var = mean, variance.abs()
        return layer

    def _by_fan_in(self, fan_in: int, *shape: int) -> nn.Parameter:
        """The range of torch's own initialization."""
        bound = round(float(fan_in**-0.5), 4)
        return nn.Parameter(self._uniform(-bound, bound, *shape))

    def _uniform(self, low: float, high: float, *shape: int) -> Tensor:
        seeded = Seeded(self._first_seed + len(self.draws), low, high)
        values = seeded.draw(shape)
        self.draws.append((seeded, values))
        return torch.from_numpy(values)
