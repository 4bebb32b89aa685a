"""A lossy result's error, layer by layer and output by output, as tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from onnx_conformance.results.terminal import printable, table

Rows = Sequence[Mapping[str, Any]]

_MOST_ROWS = 30
# With the figures, a row takes 100 columns at most.
_NAME_WIDTH, _OPERATORS_WIDTH = 33, 20
_TITLES = ("layer", "operators", "dB over noise", "SNR dB", "weight steps", "")


def layer_table(layers: Rows) -> str:
    """The wrong ones first, and then those that are furthest over their noise."""
    ranked = sorted(layers, key=lambda it: (not it["wrong"], -it["excess_db"], it["snr_db"]))
    rows = [
        (
            _shortened(it["tensor"], _NAME_WIDTH),
            _shortened(", ".join(it["operators"]), _OPERATORS_WIDTH),
            f"{it['excess_db']:.1f}",
            f"{it['snr_db']:.1f}",
            "" if it["weight_steps"] is None else f"{it['weight_steps']:.3g}",
            "wrong" if it["wrong"] else "",
        )
        for it in ranked[:_MOST_ROWS]
    ]
    rest = len(layers) - len(rows)
    more = f"\nand {rest} layers with less error, which --json lists" if rest else ""
    return table([_TITLES, *rows], text_columns=2) + more


def output_table(outputs: Rows) -> str:
    rows = [
        (
            _shortened(it["tensor"], _NAME_WIDTH + _OPERATORS_WIDTH),
            f"{it['snr_db']:.1f}",
            "" if (share := it["top_choice_agreement"]) is None else f"{share:.1%}",
        )
        for it in outputs
    ]
    title = "top choice agrees" if any(share for *_, share in rows) else ""
    return table([("output", "SNR dB", title), *rows])


def _shortened(name: str, width: int) -> str:
    """Exporters put a layer's number near the start of its name, and its kind at the end."""
    text, head = printable(name).replace("\n", r"\n"), (width - 3) // 2
    return text if len(text) <= width else f"{text[:head]}...{text[head + 3 - width :]}"
