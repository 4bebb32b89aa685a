"""Elementwise arithmetic, casts and means."""

from typing import ClassVar

import torch
from torch import Tensor

from .module import AfterConv, AfterStridedConv, Constants, Outputs, module, size


@module("test_case_10")
class MulsAndAdds(AfterConv):
    offset: float = 128.0
    factor: float = 0.2
    scales: Constants = (1.0, 2.0, 3.0)
    offsets1: Constants = (1.0, 2.0, 3.0)
    offsets2: Constants = (4.0, 5.0, 6.0)
    offsets3: Constants = (1.0, 2.0, 3.0)
    offsets4: Constants = (1.0, 2.0, 3.0)
    offsets5: Constants = (4.0, 5.0, 6.0)

    def forward(self, x: Tensor) -> Outputs:
        x = x + self.offset
        y = self.conv(x) + self.per_channel(self.offsets1) + self.per_channel(self.offsets2)
        z = x * self.per_channel(self.scales) + self.per_channel(self.offsets3)
        x = x * self.factor + self.per_channel(self.offsets4) + self.per_channel(self.offsets5)
        return x, y, z


@module("test_case_12")
class Casts(AfterConv):
    offsets: Constants = (128.0, 128.0)

    def forward(self, x: Tensor) -> Outputs:
        x = self.conv(x)
        integers = (x + self.offsets[0]).type(torch.float32).type(torch.int64)
        return x.type(torch.int64).type(torch.float32) + self.offsets[1], integers


@module("test_case_17")
class ChainsOfMeans(AfterConv):
    offsets: Constants = (111.0, 128.0)

    def forward(self, x: Tensor) -> Outputs:
        x = self.conv(x)
        kept = x.mean(3, keepdim=True).mean(2, keepdim=True).mean(1, keepdim=True)
        by_channel = x.mean(3).mean(2)
        shifted = by_channel + self.offsets[0]
        return by_channel.mean(1) + self.offsets[1], kept, by_channel, shifted


@module("test_case_20")
class FourOperations(AfterConv):
    operands: Constants = (128.0, 128.0, 128.0, 128.0)

    def forward(self, x: Tensor) -> Outputs:
        x = self.conv(x)
        factor, addend, divisor, subtrahend = self.operands
        return x * factor, x + addend, x / divisor, x - subtrahend


@module("test_case_28")
class SpatialMeans(AfterConv):
    offset: float = 128.0

    def forward(self, x: Tensor) -> Outputs:
        x = self.conv(x)
        channels_last = x.permute(0, 2, 3, 1).mean((1, 2))
        return x.mean((2, 3)) + self.offset, channels_last


@module("test_case_30")
class Differences(AfterStridedConv):
    outputs: int = size(90, small=7)
    before: Constants = (0.1, 0.2, 0.1, 0.2)
    after: Constants = (0.1, 0.2, 0.1, 0.2)

    def build(self) -> None:
        super().build()
        self.linear = self.make.linear(self.columns, self.outputs, as_matmul=True)

    def combine(self, first: Tensor, second: Tensor) -> Tensor:
        return second - first

    def forward(self, x: Tensor) -> Outputs:
        x = self.conv(x)
        z = self.combine(x + self.before[0], x + self.before[1])
        y = self.linear(x)
        y = self.combine(y + self.before[2], y + self.before[3])
        return y + self.after[0], y + self.after[1], z + self.after[2], z + self.after[3]


@module("test_case_31")
class Quotients(Differences):
    def combine(self, first: Tensor, second: Tensor) -> Tensor:
        return second / first


@module("test_case_32")
class QuotientsOfDynamicShape(Quotients):
    dynamic_axes: ClassVar[dict[int, str]] = {0: "batch", 2: "width"}

    def build(self) -> None:
        super().build()
        # Never called. It only counts in the number that torch gives the outputs' free dimension.
        self.spare = self.make.linear(1, 1)
