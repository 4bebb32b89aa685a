"""A lossy result's error, layer by layer, as a table."""

from collections.abc import Mapping, Sequence
from typing import Any

from onnx_conformance.results.terminal import table

_MOST_ROWS = 30
_TITLES = ("layer", "operators", "dB over noise", "SNR dB", "weight steps", "")


def layer_table(layers: Sequence[Mapping[str, Any]]) -> str:
    """Of many layers, those that are furthest over their noise, in their order."""
    ranked = sorted(layers, key=lambda it: (it["wrong"], it["excess_db"]), reverse=True)
    shown = {id(it) for it in ranked[:_MOST_ROWS]}
    rows = [
        (
            it["tensor"],
            ", ".join(it["operators"]),
            f"{it['excess_db']:.1f}",
            f"{it['snr_db']:.1f}",
            "" if it["weight_steps"] is None else f"{it['weight_steps']:.2f}",
            "wrong" if it["wrong"] else "",
        )
        for it in layers
        if id(it) in shown
    ]
    rest = len(layers) - len(rows)
    more = f"\nand {rest} layers with less error, which --json lists" if rest else ""
    return table([_TITLES, *rows], text_columns=2) + more
