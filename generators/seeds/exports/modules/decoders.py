"""Language models of one layer, with a cache of keys and values."""

from collections.abc import Callable
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from .attention import HEAD, HEADS, as_bias, attend, join_heads, split_heads
from .exporting import WIDTH, WORDS, Dims, Module

_GROUPS, _HIDDEN, _EXPERTS, _LONGEST = 2, 24, 4, 32


class Gated(nn.Module):
    def __init__(self, hidden: int = _HIDDEN) -> None:
        super().__init__()
        self.gate, self.up = (nn.Linear(WIDTH, hidden, bias=False) for _ in range(2))
        self.down = nn.Linear(hidden, WIDTH, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = self.down(functional.silu(self.gate(x)) * self.up(x))
        return result


class Experts(nn.Module):
    """Each token goes to two experts, and each expert sees only its own tokens."""

    def __init__(self) -> None:
        super().__init__()
        self.router = nn.Linear(WIDTH, _EXPERTS, bias=False)
        self.experts = nn.ModuleList(Gated(hidden=8) for _ in range(_EXPERTS))

    def forward(self, x: Tensor) -> Tensor:
        tokens = x.reshape(-1, WIDTH)
        shares, chosen = self.router(tokens).softmax(-1).topk(2)
        shares = shares / shares.sum(-1, keepdim=True)
        mixed = torch.zeros_like(tokens)
        for number, expert in enumerate(self.experts):
            token, place = torch.where(chosen == number)
            mixed = mixed.index_add(0, token, expert(tokens[token]) * shares[token, place, None])
        return mixed.view(x.shape)


class Decoder(Module):
    """As LLaMA is: grouped heads, rotary positions, RMS norms, and a head tied to the embedding."""

    inputs: ClassVar[dict[str, Dims]] = {
        "input_ids": ("batch", "sequence"),
        "past_key": ("batch", _GROUPS, "past", HEAD),
        "past_value": ("batch", _GROUPS, "past", HEAD),
    }
    outputs = ("logits", "key", "value")

    def __init__(
        self, window: int = 0, is_fused: bool = False, feed_forward: Callable[[], nn.Module] = Gated
    ) -> None:
        super().__init__()
        self.window, self.is_fused = window, is_fused
        self.embedding = nn.Embedding(WORDS, WIDTH)
        self.query, self.out = (nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(2))
        self.key, self.value = (nn.Linear(WIDTH, _GROUPS * HEAD, bias=False) for _ in range(2))
        self.norms = nn.ModuleList(nn.RMSNorm(WIDTH, eps=1e-6) for _ in range(3))
        self.feed_forward = feed_forward()
        self.frequencies = 100.0 ** -(torch.arange(0, HEAD, 2) / HEAD)

    def forward(
        self, input_ids: Tensor, past_key: Tensor, past_value: Tensor
    ) -> tuple[Tensor, ...]:
        past, total = past_key.shape[2], past_key.shape[2] + input_ids.shape[1]
        positions = torch.arange(past, total)
        distance = positions[:, None] - torch.arange(total)
        visible = (distance >= 0) & (distance < self.window) if self.window else distance >= 0

        x = self.embedding(input_ids)
        normed = self.norms[0](x)
        query, key = (
            self.rotated(split_heads(it(normed)), positions) for it in (self.query, self.key)
        )
        key = torch.cat([past_key, key], 2)
        value = torch.cat([past_value, split_heads(self.value(normed))], 2)
        if self.is_fused:
            mixed = functional.scaled_dot_product_attention(
                query, key, value, visible, enable_gqa=True
            )
        else:
            mixed = attend(query, _for_each_head(key), _for_each_head(value), as_bias(visible))
        x = x + self.out(join_heads(mixed))
        x = x + self.feed_forward(self.norms[1](x))
        return functional.linear(self.norms[2](x), self.embedding.weight), key, value

    def rotated(self, x: Tensor, positions: Tensor) -> Tensor:
        half = positions[None, :, None].float() @ self.frequencies[None, None]
        angles = torch.cat([half, half], -1).unsqueeze(1)
        turned = torch.cat([-x[..., HEAD // 2 :], x[..., : HEAD // 2]], -1)
        return x * angles.cos() + turned * angles.sin()


def _for_each_head(x: Tensor) -> Tensor:
    batch, _, length, _ = x.shape
    repeated = x[:, :, None].expand(batch, _GROUPS, HEADS // _GROUPS, length, HEAD)
    return repeated.reshape(batch, HEADS, length, HEAD)


class LearnedPositions(Module):
    """As GPT-2 is: a table of positions, one projection for all three, and a stacked cache."""

    inputs: ClassVar[dict[str, Dims]] = {
        "input_ids": ("batch", "sequence"),
        "cache": (2, "batch", HEADS, "past", HEAD),
    }
    outputs = ("logits", "present")

    def __init__(self) -> None:
        super().__init__()
        self.words, self.positions = nn.Embedding(WORDS, WIDTH), nn.Embedding(_LONGEST, WIDTH)
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(2))
        self.packed, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.feed_forward = nn.Sequential(
            nn.Linear(WIDTH, _HIDDEN), nn.GELU("tanh"), nn.Linear(_HIDDEN, WIDTH)
        )
        self.head = nn.Linear(WIDTH, WORDS, bias=False)

    def forward(self, input_ids: Tensor, cache: Tensor) -> tuple[Tensor, ...]:
        past, length = cache.shape[3], input_ids.shape[1]
        positions = torch.arange(past, past + length).clamp(max=_LONGEST - 1)
        x = self.words(input_ids) + self.positions(positions)
        flat = torch.addmm(self.packed.bias, self.norms[0](x).view(-1, WIDTH), self.packed.weight.T)
        query, key, value = map(split_heads, flat.view(*x.shape[:-1], -1).chunk(3, 2))
        key, value = torch.cat([cache[0], key], -2), torch.cat([cache[1], value], -2)
        visible = torch.ones(length, past + length, dtype=torch.bool).tril(past)
        x = x + self.out(join_heads(attend(query, key, value, as_bias(visible))))
        x = x + self.feed_forward(self.norms[1](x))
        return self.head(x[:, -1:]), torch.stack([key, value])
