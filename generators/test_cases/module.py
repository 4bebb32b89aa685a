"""What the modules share: sizes and constants as dataclass fields, and a register by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar, dataclass_transform

import numpy as np
import torch
from torch import Tensor, nn

from .layers import Layers

Outputs = tuple[Tensor, ...]
Constants = tuple[float, ...]
MODULES: dict[str, type["Module"]] = {}
_Class = TypeVar("_Class", bound=type["Module"])


def size(default: int, *, small: int | None = None, among: Sequence[int] = range(1, 7)) -> Any:
    """An integer field: `small` is its value in the variants, and hypothesis draws `among`."""
    return field(default=default, metadata={"small": small or default, "among": among})


@dataclass(eq=False, kw_only=True)
class Module(nn.Module):
    """Every field of floats is a constant, which the variants and hypothesis replace."""

    dynamic_axes: ClassVar[dict[int, str]] = {}
    weights_are_inputs: ClassVar[bool] = True

    seed: int = 0
    distinct: bool = False  # whether the values within each weight differ in size and sign
    batch: int = size(1, among=(1, 2, 3))

    def __post_init__(self) -> None:
        super().__init__()
        self.make = Layers(self.seed, self.distinct)
        self.build()

    def build(self) -> None:
        """Create the layers."""

    def input_shape(self) -> tuple[int, ...]:
        raise NotImplementedError


@dataclass_transform(eq_default=False, kw_only_default=True)
def module(name: str | None = None) -> Callable[[_Class], _Class]:
    """Make the class a dataclass and, given a name, the module of that TestCase."""

    def register(cls: _Class) -> _Class:
        dataclass(eq=False, kw_only=True)(cls)
        if name:
            MODULES[name] = cls
        return cls

    return register


@module()
class OnVector(Module):
    width: int = size(10)

    def input_shape(self) -> tuple[int, ...]:
        return self.batch, self.width


@module()
class OnImage(Module):
    channels: int = size(3, among=range(1, 5))
    height: int = size(600, small=6)
    width: int = size(400, small=4)

    def input_shape(self) -> tuple[int, ...]:
        return self.batch, self.channels, self.height, self.width

    def per_channel(self, values: Constants) -> Tensor:
        return torch.tensor(np.resize(values, (1, self.channels, 1, 1)), dtype=torch.float32)


@module()
class AfterConv(OnImage):
    """Starts with `conv`, a depthwise 1×1 convolution."""

    conv_weight: float = 2.0
    conv_bias: float = 128.0

    def build(self) -> None:
        self.conv = self.make.depthwise(self.channels, self.conv_weight, self.conv_bias)


@module()
class AfterStridedConv(AfterConv):
    height: int = size(600, small=8, among=range(1, 9))
    width: int = size(400, small=10, among=range(1, 9))
    stride: int = size(20, small=2, among=(1, 2, 3))

    def build(self) -> None:
        super().build()
        self.conv.stride = (self.stride, self.stride)
        self.rows, self.columns = (
            strided(self.height, self.stride),
            strided(self.width, self.stride),
        )
        self.features = self.channels * self.rows * self.columns


def strided(length: int, stride: int) -> int:
    """What a kernel of size 1 leaves of an axis."""
    return (length - 1) // stride + 1
