"""Expand before operators that broadcast anyway, with the shape constants that it brings."""

import torch
from torch import Tensor

from .gemms import GemmsWithBatchNorms
from .module import Constants, OnVector, Outputs, module, size


@module()
class Expanding(OnVector):
    width: int = size(10, among=(2, 4, 6))
    factor: float = 0.7

    def expanded(self, x: Tensor) -> Tensor:
        return x.expand(1, 1, self.batch, self.width)

    def halved(self, x: Tensor) -> Tensor:
        return x.reshape(self.batch, 2, self.width // 2, 1)

    def scaled(self, x: Tensor) -> Tensor:
        return self.halved(self.expanded(self.expanded(x) * torch.tensor([[[[self.factor]]]])))


@module("test_case_15")
class ExpandsBeforeBroadcast(GemmsWithBatchNorms, Expanding):
    width: int = size(10, among=(2, 4, 6))
    offset: float = 129.0

    def forward(self, x: Tensor) -> Outputs:
        (x,) = super().forward(x)
        return (self.scaled(x) + self.offset,)


@module("test_case_18")
class ExpandsInThreeBranches(GemmsWithBatchNorms, Expanding):
    width: int = size(10, among=(2, 4, 6))
    offsets: Constants = (128.0, 127.0, 126.0, 125.0, 124.0)

    def forward(self, x: Tensor) -> Outputs:
        (x,) = super().forward(x)
        y, z = x + self.offsets[0], x + self.offsets[1]
        x = self.scaled(x) + self.offsets[2]
        shifted_y = y + self.offsets[3]
        y = self.expanded(y) * shifted_y
        shifted_z = z + self.offsets[4]
        z = self.expanded(z)
        halves = self.halved(z)
        return x, y, z * shifted_z, halves


@module("test_case_19")
class ExpandsAmongMuls(Expanding):
    factors: Constants = (128.0, 128.0, 128.0)

    def build(self) -> None:
        self.linear = self.make.linear(self.width, self.width)

    def forward(self, x: Tensor) -> Outputs:
        x = self.linear(x)
        y = x * self.factors[0]
        return self.scaled(x) * self.factors[1], y * (y * self.factors[2]), y
