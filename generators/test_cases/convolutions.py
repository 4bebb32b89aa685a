"""Convolutions and pools."""

from torch import Tensor
from torch.nn.functional import avg_pool2d, hardtanh, max_pool2d

from .module import AfterConv, Constants, OnImage, Outputs, module, size, strided


@module("test_case_00")
class DepthwiseConv(AfterConv):
    channels: int = size(4)
    conv_weight: float = 1.0

    def forward(self, x: Tensor) -> Outputs:
        return (self.conv(x),)


@module("test_case_04")
class TwinConvs(AfterConv):
    def build(self) -> None:
        super().build()
        self.twin = self.make.depthwise(self.channels, self.conv_weight, self.conv_bias)

    def forward(self, x: Tensor) -> Outputs:
        x = self.conv(x)
        return self.twin(x), self.twin(x)


@module("test_case_06")
class ConvWithAdds(AfterConv):
    offsets1: Constants = (1.0, 2.0, 3.0)
    offsets2: Constants = (4.0, 5.0, 6.0)

    def forward(self, x: Tensor) -> Outputs:
        return (self.conv(x) + self.per_channel(self.offsets1) + self.per_channel(self.offsets2),)


@module("test_case_14")
class PoolsOfOnePixel(AfterConv):
    offsets: Constants = (128.0, 128.0, 128.0)

    def forward(self, x: Tensor) -> Outputs:
        x = self.conv(x) + self.offsets[0]
        largest, mean = max_pool2d(x, 1, stride=1), avg_pool2d(x, 1, stride=1)
        return largest + self.offsets[1], mean + self.offsets[2]


@module("test_case_25")
class PoolOverTheWholeMap(OnImage):
    height: int = size(600, small=14, among=range(9, 15))
    width: int = size(400, small=12, among=range(9, 15))
    stride: int = size(20, small=2, among=(1, 2))
    window: int = size(5, among=range(1, 6))

    def build(self) -> None:
        self.conv = self.make.conv(self.channels, self.channels, stride=self.stride)

    def forward(self, x: Tensor) -> Outputs:
        x = self.conv(x)
        whole = strided(self.height, self.stride), strided(self.width, self.stride)
        return avg_pool2d(x, self.window, stride=1), avg_pool2d(x, whole, stride=1)


@module()
class ConvBeforeTwoPools(OnImage):
    window1: int = size(5, among=range(3, 6))
    window2: int = size(2, among=(1, 2))

    def pooled(self, x: Tensor) -> Outputs:
        return avg_pool2d(x, self.window1, stride=1), avg_pool2d(x, self.window2, stride=1)


@module("test_case_26")
class DilatedConv(ConvBeforeTwoPools):
    height: int = size(600, small=19, among=range(17, 21))
    width: int = size(400, small=18, among=range(17, 21))
    kernel: int = size(5, among=range(2, 6))
    dilation: int = size(3, among=(1, 2, 3))

    def build(self) -> None:
        channels = self.channels
        self.conv = self.make.conv(channels, channels, self.kernel, dilation=self.dilation)

    def forward(self, x: Tensor) -> Outputs:
        return self.pooled(self.conv(x))


@module("test_case_27")
class DepthwiseConvBeforePools(ConvBeforeTwoPools):
    height: int = size(600, small=7, among=range(5, 9))
    width: int = size(400, small=6, among=range(5, 9))

    def build(self) -> None:
        self.conv = self.make.conv(self.channels, self.channels, groups=self.channels)

    def forward(self, x: Tensor) -> Outputs:
        return self.pooled(self.conv(x))


@module("relu6")
class Relu6(OnImage):
    weights_are_inputs = False

    batch: int = size(16, small=2, among=(1, 2, 3))
    channels: int = size(32)
    height: int = size(300, small=6)
    width: int = size(300, small=5)
    filters: int = size(16)
    offset: float = 10.0

    def build(self) -> None:
        self.conv = self.make.conv(self.channels, self.filters)

    def forward(self, x: Tensor) -> Outputs:
        return (self.conv(hardtanh(x, 0.0, 6.0) + self.offset),)
