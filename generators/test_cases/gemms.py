"""Matrix products, and what can be fused into them."""

from torch import Tensor

from .module import Constants, OnVector, Outputs, module, size


@module("test_case_01")
class TwoGemms(OnVector):
    hidden: int = size(10)

    def build(self) -> None:
        self.linear1 = self.make.linear(self.width, self.hidden)
        self.linear2 = self.make.linear(self.hidden, self.width)

    def forward(self, x: Tensor) -> Outputs:
        return (self.linear2(self.linear1(x)),)


@module("test_case_02")
class GemmWithTwoReaders(TwoGemms):
    offset: float = 128.0

    def forward(self, x: Tensor) -> Outputs:
        x = self.linear1(x)
        shifted = x - self.offset
        return self.linear2(x), shifted


@module("test_case_05")
class FourGemms(TwoGemms):
    offset: float = 128.0

    def build(self) -> None:
        super().build()
        self.linear3 = self.make.linear(self.width, self.hidden)
        self.linear4 = self.make.linear(self.hidden, self.width)

    def forward(self, x: Tensor) -> Outputs:
        return (self.linear4(self.linear3(self.linear2(self.linear1(x) - self.offset))),)


@module("test_case_07")
class GemmsWithBatchNorms(TwoGemms):
    statistics1: Constants = (0.1, 0.2, 0.3, 0.4)
    statistics2: Constants = (0.5, 0.6, 0.7, 0.8)

    def build(self) -> None:
        super().build()
        self.norm1 = self.make.batchnorm(self.hidden, self.statistics1)
        self.norm2 = self.make.batchnorm(self.width, self.statistics2)

    def forward(self, x: Tensor) -> Outputs:
        return (self.norm2(self.linear2(self.norm1(self.linear1(x)))),)


@module("test_case_08")
class MatMulsWithAdds(OnVector):
    weights: Constants = (0.2, 0.2)
    biases: Constants = (128.0, 0.1)
    factors: Constants = (3.0, 4.0)

    def build(self) -> None:
        self.matrix1, self.matrix2 = (
            self.make.filled(weight, self.width, self.width) for weight in self.weights
        )
        self.bias2 = self.make.filled(self.biases[1], self.width)

    def forward(self, x: Tensor) -> Outputs:
        x = x @ self.matrix1 + self.biases[0]
        return x, x * self.factors[0], (x * self.factors[1]) @ self.matrix2 + self.bias2


@module("test_case_09")
class MatMulsOfRankFour(MatMulsWithAdds):
    def build(self) -> None:
        super().build()
        self.matrix1 = self.matrix1[None, None]

    def input_shape(self) -> tuple[int, ...]:
        return self.batch, 1, 1, self.width


@module("test_case_16")
class MatMulMulAdd(OnVector):
    columns: int = size(1)
    weight: float = 0.2
    factor: float = 0.7
    offsets: Constants = (128.0, 127.0, 126.0)

    def build(self) -> None:
        self.matrix = self.make.filled(self.weight, self.width, self.columns)

    def forward(self, x: Tensor) -> Outputs:
        x = x @ self.matrix * self.factor + self.offsets[0]
        return x + self.offsets[1], x + self.offsets[2]
