"""Models that read a whole sequence."""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from .attention import HEADS, attend, join_heads, split_heads
from .exporting import WIDTH, WORDS, Dims, Module

_HIDDEN, _LONGEST, _BANDS = 24, 32, 6


class Encoder(Module):
    """As BERT is, with the mean over the unmasked tokens that sentence embeddings take."""

    inputs: ClassVar[dict[str, Dims]] = {
        "input_ids": ("batch", "sequence"),
        "attention_mask": ("batch", "sequence"),
    }
    outputs = ("hidden", "pooled", "sentence")

    def __init__(self) -> None:
        super().__init__()
        self.words, self.positions = nn.Embedding(WORDS, WIDTH), nn.Embedding(_LONGEST, WIDTH)
        self.segments = nn.Embedding(2, WIDTH)
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH, eps=1e-12) for _ in range(3))
        self.projections = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(3))
        self.out, self.pooler = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.feed_forward = nn.Sequential(
            nn.Linear(WIDTH, _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, WIDTH), nn.Dropout()
        )

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, ...]:
        positions = torch.arange(input_ids.shape[1]).clamp(max=_LONGEST - 1)[None]
        x = self.words(input_ids) + self.segments(torch.zeros_like(input_ids))
        x = self.norms[0](x + self.positions(positions))
        kept = attention_mask.bool().float()
        bias = (1.0 - kept[:, None, None, :]) * torch.finfo(torch.float32).min
        query, key, value = (split_heads(it(x)) for it in self.projections)
        x = self.norms[1](x + self.out(join_heads(attend(query, key, value, bias))))
        x = self.norms[2](x + self.feed_forward(x))
        mean = (x * kept[..., None]).sum(1) / kept.sum(1, keepdim=True).clamp(min=1e-9)
        return x, self.pooler(x[:, 0]).tanh(), functional.normalize(mean)


class EncoderDecoder(Module):
    """From sound to words, as Whisper goes, through torch's own layers."""

    inputs: ClassVar[dict[str, Dims]] = {
        "features": ("batch", _BANDS, "frames"),
        "decoder_ids": ("batch", "sequence"),
    }
    outputs = ("log_probabilities",)

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv1d(_BANDS, WIDTH, 3, stride=2, padding=1), nn.GELU())
        self.encoder = nn.TransformerEncoderLayer(WIDTH, HEADS, _HIDDEN, batch_first=True)
        self.decoder = nn.TransformerDecoderLayer(
            WIDTH, HEADS, _HIDDEN, batch_first=True, norm_first=True
        )
        self.words = nn.Embedding(WORDS, WIDTH)

    def forward(self, features: Tensor, decoder_ids: Tensor) -> tuple[Tensor, ...]:
        memory = self.encoder(self.stem(features).permute(0, 2, 1))
        length = decoder_ids.shape[1]
        later = torch.full((length, length), -torch.inf).triu(1)
        x = self.decoder(self.words(decoder_ids) * WIDTH**0.5, memory, later, tgt_is_causal=True)
        return ((x @ self.words.weight.T).log_softmax(-1),)


class Recurrent(Module):
    """A tagger: an LSTM in both directions, then a GRU whose state goes in and out."""

    # The exporter pins a recurrent layer's length, whatever it is told.
    inputs: ClassVar[dict[str, Dims]] = {"input_ids": ("batch", 5), "state": (1, "batch", 6)}
    outputs = ("scores", "next_state")

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(WORDS, 8)
        self.lstm = nn.LSTM(8, 4, batch_first=True, bidirectional=True)
        self.gru = nn.GRU(8, 6, batch_first=True)
        self.head = nn.Linear(6, 5)

    def forward(self, input_ids: Tensor, state: Tensor) -> tuple[Tensor, ...]:
        x, state = self.gru(self.lstm(self.words(input_ids))[0], state)
        return self.head(x).sigmoid(), state
