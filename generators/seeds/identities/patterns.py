"""Reads patterns.txt, whose lines are an opset and ONNX text.

An input whose name starts with `w` becomes random weights, and one with `v` positive ones.
`a|b|c` stands for each of these in turn. Words that a line repeats change together, and numbers
each alone. The first options give the plain form, and one or two places at a time take another.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import combinations, product
from pathlib import Path
from random import Random

from onnx import ModelProto

from onnx_conformance.cases import Rejected, model
from onnx_conformance.cases.draft import Draft
from onnx_conformance.cases.mutations.tensors import freeze

_OPTION = r'(?:"[^"]*"|[-\w.]+)'
_OPTIONS = re.compile(rf"{_OPTION}(?:\|{_OPTION})+")
_ML = "ai.onnx.ml"


@cache
def patterns() -> list[str]:
    lines = Path(__file__).with_name("patterns.txt").read_text("utf-8").splitlines()
    return [it for it in lines if it and not it.startswith("#")]


def forms(pattern: str) -> Iterator[tuple[int, ModelProto]]:
    """Each with the number of options that are not the first. Some of these give no valid model."""
    places = {_place(it): it[0].split("|") for it in _OPTIONS.finditer(pattern)}
    for count in range(3):
        for varied in combinations(places, count):
            for options in product(*(places[it][1:] for it in varied)):
                with suppress(Rejected):
                    yield count, _built(pattern, dict(zip(varied, options, strict=True)))


def _place(options: re.Match[str]) -> object:
    return options.start() if options[0][0] in "-0123456789" else options[0]


def _built(pattern: str, chosen: dict[object, str]) -> ModelProto:
    line = _OPTIONS.sub(lambda it: chosen.get(_place(it), it[0].partition("|")[0]), pattern)
    opset, _, text = line.partition(" ")
    source = model(text, opset=int(opset), domains={_ML: 3} if _ML in text else {})()
    draft = Draft(source, Random(pattern))
    for name in [it.name for it in source.graph.input if it.name.startswith(("w", "v"))]:
        freeze(draft, name, positive=name.startswith("v"))
    return draft.checked()
