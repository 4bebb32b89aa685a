"""Models of images."""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from .attention import HEAD, HEADS, join_heads, split_heads
from .exporting import WIDTH, Dims, Module

_CHANNELS, _BINS, _CLASSES, _PATCH = 8, 4, 3, 4


class VisionTransformer(Module):
    inputs: ClassVar[dict[str, Dims]] = {"image": ("batch", 3, 3 * _PATCH, 2 * _PATCH)}
    outputs = ("logits",)

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, _PATCH, _PATCH)
        self.token = nn.Parameter(torch.empty(1, 1, WIDTH))
        self.positions = nn.Parameter(torch.empty(1, 1 + 3 * 2, WIDTH))
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH, eps=1e-6) for _ in range(3))
        self.packed, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.layer_scale = nn.Parameter(torch.empty(WIDTH))
        self.feed_forward = nn.Sequential(nn.Linear(WIDTH, 24), nn.GELU(), nn.Linear(24, WIDTH))
        self.head = nn.Linear(WIDTH, _CLASSES)

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        batch, patches = image.shape[0], self.patches(image).flatten(2).transpose(1, 2)
        x = torch.cat([self.token.expand(batch, -1, -1), patches], 1) + self.positions
        packed = self.packed(self.norms[0](x)).reshape(batch, -1, 3, HEADS, HEAD)
        mixed = functional.scaled_dot_product_attention(*packed.permute(2, 0, 3, 1, 4).unbind(0))
        x = x + self.out(join_heads(mixed)) * self.layer_scale
        x = x + self.feed_forward(self.norms[1](x))
        return (self.head(self.norms[2](x)[:, 0]),)


def _convolution(inputs: int, kernel: int, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, _CHANNELS, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(_CHANNELS), nn.SiLU())


class DetectorHead(Module):
    """As YOLO's: two levels of a pyramid, anchors from their sizes, and sides as distributions."""

    inputs: ClassVar[dict[str, Dims]] = {"features": ("batch", 4, "height", "width")}
    outputs = ("detections", "best_class")

    def __init__(self) -> None:
        super().__init__()
        self.down, self.pooled = _convolution(4, 3, stride=2), _convolution(2 * _CHANNELS, 1)
        self.merged = _convolution(_CHANNELS + 4, 1)
        self.heads = nn.ModuleList(nn.Conv2d(_CHANNELS, 4 * _BINS + _CLASSES, 1) for _ in range(2))
        self.bins = torch.arange(float(_BINS)).view(1, _BINS, 1, 1)

    def forward(self, features: Tensor) -> tuple[Tensor, ...]:
        coarse = self.down(features)
        coarse = self.pooled(torch.cat([coarse, functional.max_pool2d(coarse, 5, 1, 2)], 1))
        enlarged = functional.interpolate(coarse, size=features.shape[2:])
        levels = self.merged(torch.cat([enlarged, features], 1)), coarse
        raw = [head(it).flatten(2) for head, it in zip(self.heads, levels, strict=True)]
        sides, scores = torch.split(torch.cat(raw, 2), [4 * _BINS, _CLASSES], 1)
        shares = sides.view(features.shape[0], 4, _BINS, -1).transpose(1, 2).softmax(1)
        before, behind = functional.conv2d(shares, self.bins).squeeze(1).chunk(2, 1)
        grids = [_anchors(it, stride) for it, stride in zip(levels, (8.0, 16.0), strict=True)]
        centres, strides = torch.split(torch.cat(grids, 1), [2, 1])
        boxes = torch.cat([centres + (behind - before) / 2, before + behind], 1) * strides
        return torch.cat([boxes, scores.sigmoid()], 1), scores.argmax(1)


def _anchors(level: Tensor, stride: float) -> Tensor:
    rows, columns = torch.meshgrid(
        [torch.arange(it) + 0.5 for it in level.shape[2:]], indexing="ij"
    )
    return torch.stack([columns, rows, torch.full_like(rows, stride)]).flatten(1)


class DiffusionBlock(Module):
    """Of a U-Net: a residual block that the time step modulates, and attention to a prompt."""

    inputs: ClassVar[dict[str, Dims]] = {
        "sample": ("batch", _CHANNELS, "height", "width"),
        "time": ("batch",),
        "prompt": ("batch", "tokens", 6),
    }
    outputs = ("noise",)

    def __init__(self) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.GroupNorm(2, _CHANNELS) for _ in range(3))
        self.convs = nn.ModuleList(nn.Conv2d(_CHANNELS, _CHANNELS, 3, padding=1) for _ in range(2))
        self.modulation = nn.Sequential(nn.Linear(8, 8), nn.SiLU(), nn.Linear(8, 2 * _CHANNELS))
        self.query, self.out = nn.Linear(_CHANNELS, 8, bias=False), nn.Linear(8, 2 * _CHANNELS)
        self.key, self.value = (nn.Linear(6, 8, bias=False) for _ in range(2))
        self.last = nn.Conv2d(_CHANNELS, 2, 3)

    def forward(self, sample: Tensor, time: Tensor, prompt: Tensor) -> tuple[Tensor, ...]:
        angles = time[:, None] * torch.exp(-torch.arange(4.0))[None]
        embedded = self.modulation(torch.cat([angles.cos(), angles.sin()], -1))
        scale, shift = embedded[:, :, None, None].chunk(2, 1)
        x = self.convs[0](functional.silu(self.norms[0](sample)))
        x = self.convs[1](functional.silu(self.norms[1](x) * (1 + scale) + shift))
        x = (sample + x) / 1.0

        pixels = self.norms[2](x).flatten(2).transpose(1, 2)
        query = split_heads(self.query(pixels))
        key, value = split_heads(self.key(prompt)), split_heads(self.value(prompt))
        mixed = join_heads(functional.scaled_dot_product_attention(query, key, value))
        linear, gate = self.out(mixed).chunk(2, -1)
        x = x + (linear * functional.gelu(gate)).transpose(1, 2).reshape(x.shape)
        enlarged = functional.interpolate(x, scale_factor=2.0)
        return (self.last(functional.pad(enlarged, (1, 1, 1, 1))),)
