"""What the transformers share."""

import torch
from torch import Tensor

HEADS, HEAD = 4, 4


def split_heads(x: Tensor) -> Tensor:
    return x.view(*x.shape[:-1], -1, HEAD).transpose(1, 2)


def join_heads(x: Tensor) -> Tensor:
    return x.transpose(1, 2).reshape(x.shape[0], x.shape[2], -1)


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
    """Spelled out, as a model's eager attention is."""
    scores: Tensor = query @ key.transpose(2, 3) * HEAD**-0.5 + bias
    return scores.softmax(-1) @ value


def as_bias(visible: Tensor) -> Tensor:
    return torch.zeros(visible.shape).masked_fill(~visible, torch.finfo(torch.float32).min)
