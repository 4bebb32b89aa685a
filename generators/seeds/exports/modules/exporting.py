"""From a torch module to a ModelProto, by the dynamo exporter in its default settings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from onnx import ModelProto
from torch import Tensor, nn

WORDS, WIDTH = 24, 16
Dims = tuple[int | str, ...]


class Module(nn.Module):
    """Its inputs are floats, but for those whose names end in `ids` or `mask`."""

    inputs: ClassVar[dict[str, Dims]]
    """A name in place of a size is a dynamic one."""
    outputs: ClassVar[tuple[str, ...]]

    def example(self, first_size: int) -> dict[str, Tensor]:
        """Each dynamic size differs, so that the exporter takes none for another."""
        random = np.random.RandomState(first_size)
        symbols = dict.fromkeys(
            it for dims in self.inputs.values() for it in dims if isinstance(it, str)
        )
        sizes = {symbol: size for size, symbol in enumerate(symbols, first_size)}
        example = {}
        for name, dims in self.inputs.items():
            shape = [sizes[it] if isinstance(it, str) else it for it in dims]
            if name.endswith(("ids", "mask")):
                high = WORDS if name.endswith("ids") else 2
                example[name] = torch.tensor(random.randint(0, high, shape), dtype=torch.int64)
            else:
                example[name] = torch.tensor(random.uniform(-1, 1, shape), dtype=torch.float32)
        return example


@dataclass(frozen=True)
class Export:
    build: Callable[[], Module]
    opset: int = 18

    def module(self) -> Module:
        """Its weights have two decimals, which keeps a pin short, and are the same everywhere."""
        module, random = self.build().eval(), np.random.RandomState(0)
        for name, tensor in module.state_dict().items():
            if tensor.is_floating_point():
                is_scale = tensor.ndim == 1 and name.endswith(("weight", "running_var"))
                values = random.uniform(*((0.5, 1.5) if is_scale else (-0.4, 0.4)), tensor.shape)
                tensor.copy_(torch.tensor(values.round(2)))
        return module

    def model(self) -> ModelProto:
        module = self.module()
        program = torch.onnx.export(
            module,
            kwargs=module.example(first_size=3),
            dynamo=True,
            opset_version=self.opset,
            output_names=module.outputs,
            dynamic_shapes={
                name: {axis: it for axis, it in enumerate(dims) if isinstance(it, str)}
                for name, dims in module.inputs.items()
            },
            verbose=False,
        )
        assert program is not None
        model: ModelProto = program.model_proto
        return model
