"""Operators that move values and compute nothing."""

import torch
from torch import Tensor

from .module import AfterConv, AfterStridedConv, Constants, Outputs, module, size


@module("test_case_03")
class SplitAndConcat(AfterConv):
    channels: int = size(4, among=range(3, 7))
    head: int = size(1, among=(1, 2))
    conv_weight: float = 1.0
    offset: float = 1.0

    def forward(self, x: Tensor) -> Outputs:
        head, rest = self.conv(x).split([self.head, self.channels - self.head], dim=1)
        return (torch.cat((head, rest + self.offset), dim=1),)


@module("test_case_11")
class Transposed(AfterConv):
    def forward(self, x: Tensor) -> Outputs:
        return (self.conv(x).transpose(3, 2),)


@module("test_case_13")
class ChainsOfReshapes(AfterConv):
    batch: int = size(1, among=(1,))
    offsets: Constants = (128.0, 127.0, 126.0, 125.0, 124.0)

    def forward(self, x: Tensor) -> Outputs:
        _, channels, height, width = shape = self.input_shape()
        x = self.conv(x)
        y = (x + self.offsets[0]).reshape(1, height, channels, width).reshape(shape)
        y1, y2 = y + self.offsets[1], y + self.offsets[2]
        z = (x + self.offsets[3]).squeeze(0).reshape(channels, height, width)
        x = (x + self.offsets[4]).reshape(1, channels * height * width).flatten(1)
        return x, y1, y2, z


@module("test_case_21")
class ViewByOwnSize(AfterStridedConv):
    def build(self) -> None:
        super().build()
        self.linear = self.make.linear(self.features, self.features)

    def forward(self, x: Tensor) -> Outputs:
        x = self.conv(x)
        return (self.linear(x.view(x.size(0), -1)),)


@module("test_case_23")
class ReshapeToMatrix(AfterStridedConv):
    outputs: int = size(10, among=range(3, 9))

    def build(self) -> None:
        super().build()
        self.linear = self.make.linear(self.features, self.outputs)

    def forward(self, x: Tensor) -> Outputs:
        return (self.linear(self.conv(x).reshape(self.batch, self.features)),)


@module("test_case_22")
class Splits(ReshapeToMatrix):
    channels: int = size(3, among=range(3, 6))
    chunk: int = size(2, among=(1, 2))

    def forward(self, x: Tensor) -> Outputs:
        x = self.conv(x)
        return *x.split(self.chunk, dim=1), *self.linear(x.flatten(1)).split(self.chunk, dim=1)


@module("test_case_24")
class SqueezeAndUnsqueeze(AfterStridedConv):
    def forward(self, x: Tensor) -> Outputs:
        x = self.conv(x).reshape(self.batch, 1, self.columns, self.channels * self.rows)
        raised = x.unsqueeze(1)
        return x.squeeze(), raised


@module("test_case_29")
class Gathers(AfterStridedConv):
    channels: int = size(3, among=range(3, 6))
    first: int = size(1, among=(0, 1, -2))
    second: int = size(2, among=(2, -1))

    def forward(self, x: Tensor) -> Outputs:
        x = self.conv(x)
        return x[0, self.first], x[0, self.second]
